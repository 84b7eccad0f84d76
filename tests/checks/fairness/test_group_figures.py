import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from sklearn.metrics import roc_auc_score
from support.lending import applicants, lending_case, risk
from support.running import examine

import secondline as sl


def scored(frame, **keywords):
    return sl.Case(test=frame.assign(x=0.5), target="bad", scores="pd", protected=["group"], **keywords)


def test_known_ratio_and_standardised_difference():
    accepted = np.r_[np.arange(100) < 30, np.arange(200) < 100]
    frame = pd.DataFrame({"group": np.repeat(["a", "b"], [100, 200]), "pd": np.where(accepted, 0.1, 0.9)})
    outcome = examine(scored(frame.assign(bad=np.arange(300) % 2), threshold=0.5), "fairness.impact")
    assert outcome.metrics["fairness.group.air"] == pytest.approx(0.6)
    unit = (np.arange(50) - 24.5) / np.arange(50).std(ddof=1)
    frame = pd.DataFrame({"group": np.repeat(["a", "b"], 50), "pd": np.r_[2 + unit, 3 + unit], "bad": np.arange(100.0)})
    settings = {"fairness.groups": {"reference": {"group": "b"}}}
    assert examine(scored(frame), "fairness.impact", **settings).metrics["fairness.group.smd"] == pytest.approx(1)


@pytest.mark.parametrize("weighted", [False, True])
def test_figures_match_fairlearn(weighted):
    frame = applicants(proxy=1)
    frame["w"] = np.random.default_rng(1).lognormal(0, 0.6, len(frame)) if weighted else 1.0
    settings = {"fairness.groups": {"bands": {"age": [30, 61]}}}
    outcome = examine(lending_case(frame, weight="w"), "fairness.impact", "fairness.errors", **settings)
    y, declined, weights = frame["bad"], (risk(frame) > 0.25).astype(int), {"sample_weight": frame["w"]}
    bands = pd.cut(frame["age"], [0, 30, 61, 200]).astype(str)
    for key, groups in {"sex": frame["sex"], "age": bands, "sex_by_age": frame["sex"] + bands}.items():
        theirs = fair.demographic_parity_ratio(y, 1 - declined, sensitive_features=groups, **weights)
        assert outcome.metrics[f"fairness.{key}.air"] == pytest.approx(theirs)
    table = outcome.results["fairness.errors"].tables["by_group"].query("attribute == 'sex'")
    for title, metric, predicted in [
        ("Good outcomes declined", fair.false_positive_rate, declined),
        ("Bad outcomes accepted", fair.false_negative_rate, declined),
        ("AUC", roc_auc_score, risk(frame)),
    ]:
        theirs = fair.MetricFrame(
            metrics=metric, y_true=y, y_pred=predicted, sensitive_features=frame["sex"], sample_params=weights
        )
        assert list(table.loc[table["measure"] == title, "value"]) == pytest.approx(list(theirs.by_group))
    odds = fair.equalized_odds_difference(y, declined, sensitive_features=frame["sex"], **weights)
    gaps = [outcome.metrics[f"fairness.sex.{key}_gap"] for key in ("good_declined", "bad_accepted")]
    assert max(gaps) == pytest.approx(odds)


def test_intervals_are_as_wide_as_fairlearns_bootstrap():
    frame = applicants(1500, proxy=1)
    ours = examine(lending_case(frame), "fairness.impact").estimates["fairness.sex.air"]
    theirs = fair.MetricFrame(
        metrics=fair.selection_rate,
        y_true=frame["bad"],
        y_pred=risk(frame) <= 0.25,
        sensitive_features=frame["sex"],
        n_boot=200,
        ci_quantiles=[0.025, 0.975],
        random_state=0,
    )
    assert [ours.low, ours.high] == pytest.approx(theirs.ratio_ci(), abs=0.02)


def test_missing_values_and_special_codes_form_the_unknown_group():
    frame = applicants().astype({"age": float})
    frame.loc[:99, "age"], frame.loc[100:149, "age"] = np.nan, -9
    table = examine(lending_case(frame, missing={"age": [-9]}), "fairness.impact").results["fairness.impact"]
    ages = table.tables["acceptance"].query("attribute == 'age'").set_index("group")
    assert (len(ages), ages.loc["(unknown)", "rows"], ages["rows"].sum()) == (5, 150, len(frame))


def test_the_sweep_passes_through_the_plans_threshold():
    outcome = examine(lending_case(applicants(proxy=1)), "fairness.impact", "fairness.thresholds")
    sweep = outcome.results["fairness.thresholds"].tables["ratios"].query("attribute == 'sex'")
    assert sweep.loc[sweep["planned"], "ratio"].item() == pytest.approx(outcome.metrics["fairness.sex.air"])
    assert sweep["ratio"].iloc[0] < 0.6 < 0.9 < sweep["ratio"].iloc[-1]


def test_the_drivers_of_a_logistic_model_are_slope_times_difference_in_means():
    frame = applicants(proxy=1)
    table = examine(lending_case(frame), "fairness.drivers").results["fairness.drivers"].tables["drivers"]
    means = frame.groupby("sex")["district"].mean()
    first = table.iloc[0]
    assert (first["feature"], first["scale"]) == ("district", "log-odds")
    assert first["contribution"] == pytest.approx(0.7 * (means["F"] - means["M"]), abs=0.02)


def test_a_group_of_two_people_shows_its_size_and_no_decision():
    frame = applicants(500)
    frame.loc[:1, "sex"] = "X"
    table = examine(lending_case(frame), "fairness.impact").results["fairness.impact"].tables["acceptance"]
    few = table[table["group"].str.contains("X")]
    assert few["rows"].sum() == 4 and few[["acceptance_rate", "low", "high"]].isna().all(axis=None)
