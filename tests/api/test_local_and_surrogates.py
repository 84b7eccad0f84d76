"""Local models, surrogates and maps against what they must equal, and a chart for every function."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from support.tree_models import awkward_data, encoded, fitted

from secondline import BadInput
from secondline.api import attribution, effects, local, surrogates
from secondline.api.charts import chart


def uniforms(rows, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).uniform(-1, 1, (rows, 3)), columns=list("abc"))


def test_lime_recovers_a_line_and_admits_a_poor_fit():
    X = uniforms(500).assign(level=list("xy") * 250)
    table = local.lime(lambda X: 3 * X["a"] - X["b"] + 2 * (X["level"] == "x"), X, 0).set_index("feature")
    assert table["slope"][list("abc")].tolist() == pytest.approx([3, -1, 0])
    assert table["effect"]["level"] == pytest.approx(2)
    assert table["local_r2"].iloc[0] == pytest.approx(1)
    assert local.lime(lambda X: X["a"] ** 2, X, X.iloc[0].to_dict() | {"a": 0.0})["local_r2"].iloc[0] < 0.05


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
@pytest.mark.parametrize("classifies", [False, True])
def test_a_relu_network_is_its_local_line_inside_the_region_only(classifies):
    X = uniforms(300) * [1, 100, 0.1] + 5
    y = (X["a"] - 5) * (X["b"] - 5)
    settings = {"hidden_layer_sizes": (6, 4), "max_iter": 30, "random_state": 0}
    network = (
        MLPClassifier(**settings)
        if classifies
        else TransformedTargetRegressor(MLPRegressor(**settings), transformer=StandardScaler())
    )
    model = make_pipeline(StandardScaler(), network).fit(X, y > 0 if classifies else y)
    region = local.linear_region(model, X, 3)

    def on_the_line(rows):
        outputs = logit(model.predict_proba(rows)[:, 1]) if classifies else model.predict(rows)
        return np.isclose(outputs, region.intercept + rows.to_numpy() @ region.table["weight"], rtol=0, atol=1e-8)

    inside = (X.to_numpy() @ region.normals.T + region.offsets >= 0).all(axis=1)
    assert inside[3] and on_the_line(X)[inside].all() and not on_the_line(X).all()
    assert region.share == inside.mean()
    end = region.table["holds_to"][0]
    moved = X.iloc[[3, 3]].assign(a=[end - 1e-6, end + 1e-3])
    assert (moved.to_numpy() @ region.normals.T + region.offsets >= 0).all(axis=1).tolist() == [True, False]


@pytest.mark.parametrize("name", ["xgboost", "lightgbm multiclass", "boosting"])
def test_the_prediction_is_constant_in_the_box_and_changes_beyond_it(name):
    estimator, X, _ = fitted(name)
    predict = getattr(estimator, "predict_proba", estimator.predict)
    box = local.constant_box(estimator, X, 5).set_index("feature").loc["a"]
    values = [X["a"][5], np.nextafter(box["above"], 9), box["up_to"], box["above"], np.nextafter(box["up_to"], 9)]
    found = predict(X.iloc[[5] * 5].assign(a=np.clip(values, -9, 9))).reshape(5, -1)
    same = (found == found[0]).all(axis=1)
    assert same.tolist() == [True, True, True, np.isinf(box["above"]), np.isinf(box["up_to"])]


def test_a_trees_rules_merge_conditions_and_use_raw_units():
    X = pd.DataFrame({"age": np.arange(100) % 50 + 20, "job": list("ab") * 50})
    y = X["age"].between(31, 40) * 5.0
    tree = make_pipeline(StandardScaler(), DecisionTreeRegressor()).fit(X[["age"]], y)
    table = surrogates.tree_rules(tree, X)
    assert table[["rule", "value", "rows"]].to_numpy().tolist() == [
        ["age > 40", 0, 58],
        ["age ≤ 30", 0, 22],
        ["30 < age ≤ 40", 5, 20],
    ]


@pytest.mark.parametrize("on", ["rows", "grid"])
def test_a_born_again_tree_recovers_a_tree(on):
    X = (uniforms(600) * 4).round().assign(level=list("xyz") * 200)
    found = surrogates.surrogate_tree(lambda X: np.where(X["a"] > 0, 3 + (X["level"] == "y"), 0.0), X, on=on, depth=4)
    assert found.fidelity.value == pytest.approx(1)
    assert found.rules["rule"].tolist() == ["a > 0 and level is y", "a > 0 and level is x or z", "a ≤ 0"]
    assert found.held_out_rows == 150


def test_fidelity_is_measured_on_the_held_out_rows():
    X, shifted = uniforms(500), uniforms(500, 1) + 3
    found = surrogates.surrogate_tree(lambda X: X["a"], X, shifted)
    errors = shifted["a"] - found.predict(shifted)
    assert found.fidelity.value == pytest.approx(1 - (errors**2).mean() / shifted["a"].var(ddof=0))
    assert found.fidelity.value < 0


def test_a_locally_additive_tree_splits_once_with_opposite_slopes():
    X = uniforms(2000).assign(b=lambda X: (X["b"] > 0) * 1)
    found = surrogates.surrogate_tree(lambda X: X["a"] * (2 * X["b"] - 1), X, kind="locally_additive")
    assert found.fidelity.value > 0.9999
    assert sorted(found.rules["rule"]) == ["b > 0", "b ≤ 0"]
    curves = found.effects.query("feature == 'a'").groupby("leaf")
    assert [np.polyfit(each["value"], each["effect"], 1)[0] for _, each in curves] == pytest.approx([-1, 1], abs=0.01)


@pytest.mark.parametrize("method", ["pca", "tsne"])
def test_a_map_keeps_clusters_apart(method):
    side = np.arange(60) % 2
    X = uniforms(60) + 5 * side[:, None]
    table = surrogates.prediction_map(lambda X: X["a"], X, X["a"] + 1, method=method)
    assert abs(np.corrcoef(table["x"], side)[0, 1]) > 0.8
    assert np.allclose(table["error"], 1)


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
def test_every_function_has_a_chart(tmp_path):
    model, X, y = fitted("lightgbm multiclass")
    line, network = (
        make_pipeline(encoded(), each).fit(*awkward_data(0))
        for each in (LinearRegression(), MLPRegressor(hidden_layer_sizes=4, max_iter=5))
    )
    additive = surrogates.surrogate_tree(model, X, kind="locally_additive", label=0, depth=1)
    results = [
        *(method(model, X) for method in (effects.partial_dependence, effects.ice, effects.accumulated_local_effects)),
        *(method(model, X) for method in (effects.total_derivative_effects, effects.h_statistics, effects.h_triples)),
        *(
            method(model, X, ["a", "job"])
            for method in (effects.joint_partial_dependence, effects.joint_accumulated_local_effects)
        ),
        *(
            method(model, X)
            for method in (attribution.tree_shap, attribution.impurity_importance, attribution.shapley_effects)
        ),
        *(
            method(model, X[:count], X)
            for method in (attribution.baseline_shap, attribution.shap_table)
            for count in (1, 50)
        ),
        attribution.permutation_importance(model, X, y),
        attribution.linear_weights(line, X),
        attribution.correlations(X),
        local.lime(model, X, 0),
        local.constant_box(model, X, 0),
        local.linear_region(network, X, 0),
        *(additive, additive.rules, additive.effects),
        surrogates.tree_rules(model, X),
        surrogates.prediction_map(model, X, y),
    ]
    for result in results:
        figure = chart(result, X)
        assert figure.title.split("'")[0] in figure._repr_svg_()
    figure.save(tmp_path / "map.png")
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(BadInput, match="not the result"):
        chart(X)
