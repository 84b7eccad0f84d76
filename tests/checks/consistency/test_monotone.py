import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from support.lending import DIRECTIONS, INPUTS, applicants, booster, drawn, finding, lending_case, log_odds, risk
from support.running import allegations, examine


def dented(frame):
    """Rises with debt on average, but drops at 0.5 where income is above 1."""
    return expit(log_odds(frame) - 1.5 * ((frame["debt"] > 0.5) & (frame["income"] > 1))).to_numpy()


def test_a_local_reversal_is_named_with_its_share_region_and_counterexample():
    frame = applicants()
    outcome = examine(lending_case(frame, dented, monotone={"debt": "increasing", "late": "increasing"}), "consistency")
    assert allegations(outcome) == {("non_monotone", ("debt",))}
    assert outcome.metrics["consistency.monotone.debt.share"] == pytest.approx((frame["income"] > 1).mean())
    example = outcome.results["consistency.monotone"].tables["counterexamples"].iloc[0]
    name, above, cut = example["region"].split()
    assert (name, above, float(cut)) == ("income", ">", pytest.approx(1, abs=0.1))
    assert float(example["from_value"]) <= 0.5 < float(example["to_value"])
    pair = frame.iloc[[example["row"]] * 2].assign(debt=[float(example[key]) for key in ("from_value", "to_value")])
    assert dented(pair) == pytest.approx([example["prediction_before"], example["prediction_after"]], rel=0.01)
    assert drawn(outcome)["consistency.monotone"]


def test_trees_match_brute_force_at_every_threshold():
    frame = applicants(1500)
    model, test = booster(frame, n_estimators=60, min_child_samples=3), frame.head(60)
    outcome = examine(lending_case(test, model, train=frame, monotone={"debt": "increasing"}), "consistency.monotone")
    cuts = np.unique(model.booster_.trees_to_dataframe().query("split_feature == 'debt'")["threshold"].astype(float))
    points = np.append(cuts - 1e-9, cuts[-1] + 1e-9)
    rows = test.loc[test.index.repeat(len(points)), INPUTS].assign(debt=np.tile(points, len(test)))
    curves = model.predict(rows, raw_score=True).reshape(len(test), -1)
    falls = np.triu(curves[:, :, None] - curves[:, None, :]).max(axis=(1, 2))
    line = outcome.results["consistency.monotone"].tables["directions"].iloc[0]
    assert line["exact"]
    assert falls.max() > 0
    assert (line["share_reversed"], line["largest"]) == pytest.approx(((falls > 1e-9).mean(), falls.max()))
    assert line["size"] == pytest.approx(np.sqrt((falls**2).mean()) / model.predict(test[INPUTS], raw_score=True).std())


def test_a_constrained_booster_has_no_reversal_at_all():
    frame = applicants()
    frame.loc[::9, "debt"] = np.nan
    model = booster(frame, monotone_constraints=[1, -1, 1, 0])
    outcome = examine(lending_case(frame, model, monotone=DIRECTIONS), "consistency")
    assert [outcome.metrics[f"consistency.monotone.{name}.share"] for name in DIRECTIONS] == [0, 0, 0]


def test_special_codes_are_no_part_of_the_order():
    frame = applicants()
    frame.loc[::10, "late"] = -9

    def model(rows):
        return risk(rows.assign(late=rows["late"].replace(-9, 5)))

    assert allegations(examine(lending_case(frame, model, monotone=DIRECTIONS), "consistency"))
    assert not allegations(
        examine(lending_case(frame, model, monotone=DIRECTIONS, missing={"late": [-9]}), "consistency")
    )


def test_ordered_levels_follow_their_order_and_unordered_ones_are_skipped():
    order = ["low", "medium", "high"]
    frame = applicants(500)
    frame["job"] = np.resize(order, 500)
    frame["band"] = pd.Categorical(frame["job"], order, ordered=True)

    def model(rows):
        return expit(log_odds(rows) + rows["band"].cat.codes).to_numpy()

    outcome = examine(lending_case(frame, model, monotone={"band": "increasing", "job": "increasing"}), "consistency")
    assert not allegations(outcome)
    assert "no order: job" in " ".join(outcome.results["consistency.monotone"].notes)
    wrong = examine(lending_case(frame, model, monotone={"band": "decreasing"}), "consistency")
    assert "from low to high" in finding(wrong, "non_monotone").sentence
