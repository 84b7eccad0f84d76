import numpy as np
import pytest
from lightgbm import LGBMRegressor
from support.biased import base, table
from support.running import allegations, examine

import secondline as sl

CHECK, INPUTS = "residuals.overfitting", list("abcd")
TRAIN, TEST = table(3000, 1), table(3000, 2)


def fitted(**settings):
    model = LGBMRegressor(verbose=-1, n_jobs=1, **settings).fit(TRAIN[INPUTS], TRAIN["y"])
    return examine(sl.Case(model, train=TRAIN, test=TEST, target="y"), CHECK)


def test_a_loose_booster_is_overfitted_and_a_tuned_one_is_not():
    assert allegations(fitted(n_estimators=300, learning_rate=0.3, min_child_samples=3)) == {("overfit", ())}
    assert not fitted(n_estimators=80, num_leaves=4).findings


def test_overfitting_in_one_region_is_placed():
    from sklearn.neighbors import KNeighborsRegressor

    nearest = KNeighborsRegressor(1).fit(TRAIN[INPUTS], TRAIN["y"] - base(TRAIN))

    def model(X):
        return base(X) + np.where(X.c > 1.2, nearest.predict(X[INPUTS]), 0)

    findings = examine(sl.Case(model, train=TRAIN, test=TEST, target="y"), CHECK).findings
    sentences = [text for each in findings if each.alleges for text in (each.sentence, *each.evidence.also)]
    assert any("where" in text and "c > " in text for text in sentences)


@pytest.mark.parametrize(("elsewhere", "alleged"), [(0.0, True), (0.35, False)])
def test_a_harmless_gap_in_a_region_counts_only_beyond_the_gap_elsewhere(elsewhere, alleged):
    seen = (TRAIN["y"] - base(TRAIN)).set_axis(TRAIN["c"])

    def model(X):
        return base(X) + X.c.map(seen).fillna(0) * np.where(X.c > 0.8, 0.6, elsewhere)

    findings = examine(sl.Case(model, train=TRAIN, test=TEST, target="y"), CHECK).findings
    assert any(each.alleges for each in findings) == alleged


def test_drift_is_not_overfitting():
    drifted = table(3000, 2, lambda X: 3 * X.d**2)
    assert not examine(sl.Case(base, train=TRAIN, test=drifted, target="y"), CHECK).findings
