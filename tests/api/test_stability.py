import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from scipy.special import expit, softmax
from sklearn.linear_model import GammaRegressor, LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import secondline as sl


def table(rows=400, count=4):
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.normal(size=(rows, count)), index=rng.permutation(rows) // 2).add_prefix("x"), rng


def test_rppv_of_a_function_has_its_closed_form_and_the_index_of_x():
    X, _ = table(2000, 2)
    rppv = sl.perturbation_stability(lambda rows: 3 * rows["x0"] + 4 * rows["x1"], X)
    assert rppv.index.equals(X.index)
    assert rppv.mean() == pytest.approx(0.1, rel=0.03)
    alone = sl.perturbation_stability(lambda rows: 3 * rows["x0"] + 4 * rows["x1"], X[:50], features="x1", reference=X)
    assert alone.mean() == pytest.approx(0.08, rel=0.05)


def test_the_tree_engine_and_the_models_own_code_agree():
    X, rng = table()
    X = X.mask(rng.random(X.shape) < 0.1)
    model = LGBMRegressor(n_estimators=20, n_jobs=1, verbose=-1).fit(X, X.sum(axis=1))
    fast, own = (sl.perturbation_stability(each, X, 0.1, 20) for each in (model, lambda rows: model.predict(rows)))
    assert fast.mean() > 0
    np.testing.assert_allclose(fast, own, atol=1e-9)


def test_leverages_of_least_squares_are_its_hat_diagonal():
    X, rng = table()
    estimator, design = LinearRegression(), np.column_stack([np.ones(len(X)), X])
    found = sl.generalized_df(estimator, X, X["x0"] + rng.normal(size=len(X)))
    assert not hasattr(estimator, "coef_")
    assert (found.total, found.refits) == (pytest.approx(5, abs=1e-3), 10)
    assert found.leverage.index.equals(X.index)
    np.testing.assert_allclose(found.leverage, np.diag(design @ np.linalg.pinv(design)), atol=1e-4)


def test_a_smoother_that_is_not_linear_in_its_inputs():
    X, rng = table(200, 3)
    terms = PolynomialFeatures(3).fit_transform(X)
    estimator = make_pipeline(PolynomialFeatures(3), Ridge(5, fit_intercept=False))
    found = sl.generalized_df(estimator, X.to_numpy(), rng.normal(size=len(X)))
    hat = np.diag(terms @ np.linalg.solve(terms.T @ terms + 5 * np.eye(terms.shape[1]), terms.T))
    assert found.total == pytest.approx(hat.sum(), rel=0.1) == pytest.approx(found.leverage.sum(), rel=0.1)
    assert found.standard_error <= 0.03 * found.total
    assert np.corrcoef(found.leverage, hat)[0, 1] > 0.85


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_k_neighbours_have_one_degree_for_each_k_rows_and_free_class(classes):
    X, rng = table(600, 2)
    y = rng.choice(classes, len(X), p=[0.85, 0.15] if classes == 2 else None) if classes else rng.normal(size=len(X))
    found = sl.generalized_df((KNeighborsClassifier if classes else KNeighborsRegressor)(5), X, y)
    assert found.total == pytest.approx(120 * max(1, classes - 1), rel=0.1)


@pytest.mark.parametrize("task", ["binary", "rare", "multiclass", "poisson", "gamma"])
def test_generalized_linear_models_have_their_number_of_coefficients(task):
    X, rng = table(2000)
    margin, labels = 0.5 * X["x0"].to_numpy(), np.array(["no", "yes"])
    estimator, y, expected = {
        "binary": (LogisticRegression(C=1e4), labels[rng.binomial(1, expit(margin))], 5),
        "rare": (LogisticRegression(C=1e4), rng.binomial(1, expit(margin - 3.3)), 5),
        "multiclass": (
            LogisticRegression(C=1e4),
            rng.multinomial(1, softmax(np.outer(margin, [-1, 0, 1]), 1)).argmax(1),
            10,
        ),
        "poisson": (PoissonRegressor(alpha=0), rng.poisson(np.exp(margin - 1)), 5),
        "gamma": (GammaRegressor(alpha=0), rng.gamma(2, np.exp(margin)), 5),
    }[task]
    assert sl.generalized_df(estimator, X, y).total == pytest.approx(expected, rel=0.1)


def test_a_finer_precision_takes_more_refits():
    X, rng = table(300, 2)
    y = rng.normal(size=len(X))
    coarse, fine = (sl.generalized_df(KNeighborsRegressor(10), X, y, precision=each) for each in (0.1, 0.02))
    assert coarse.refits == 10 < fine.refits
    assert fine.standard_error <= 0.02 * fine.total


def test_bad_arguments_are_named():
    X, _ = table(50)
    with pytest.raises(sl.BadInput, match="budget"):
        sl.perturbation_stability(lambda rows: rows["x0"], X, budget=-1)
    with pytest.raises(sl.BadInput, match="refitted"):
        sl.generalized_df(lambda rows: rows["x0"], X, X["x0"])
    with pytest.raises(sl.BadInput, match="constant"):
        sl.generalized_df(Ridge(), X, np.ones(50))
    with pytest.raises(sl.BadInput, match="50 rows"):
        sl.generalized_df(Ridge(), X, np.arange(40.0))
