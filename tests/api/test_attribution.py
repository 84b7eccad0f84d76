"""Attributions against closed forms, shap, scikit-learn and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn import inspection
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from support.tree_models import encoded, fitted
from xgboost import XGBClassifier

from secondline import BadInput, NotApplicable
from secondline.api import attribution


def uniforms(rows, columns=4, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).uniform(-1, 1, (rows, columns))).add_prefix("x")


@pytest.mark.parametrize(
    "estimator", [XGBClassifier(n_estimators=10, n_jobs=1), RandomForestClassifier(5, random_state=0)]
)
@pytest.mark.parametrize("references", [1, 60])
def test_baseline_shap_equals_shaps_interventional_values(estimator, references):
    import shap

    X = uniforms(300).astype(np.float32).set_axis(np.arange(300)[::-1] // 2)
    estimator.fit(X, X["x0"] * X["x1"] + X["x2"] > 0)
    reference = uniforms(references, seed=1)
    ours = attribution.baseline_shap(estimator, X[::-1].iloc[:, ::-1], reference)
    theirs = shap.TreeExplainer(estimator, reference, feature_perturbation="interventional").shap_values(
        X[::-1], check_additivity=False
    )
    assert ours.index.equals(X.index[::-1]) and list(ours) == list(X)[::-1]
    close = np.isclose(ours[list(X)], theirs[..., 1] if theirs.ndim == 3 else theirs, atol=1e-5)
    assert close.all()


def test_a_linear_model_is_exact_however_many_its_features():
    X = uniforms(200, 30)
    estimator = LogisticRegression(C=1e4).fit(X, X.sum(axis=1) > 0)
    found = attribution.baseline_shap(estimator, X, X[:50], weights=np.arange(50))
    assert found.attrs["exact"] and found.attrs["scale"] == "log-odds"
    assert np.allclose(found, (X - np.average(X[:50], axis=0, weights=np.arange(50))) * estimator.coef_)


def test_linear_models_with_other_links_are_exact_on_their_own_scale():
    X = uniforms(200, 30)
    counts = PoissonRegressor(alpha=0.1).fit(X, np.exp(X["x0"]))
    assert np.allclose(attribution.baseline_shap(counts, X, X), (X - X.mean()) * counts.coef_)
    classes = LogisticRegression().fit(X, np.array(list("zyx"))[np.digitize(X["x0"], [-0.3, 0.3])])
    assert np.allclose(attribution.baseline_shap(classes, X, X, label="z"), (X - X.mean()) * classes.coef_[2])


def test_a_group_is_one_player():
    row, zeros = (pd.DataFrame([[value] * 3], columns=list("abc")) for value in (1.0, 0.0))
    found = attribution.baseline_shap(lambda X: X.prod(axis=1), row, zeros.iloc[0], groups={"both": ["a", "b"]})
    assert found.iloc[0].to_dict() == {"both": 0.5, "c": 0.5}
    with pytest.raises(BadInput, match="no input 'z'"):
        attribution.baseline_shap(lambda X: X["a"], row, zeros, groups={"both": ["a", "z"]})


@pytest.mark.parametrize("references", [1, 40])
def test_sampled_values_add_up_and_their_errors_are_honest(references):
    X, reference = uniforms(20, 12), uniforms(references, 12, seed=1)

    def model(X):
        return np.tanh(X.to_numpy() @ np.linspace(0.2, 1.5, 12))

    exact = attribution.shap_table(model, X, reference)
    errors = []
    for seed in range(5):
        sampled = attribution.shap_table(model, X, reference, budget=1, seed=seed)
        assert exact.attrs["exact"] and not sampled.attrs["exact"]
        assert np.allclose(sampled.groupby("row")["contribution"].sum(), model(X) - model(reference).mean())
        errors.append((sampled["contribution"] - exact["contribution"]) / sampled["se"])
    assert 0.7 < np.sqrt(np.mean(np.square(errors))) < 1.25


def test_trees_sample_their_references_beyond_the_budget():
    estimator, X, _ = fitted("deep forest")
    exact, sampled = (attribution.shap_table(estimator, X[:20], X, budget=budget) for budget in (1e7, 1))
    assert "sampled references" in sampled.attrs["how"]
    assert np.allclose(*(each.groupby("row")["contribution"].sum() for each in (exact, sampled)))
    assert ((sampled["contribution"] - exact["contribution"]).abs() < 3 * sampled["se"]).mean() > 0.9


def test_each_rows_likeliest_class_is_explained_unless_one_is_named():
    estimator, X, _ = fitted("xgboost multiclass")
    scores = estimator.predict(X, output_margin=True)
    gaps = scores - scores[:9].mean(axis=0)
    likeliest = attribution.baseline_shap(estimator, X, X[:9]).sum(axis=1)
    assert np.allclose(likeliest, gaps[np.arange(len(X)), scores.argmax(axis=1)], atol=1e-5)
    assert np.allclose(attribution.baseline_shap(estimator, X, X[:9], label=2).sum(axis=1), gaps[:, 2], atol=1e-5)


@pytest.mark.parametrize(
    "name",
    ["xgboost binary", "xgboost sparse", "xgboost early", "lightgbm binary", "lightgbm forest", "lightgbm multiclass"],
)
def test_tree_shap_leaves_one_baseline_for_every_row(name):
    estimator, X, _ = fitted(name)
    found = attribution.tree_shap(estimator, X, label=1 if "multiclass" in name else None)
    assert list(found) == list(X) and found["a"].any()
    assert found.attrs["baseline"] is not None


def test_tree_shap_equals_shaps_path_dependent_values():
    import shap

    X = uniforms(200)
    estimator = XGBClassifier(n_estimators=5, n_jobs=1).fit(X, X["x0"] * X["x1"] > 0)
    assert np.allclose(attribution.tree_shap(estimator, X), shap.TreeExplainer(estimator).shap_values(X), atol=1e-6)
    with pytest.raises(NotApplicable, match="XGBoost or LightGBM"):
        attribution.tree_shap(*fitted("tree")[:2])


def test_permutation_and_impurity_importance_agree_with_scikit_learn():
    X = uniforms(1500)
    y = 2 * X["x0"] + X["x1"] * X["x2"]
    estimator = GradientBoostingRegressor(n_estimators=30, random_state=0).fit(X, y)
    ours = attribution.permutation_importance(estimator, X, y, repeats=20).set_index("feature").loc[list(X)]
    theirs = inspection.permutation_importance(
        estimator, X, y, scoring="neg_mean_squared_error", n_repeats=20, random_state=0
    )
    assert np.allclose(ours["importance"], theirs.importances_mean, rtol=0.05, atol=1e-3)
    assert ours["sd"]["x0"] == pytest.approx(theirs.importances_std[0], rel=0.6)
    impurity = attribution.impurity_importance(estimator, X).set_index("feature").loc[list(X)]
    assert np.allclose(impurity["importance"], estimator.feature_importances_)


def test_the_interval_of_permutation_importance_covers_the_truth():
    covered = []
    for seed in range(100):
        X = uniforms(200, 1, seed)
        y = X["x0"] + np.random.default_rng(seed + 999).normal(0, 0.3, 200)
        line = attribution.permutation_importance(lambda X: X["x0"], X, y, seed=seed).iloc[0]
        covered.append(line["low"] < 2 / 3 < line["high"])
    assert np.mean(covered) >= 0.9


def test_correlated_features_are_shuffled_together():
    X = uniforms(2000)
    X["x1"] = X["x0"] + 0.01 * X["x1"]
    y = X["x0"] - X["x1"] + X["x2"]
    table = attribution.permutation_importance(lambda X: X["x0"] - X["x1"] + X["x2"], X, y, groups="clusters")
    assert table.set_index("feature")["importance"].to_dict() == pytest.approx(
        {"x2": 2 / 3, "x0 and x1": 0, "x3": 0}, abs=0.04
    )
    with pytest.raises(BadInput, match="no metric 'auc'"):
        attribution.permutation_importance(lambda X: X["x0"], X, y, metric="auc")


def test_shapley_effects_split_an_interaction_evenly():
    X = uniforms(4000, 3) * 3**0.5
    table = attribution.shapley_effects(lambda X: X["x0"] + 2 * X["x1"] * X["x2"], X).set_index("feature")
    assert table["share"].to_dict() == pytest.approx({"x0": 0.2, "x1": 0.4, "x2": 0.4}, abs=0.03)
    assert table["share"].sum() == pytest.approx(1)


@pytest.mark.parametrize(
    ("estimator", "family"),
    [
        (LinearRegression(), sm.families.Gaussian()),
        (LogisticRegression(C=np.inf, tol=1e-10), sm.families.Binomial()),
        (PoissonRegressor(alpha=0, tol=1e-10), sm.families.Poisson()),
    ],
)
def test_weights_behind_a_scaler_equal_statsmodels_in_raw_units(estimator, family):
    X = uniforms(2000, 3) * [1, 50, 0.01] + [0, 100, 3]
    y = (X["x0"] + X["x1"] / 100 + np.random.default_rng(1).logistic(size=2000) > 1) * 1
    table = attribution.linear_weights(make_pipeline(StandardScaler(), estimator).fit(X, y), X, y)
    theirs = sm.GLM(y, sm.add_constant(X), family).fit(cov_type="HC0")
    assert list(table["term"]) == ["(intercept)", *X]
    assert np.allclose(table["weight"], theirs.params, rtol=1e-4)
    assert np.allclose(table["se"], theirs.bse, rtol=1e-3)
    assert np.allclose(table["p_value"], theirs.pvalues, atol=1e-3)
    assert np.allclose(table["normalised"][1:], theirs.params[1:] * X.std(ddof=0), rtol=1e-4)
    assert table["odds_ratio"].notna().all() == isinstance(estimator, LogisticRegression)
    own = attribution.linear_weights(theirs, X)
    assert np.allclose(own[["weight", "se"]], table[["weight", "se"]], rtol=1e-3)


def test_standard_errors_are_left_out_where_they_do_not_apply():
    _, X, y = fitted("tree")
    table = attribution.linear_weights(make_pipeline(encoded(), LinearRegression()).fit(X, y), X, y).set_index("term")
    assert table["se"][["a", "gaps", "gaps is missing"]].notna().all()
    assert np.isnan(table["se"]["job is a"])
    penalised = attribution.linear_weights(make_pipeline(encoded(), Ridge(alpha=500)).fit(X, y), X, y)
    assert penalised["se"].isna().all() and "penalised" in penalised.attrs["note"]


def test_a_linear_svm_is_read_through_its_decision_function():
    X = uniforms(200)
    svm = LinearSVC().fit(X, X["x0"] > X["x1"])
    table = attribution.linear_weights(svm, X, X["x0"] > X["x1"])
    assert np.allclose(table["weight"], [*svm.intercept_, *svm.coef_[0]])
    assert set(table["scale"]) == {"decision function"}
    assert np.allclose(attribution.baseline_shap(svm, X, X), (X - X.mean()) * svm.coef_)


def test_a_function_that_gives_no_probabilities_is_not_scored_by_log_loss():
    X = uniforms(2000)
    found = attribution.permutation_importance(lambda rows: 0.5 + 0.75 * rows["x0"], X, (X["x0"] > 0).astype(int))
    assert set(found["scale"]) == {"MSE"}
    assert found["importance"].iloc[0] == pytest.approx(2 * 0.75 * 0.25, rel=0.1)


@pytest.mark.parametrize("groups", [None, {"both": ["x0", "level"]}])
def test_many_rows_get_the_contributions_that_they_get_in_small_batches(groups, monkeypatch):
    from lightgbm import LGBMRegressor

    from secondline.trees.shapley import TreeGame

    rng = np.random.default_rng(0)
    X = uniforms(36_000).assign(level=pd.Categorical(rng.choice(list("abcdefg"), 36_000)))
    y = X["x0"] * X["x1"] + X["level"].isin(list("adf")) * X["x2"]
    X = X.mask(rng.random(X.shape) < 0.05)
    model = LGBMRegressor(n_estimators=8, num_leaves=64, verbose=-1, n_jobs=1).fit(X[:4000], y[:4000])
    monkeypatch.setattr(TreeGame, "_has_few_kinds", lambda game, _: game.rows == len(X))
    together = attribution.baseline_shap(model, X, X[:1], groups=groups)
    assert np.allclose(together[::9], attribution.baseline_shap(model, X[::9], X[:1], groups=groups), atol=1e-12)
    assert np.allclose(together.sum(axis=1), model.predict(X) - model.predict(X[:1]))
