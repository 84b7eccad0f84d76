"""Effects against closed forms and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import inspection
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from support.tree_models import awkward_data, fitted

from secondline import BadInput
from secondline.api import effects


def normals(rows, correlation=0.0, seed=0):
    covariance = np.eye(4)
    covariance[0, 1] = covariance[1, 0] = correlation
    return pd.DataFrame(
        np.random.default_rng(seed).multivariate_normal(np.zeros(4), covariance, rows), columns=list("abcd")
    )


def slope(table):
    return np.polyfit(table["value"], table["effect"], 1)[0]


@pytest.mark.parametrize("estimator", [GradientBoostingRegressor(n_estimators=20), RandomForestClassifier(5)])
def test_partial_dependence_and_ice_equal_scikit_learns(estimator):
    X = normals(200)
    estimator.set_params(random_state=0).fit(X, (X["a"] * X["b"] + X["c"] > 0) * 1)
    grid = {"a": [-1.0, 0.0, 0.5], "b": [-0.5, 1.0]}
    weights = np.random.default_rng(0).random(200)
    theirs = inspection.partial_dependence(estimator, X, ["a"], custom_values=grid, kind="both", sample_weight=weights)
    assert np.allclose(
        effects.partial_dependence(estimator, X, "a", grid=grid, weights=weights)["effect"], theirs["average"][0]
    )
    assert np.allclose(effects.ice(estimator, X, "a", grid=grid)["effect"], theirs["individual"].ravel())
    theirs = inspection.partial_dependence(estimator, X, ["a", "b"], custom_values=grid, method="brute")
    assert np.allclose(
        effects.joint_partial_dependence(estimator, X, ["a", "b"], grid=grid)["effect"], theirs["average"].ravel()
    )


def test_missing_values_and_levels_are_points_of_their_own():
    estimator, X, _ = fitted("lightgbm binary")
    table = effects.partial_dependence(estimator, X, ["gaps", "job"]).set_index(["feature", "label"])
    log_odds = 0.7 * estimator.predict(X.assign(gaps=np.nan), raw_score=True)
    assert table.loc[("gaps", "(missing)"), "effect"] == pytest.approx(log_odds.mean())
    assert table.loc[("gaps", "(missing)"), "share"] == pytest.approx(X["gaps"].isna().mean())
    assert list(table.loc["job"].index) == [*"abcdefg", "(missing)"]
    assert set(table["scale"]) == {"log-odds"}
    response = effects.partial_dependence(estimator, X, "gaps", scale="response").iloc[-1]
    assert response["effect"] == pytest.approx(estimator.predict_proba(X.assign(gaps=np.nan))[:, 1].mean())
    assert response["scale"] == "probability"


def test_the_event_may_be_the_first_class():
    X = normals(300)
    estimator = LGBMClassifier(n_estimators=5, verbose=-1).fit(X, np.where(X["a"] > 0, "bad", "good"))
    bad, good = (effects.partial_dependence(estimator, X, "a", label=label) for label in ("bad", "good"))
    assert "tree engine, which matched" in bad.attrs["predictions"]
    assert slope(bad) > 0
    assert np.allclose(bad["effect"], -good["effect"])


def test_the_general_path_says_how_many_rows_it_used():
    table = effects.partial_dependence(lambda X: X["a"], normals(1000), grid=10, budget=4000)
    assert set(table["rows"]) == {100}


def test_only_correlated_features_are_extrapolated():
    table = effects.partial_dependence(lambda X: X["a"], normals(3000, 0.95))
    outside = table.groupby("feature")["extrapolated_share"].mean()
    assert outside[["a", "b"]].min() > 0.4
    assert outside[["c", "d"]].max() == 0


def test_normalised_ice_is_zero_but_for_interactions():
    X = normals(50)
    curves = effects.ice(lambda X: X["a"] * X["b"] + X["c"] ** 2, X, ["a", "c"], kind="normalised", grid={"a": [0, 2]})
    assert np.allclose(curves.query("feature == 'c'")["effect"], 0)
    assert np.allclose(curves.query("feature == 'a' and value == 2")["effect"], 2 * (X["b"] - X["b"].mean()))
    centred = effects.ice(lambda X: X["a"] * X["b"], X, kind="centred", grid={"a": [1, 3]}, rows=5)
    assert np.allclose(centred["effect"], np.where(centred["value"] == 1, 0, 2 * X["b"][centred["row"]]))


def test_ale_and_atdev_have_the_slopes_of_the_closed_form():
    X = normals(20_000, 0.5)
    table = effects.total_derivative_effects(lambda X: X["a"] + X["b"], X, "a")
    slopes = {part: slope(lines[1:-1]) for part, lines in table.groupby("part")}
    expected = {"own (ALE)": 1, "through b": 0.5, "through c": 0, "through d": 0, "total (ATDEV)": 1.5}
    assert slopes == pytest.approx(expected, abs=0.03)


def test_ale_follows_the_data_where_partial_dependence_leaves_it():
    X = normals(5000, 0.98)

    def wild_off_the_data(X):
        return X["a"] + 10 * np.maximum((X["a"] - X["b"]).abs() - 1.5, 0)

    ale = effects.accumulated_local_effects(wild_off_the_data, X, "a")[1:-1]
    assert np.allclose(ale["effect"], ale["value"], atol=0.1)
    assert effects.partial_dependence(wild_off_the_data, X, "a")["effect"].iloc[0] > 3


def test_ale_of_levels_and_missing_values_recovers_an_additive_model():
    X, _ = awkward_data(0)
    of_level = dict(zip("abcdefg", [0.0, 3, 1, -2, 5, 4, 2], strict=True))

    def additive(X):
        return X["job"].astype(object).map(of_level).fillna(9).astype(float) + 2 * X["gaps"].fillna(-4) + X["a"]

    table = effects.accumulated_local_effects(additive, X, ["job", "gaps"])
    job, gaps = table.query("feature == 'job'"), table.query("feature == 'gaps'")
    assert len(job) == 8
    assert np.ptp(job["effect"] - job["label"].map(of_level).fillna(9)) < 1e-9
    assert np.ptp(gaps["effect"] - 2 * gaps["value"].fillna(-4)) < 1e-9


def test_similar_levels_are_adjacent():
    rng = np.random.default_rng(0)
    place = rng.integers(4, size=2000)
    X = pd.DataFrame({"level": np.array(list("cadb"))[place], "x": place + rng.normal(size=2000)})
    assert "".join(effects.accumulated_local_effects(lambda X: X["x"], X, "level")["label"]) in ("cadb", "bdac")


def test_second_order_ale_keeps_only_the_product():
    X = pd.DataFrame(np.random.default_rng(0).uniform(-1, 1, (20_000, 2)), columns=["a", "b"])
    table = effects.joint_accumulated_local_effects(lambda X: X["a"] * X["b"] + np.exp(X["a"]) + X["b"], X, ["a", "b"])
    assert np.allclose(table["effect"], table["value_a"] * table["value_b"], atol=0.03)


def test_h_has_its_closed_form_and_is_zero_for_a_sum():
    signs = pd.DataFrame([[(k >> bit & 1) * 2.0 - 1 for bit in range(4)] for k in range(16)], columns=list("abcd"))

    def model(X):
        return X["a"] + 2 * X["a"] * X["b"] + 3 * X["a"] * X["c"] * X["d"]

    pairs = effects.h_statistics(model, signs)
    assert pairs.iloc[0, :4].tolist() == ["a", "b", pytest.approx((4 / 5) ** 0.5), pytest.approx(2)]
    assert len(pairs) == 6
    assert not pairs[["h", "h_unscaled"]][1:].any(axis=None)
    assert effects.h_triples(model, signs).iloc[0, :5].tolist() == [*"acd", pytest.approx(0.9**0.5), pytest.approx(3)]
    X = normals(500)
    stumps = LGBMRegressor(n_estimators=30, num_leaves=2, verbose=-1).fit(X, X["a"] * X["b"] + X["c"])
    assert not effects.h_statistics(stumps, X)["h"].any()


def test_whole_weights_act_as_repeated_rows():
    estimator, X, _ = fitted("xgboost")
    weights = np.random.default_rng(0).integers(0, 3, len(X))
    repeated = X.loc[X.index.repeat(weights)]
    for method, figure in ((effects.h_statistics, "h"), (effects.accumulated_local_effects, "effect")):
        assert np.allclose(method(estimator, X, weights=weights)[figure], method(estimator, repeated)[figure])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"features": "aa"}, "Did you mean 'a'"),
        ({"grid": 1}, "`grid` must be a whole number"),
        ({"grid": {"job": ["z"]}}, "neither X nor the model knows"),
        ({"weights": [1, 2]}, "must be 400 numbers"),
        ({"scale": "respons"}, "Did you mean 'response'"),
        ({"label": "x"}, "no class 'x'"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(BadInput, match=message):
        effects.partial_dependence(lambda X: X["a"], awkward_data(0)[0], **arguments)
