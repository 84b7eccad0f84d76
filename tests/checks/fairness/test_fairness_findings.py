import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from support.lending import INPUTS, applicants, drawn, finding, lending_case, log_odds, risk
from support.running import allegations, examine

import secondline as sl


def test_a_planted_disparity_and_its_proxy_are_named():
    outcome = examine(lending_case(applicants(proxy=2)), "fairness")
    assert allegations(outcome) == {("disparity", ("sex",)), ("proxy", ("district", "sex"))}
    assert "sex F" in finding(outcome, "disparity").sentence
    assert all(charts for name, charts in drawn(outcome).items() if name != "fairness.direct_use")


def test_without_a_threshold_or_outcomes_the_disparity_is_still_named():
    frame = applicants(proxy=2).drop(columns="bad")
    outcome = examine(lending_case(frame, threshold=None, task="binary", missing_outcomes="allow"), "fairness")
    assert finding(outcome, "disparity").sentence.startswith("If the better half")


def test_a_proxy_that_opens_no_gap_is_only_observed():
    frame = applicants().assign(shoe=lambda f: (f["sex"] == "F") + np.random.default_rng(0).normal(0, 0.4, len(f)))
    outcome = examine(lending_case(frame), "fairness")
    assert not allegations(outcome)
    assert finding(outcome, "proxy").features == ("shoe", "sex")


def test_a_gap_that_only_an_intersection_shows_is_named():
    def crossed(frame):
        return expit(log_odds(frame) + 1.5 * ((frame["sex"] == "F") == (frame["age"] > 46)) - 0.75).to_numpy()

    frame = applicants(6000, minority=0.5, truth=crossed)
    assert allegations(examine(lending_case(frame, crossed), "fairness.impact")) == {("disparity", ("age", "sex"))}


def test_direct_use_is_alleged_with_the_disparity():
    def biased(frame):
        return expit(log_odds(frame) + 1.5 * (frame["sex"] == "F")).to_numpy()

    outcome = examine(lending_case(applicants(), biased), "fairness")
    assert allegations(outcome) == {("disparity", ("sex",)), ("protected_input", ("sex",))}
    assert "F run" in finding(outcome, "group_bias").sentence


def test_the_model_without_a_needless_proxy_is_a_less_disparate_alternative():
    def truth(frame):
        return expit(log_odds(frame.assign(district=0)) + 0.5 * (frame["sex"] == "F")).to_numpy()

    train, test = (applicants(6000, seed, proxy=3, truth=truth) for seed in (1, 2))
    model = LogisticRegression().fit(train[INPUTS], train["bad"])
    outcome = examine(lending_case(test, model, train=train), "fairness.alternatives")
    assert "Refitted without district" in finding(outcome, "less_disparate_alternative").sentence
    rest = [name for name in INPUTS if name != "district"]
    scores = LogisticRegression().fit(train[rest], train["bad"]).predict_proba(test[rest])[:, 1]
    share = (model.predict_proba(test[INPUTS])[:, 1] <= 0.25).mean()
    rates = test.assign(accepted=scores <= np.quantile(scores, share)).groupby("sex")["accepted"].mean()
    table = outcome.results["fairness.alternatives"].tables["alternatives"].query("attribute == 'sex'")
    assert table["ratio"].iloc[1] == pytest.approx(rates.min() / rates.max(), abs=0.005)
    fewer = {"fairness.alternatives": {"most_rows": 2000}}
    sampled = examine(lending_case(test, model, train=train), "fairness.alternatives", **fewer)
    assert "2,000 of the 6,000" in " ".join(sampled.results["fairness.alternatives"].notes)


def test_a_score_of_the_good_outcome_gives_the_same_findings():
    frame = applicants(proxy=2)
    plain = examine(lending_case(frame), "fairness")
    flipped = frame.assign(bad=1 - frame["bad"])
    mirrored = lending_case(flipped, lambda rows: 1 - risk(rows), threshold=0.75, decision={"high_score": "good"})
    outcome = examine(mirrored, "fairness")
    assert allegations(outcome) == allegations(plain)
    for key in ("air", "good_declined_gap", "bad_accepted_gap"):
        assert outcome.metrics[f"fairness.sex.{key}"] == pytest.approx(plain.metrics[f"fairness.sex.{key}"])


def test_few_rows_are_inconclusive_and_repeating_them_changes_nothing():
    frame = applicants(120, proxy=1).assign(customer=range(120))
    for rows in (frame, frame.loc[frame.index.repeat(30)]):
        outcome = examine(lending_case(rows, group="customer"), "fairness.impact")
        assert not allegations(outcome)
        assert "sex F" in outcome.results["fairness.impact"].inconclusive


def test_a_private_attribute_keeps_its_values_to_itself():
    frame = applicants(proxy=2).replace({"sex": {"F": "secret-f", "M": "secret-m"}})
    outcome = examine(lending_case(frame, ignore=["sex"]), "fairness")
    assert ("disparity", ("sex",)) in allegations(outcome)
    assert "secret" not in repr(outcome) + "".join(
        t.to_csv() for r in outcome.results.values() for t in r.tables.values()
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"bands": {"Age": [30]}}, "Did you mean 'age'"), ({"reference": {"sex": "male"}}, "Choose from: F; M")],
)
def test_mistyped_settings_are_bad_input(settings, message):
    with pytest.raises(sl.BadInput, match=message):
        examine(lending_case(applicants(200)), "fairness", **{"fairness.groups": settings})
