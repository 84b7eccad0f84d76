"""Each model finds the structure that made the data."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_friedman1
from support.challengers import mixed, quick

from secondline.models import GAMINetRegressor, GAMITreeRegressor, XNNRegressor
from secondline.models.interpretable.axes import Axis
from secondline.models.interpretable.model_trees import Spline, interaction_tree
from secondline.models.interpretable.selection import fast_score


@pytest.mark.parametrize(("kind", "least"), [(GAMINetRegressor, 0.999), (GAMITreeRegressor, 0.997)])
def test_friedman_keeps_the_true_effects_and_no_other(kind, least):
    X, y = make_friedman1(10_000, 10, noise=0.1, random_state=3)
    model = kind(bags=1, random_state=0).fit(X[:8000], y[:8000])
    assert model.terms() == [("x0",), ("x1",), ("x2",), ("x3",), ("x4",), ("x0", "x1")]
    assert model.score(X[8000:], y[8000:]) > least


def test_heredity_bars_a_pair_with_no_parent_in_the_model():
    X = np.random.default_rng(0).uniform(-1, 1, (3000, 3))
    y = 3 * X[:, 0] + X[:, 1] * X[:, 2]
    strict, free = (quick("GAMINet", heredity=each, tolerance=0.005).fit(X, y).terms() for each in (True, False))
    assert ("x1", "x2") in free and ("x1", "x2") not in strict


def test_gaminet_learns_a_code_among_smooth_values():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 200, (6000, 1))
    model = quick("GAMINet").fit(x, x[:, 0] / 100 + 2 * (x[:, 0] == 99) + rng.normal(0, 0.3, len(x)))
    assert model.predict([[98], [99], [100]]) == pytest.approx([0.98, 2.99, 1.0], abs=0.25)


def test_gaminet_is_monotone_everywhere_though_the_data_is_not():
    X, truth = mixed()
    y = truth + 2 * X["a"] * X["b"] + 0.5 * np.sin(6 * X["a"])
    rows = mixed(100, seed=1)[0].assign(b=np.linspace(-3, 3, 100))
    rows.loc[::7, "b"] = np.nan
    for monotone, holds in [({"a": "increasing", "debt": "decreasing"}, True), (None, False)]:
        model = quick("GAMINet", monotone=monotone, pairs=6).fit(X, y)
        for feature, sign in [("a", 1), ("debt", -1)]:
            path = [model.predict(rows.assign(**{feature: value})) for value in np.linspace(-1.2, 1.2, 40)]
            assert ((sign * np.diff(path, axis=0)).min() > -1e-12) == holds
        assert model.score(X, y) > 0.6


def test_xnn_recovers_the_projections():
    rng = np.random.default_rng(0)
    x = (rng.uniform(-1, 1, (20_000, 10)) + rng.uniform(-1, 1, (20_000, 1))) / 2
    wave = 2.5 * np.sin(np.pi * x[:, 4:7] @ [0.2, 0.3, 0.5])
    truth = 2 * x[:, 0] + 0.2 * np.exp(-4 * x[:, 1]) + 0.75 * (x[:, 2] + x[:, 3]) ** 2 + wave
    model = XNNRegressor(random_state=0).fit(x[:10_000], truth[:10_000] + rng.normal(size=10_000))
    assert np.mean((model.predict(x[10_000:]) - truth[10_000:]) ** 2) < 0.03
    projections = model.projections()
    for loadings in [{"x1": 1}, {"x2": 1, "x3": 1}, {"x4": 2, "x5": 3, "x6": 5}]:
        true = pd.Series(loadings).reindex(projections.columns, fill_value=0)
        assert (projections @ true).abs().max() > 0.98 * np.linalg.norm(true)
    assert len(projections) <= 5 and not projections[["x7", "x8", "x9"]].any(axis=None)
    values = model.ridge_values(x[:10_000])
    assert values.sum(axis=1).to_numpy() == pytest.approx(model.predict(x[:10_000]))
    assert values.drop(columns="intercept").var().to_numpy() == pytest.approx(model.ridge_importance(), rel=0.01)
    curve = model.ridge_functions().query("ridge == 0")["effect"]
    assert [curve.min(), curve.max()] == pytest.approx([values[0].min(), values[0].max()], abs=0.05)


def test_fast_explains_all_of_an_exclusive_or():
    residuals = np.kron([[1, -1], [-1, 1]], np.ones((3, 2)))
    assert fast_score(residuals, np.ones_like(residuals)) == pytest.approx((residuals**2).sum())


def test_a_model_based_tree_fits_four_splines_exactly():
    rng = np.random.default_rng(0)
    spline = Spline.on(Axis("linear", np.arange(9.0)), hats=3)
    table = (rng.normal(size=(4, 4)) + np.array([[-12], [-8], [8], [12]])).repeat(3, axis=0) @ spline.basis.T
    weights = rng.uniform(1, 2, table.shape)
    gain, fitted = interaction_tree(spline, True, -weights * table, weights, ridge=1e-9, cost=0.0)
    assert fitted == pytest.approx(table, abs=1e-6)
    assert gain == pytest.approx((weights * table**2).sum())


def test_ebm_recovers_the_true_curves():
    X, truth = mixed(4000)
    model = quick("EBM", max_rounds=200).fit(X, truth + np.random.default_rng(1).normal(0, 0.1, len(X)))
    effects = model.anova(X).effect_values()
    for name, true in {"a": X["a"], "debt": (X["debt"] ** 2).fillna(-1), "a × b": X["a"] * X["b"]}.items():
        assert (effects[name] - true).std() < 0.25 * true.std()
