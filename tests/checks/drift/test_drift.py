import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn.linear_model import LinearRegression
from support.biased import base, chance, table
from support.running import allegations, examine

import secondline as sl

INPUTS = list("abcd")


def shifted(X):
    return X.assign(c=X.c + 0.8)


def drift(model, new, old=None, further=False, **more):
    old = table(4000, 1) if old is None else old
    samples = {"test": old, "samples": {"later": new}} if further else {"train": old, "test": new}
    return examine(sl.Case(model, target="y", **samples, **more), "drift")


@pytest.mark.parametrize("further", [False, True])
@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, set()),
        ({"change": shifted}, {("covariate_drift", ("c",))}),
        ({"extra": lambda X: -0.8 * X.d}, {("concept_drift", ("d",))}),
        ({"extra": lambda X: 0.7, "change": shifted}, {("covariate_drift", ("c",)), ("concept_drift", ())}),
    ],
    ids=["none", "inputs", "effect", "inputs and level"],
)
def test_the_two_kinds_are_told_apart(changes, expected, binary, further):
    old, new = table(3000, 1, binary=binary), table(3000, 2, binary=binary, **changes)
    assert allegations(drift(chance if binary else base, new, old, further)) == expected


def test_an_overfitted_model_has_no_concept_drift():
    train = table(2000, 1)
    model = LGBMRegressor(n_estimators=200, learning_rate=0.4, min_child_samples=2, verbose=-1, n_jobs=1)
    assert not drift(model.fit(train[INPUTS], train["y"]), table(2000, 2), train).findings


@pytest.mark.parametrize("further", [False, True])
def test_a_wrong_model_that_meets_new_inputs_has_no_concept_drift(further):
    old, new = table(5000, 1, lambda X: X.c**2), table(5000, 2, lambda X: X.c**2, change=shifted)
    outcome = drift(LinearRegression().fit(old[INPUTS], old["y"]), new, old, further)
    assert allegations(outcome) == {("covariate_drift", ("c",))}


def test_a_change_in_loss_is_split_into_its_true_parts():
    def noisy(rows, extra):
        return rows.assign(y=base(rows) + extra + (rows.y - base(rows)) * np.where(rows.c > 0, 2, 1))

    outcome = drift(base, noisy(table(12_000, 2, change=shifted), 0.8), noisy(table(12_000, 1), 0), further=True)
    # Rows with c above 0 go from 50% to 78.8%, and their variance is greater by 3.
    for part, truth in {"covariate_part": 3 * 0.288, "concept_part": 0.64}.items():
        assert outcome.metrics[f"drift.later.concept.{part}"] == pytest.approx(truth, abs=0.2)


def test_more_noise_is_concept_drift():
    new = table(4000, 2)
    [finding] = drift(base, new.assign(y=base(new) + 1.4 * (new.y - base(new))), further=True).findings
    assert finding.kind == "concept_drift" and "harder to predict" in finding.sentence


def test_inputs_are_watched_before_outcomes_arrive():
    new = table(3000, 2, change=lambda X: X.assign(job=X.job.replace("smith", "coder"), c=X.c + 0.5))
    outcome = drift(base, new.drop(columns="y"))
    assert allegations(outcome) == {("covariate_drift", ("c", "job"))}
    assert outcome.stages["drift"].checks["drift.concept"].status == "skipped"
    line = outcome.results["drift.features"].tables["features"].set_index("feature").loc["c"]
    assert (line["psi"], line["ks"], line["wasserstein"]) == pytest.approx((0.24, 0.197, 0.5), rel=0.2)
    assert outcome.metrics["drift.test.score_psi"] > 0.02


def test_the_classifier_sees_a_change_that_no_column_shows():
    [finding] = drift(base, table(3000, 2, change=lambda X: X.assign(b=-X.b))).findings
    assert (finding.identity, finding.evidence.check) == (("covariate_drift", ("a", "b")), "drift.classifier")


def test_samples_with_nothing_in_common_are_inconclusive():
    outcome = drift(
        base, table(1000, 2, lambda X: 2, change=lambda X: X.assign(c=X.c + 12)), table(1000, 1), further=True
    )
    assert {finding.kind for finding in outcome.findings} == {"covariate_drift"}
    assert "alike" in outcome.results["drift.concept"].inconclusive


def test_one_sample_is_skipped():
    assert examine(sl.Case(base, test=table(100), target="y"), "drift").stages["drift"].status == "skipped"
