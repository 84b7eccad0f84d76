import numpy as np
import pandas as pd
import pytest
from interpret.glassbox import ExplainableBoostingClassifier
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from support.challengers import ADDITIVE, mixed, quick
from xgboost import XGBRegressor

from secondline.api.anova import functional_anova
from secondline.charts.still import png
from secondline.core.errors import BadInput
from secondline.models.interpretable.axes import Axis
from secondline.models.interpretable.effects import Additive, Effect


def purified(axis, table, X):
    return Additive.of(0, [Effect((0, 1), (axis, axis), table)]).purified(lambda e: e.mass(X, np.ones(len(X))))


def test_purifies_a_logical_and():
    X = np.array([[0, 0], [0, 1], [1, 0], [1, 1]], float)
    pure = purified(Axis("steps", np.array([0.5])), np.diag([0.0, 1, 0]), X)
    assert pure.intercept == pytest.approx(0.25)
    for main in [(0,), (1,)]:
        assert pure.effects[main].table[:2] == pytest.approx([-0.25, 0.25])
    assert pure.effects[0, 1].table[:2, :2] == pytest.approx(np.array([[0.25, -0.25], [-0.25, 0.25]]))


def test_purifies_a_product():
    knots, even = np.linspace(0, 1, 5), (np.arange(40) + 0.5) / 40
    X = np.stack(np.meshgrid(even, even), axis=-1).reshape(-1, 2)
    pure = purified(Axis("linear", knots), np.pad(np.outer(knots, knots), (0, 1)), X)
    assert pure.intercept == pytest.approx(0.25)
    assert pure.effects[0,].table[:-1] == pytest.approx((knots - 0.5) / 2, abs=1e-8)
    assert pure.effects[0, 1].table[:-1, :-1] == pytest.approx(np.outer(knots - 0.5, knots - 0.5), abs=1e-8)
    assert pure.margin(X) == pytest.approx(X.prod(axis=1))


@pytest.fixture(scope="module")
def rows():
    X, truth = mixed(1200)
    X["b"] = (X["b"] + X["a"]).round()
    y = truth + X["b"] * (X["job"] == "nurse")
    return X.astype({"job": "category"}), y, (np.random.default_rng(0).random(len(X)) < expit(2 * y)).astype(int)


def total(view, X):
    return (view.intercept + view.effect_values(X).sum(axis=1)).to_numpy()


@pytest.mark.parametrize("family", ADDITIVE)
def test_own_models_add_up_and_follow_the_formulas(family, rows):
    X, _, events = rows
    model = quick(family, "Classifier", pairs=5).fit(X, events)
    view, new = functional_anova(model, X), X.assign(a=3 * X["a"]).set_axis(X.index + 5)
    assert view.scale == "log-odds" and total(view, new) == pytest.approx(model.decision_function(new))
    assert model.anova(X, label=0).output() == pytest.approx(-view.output())
    effects, local = view.effect_values(), view.local_importance()
    pairs = [name for name in effects if "a" in name.split(" × ") and name != "a"]
    assert pairs and local["a"].to_numpy() == pytest.approx(effects["a"] + effects[pairs].sum(axis=1) / 2)
    assert view.local_importance(new).index.equals(new.index)
    by_effect, by_feature = view.effect_importance().set_index("effect"), view.feature_importance().set_index("feature")
    assert by_effect["importance"].to_dict() == pytest.approx(((effects**2).sum() / (len(X) - 1)).to_dict())
    assert by_feature["importance"].to_dict() == pytest.approx(local.var().to_dict())


@pytest.mark.parametrize(
    "model",
    [XGBRegressor(max_depth=2, n_estimators=80, enable_categorical=True), LGBMRegressor(max_depth=2, verbose=-1)],
)
def test_shallow_ensembles_add_up_and_are_pure_under_weights(model, rows):
    X, y, _ = rows
    weights = np.random.default_rng(0).uniform(0.2, 3, len(X))
    view = functional_anova(model.fit(X, y), X, weights)
    new = X.assign(a=X["a"].where(X.index % 3 > 0), debt=X["debt"].to_numpy()[::-1])
    assert total(view, new) == pytest.approx(model.predict(new), abs=1e-4)
    effects = view.effect_values().mul(weights, axis=0)
    assert effects.mean().abs().max() < 1e-8
    with_job = [name for name in effects if "job" in name and name != "job"]
    assert with_job and effects[with_job].groupby(X["job"], dropna=False).mean().abs().max(axis=None) < 1e-6
    with pytest.raises(BadInput, match="level"):
        view.output(X.assign(job="pilot"))


def test_a_forest_adds_up_to_its_probability_and_a_class_to_its_score(rows):
    X, y, events = rows
    numbers = X[["a", "b", "noise"]]
    forest = RandomForestClassifier(10, max_depth=2, random_state=0).fit(numbers, events)
    view = functional_anova(forest, numbers)
    assert view.scale == "probability" and total(view, numbers) == pytest.approx(forest.predict_proba(numbers)[:, 1])
    booster = LGBMClassifier(n_estimators=10, max_depth=2, verbose=-1).fit(numbers, pd.qcut(y, 3, labels=False))
    assert functional_anova(booster, numbers, label=2).output() == pytest.approx(
        booster.predict(numbers, raw_score=True)[:, 2]
    )


@pytest.mark.filterwarnings("ignore:Missing values detected")
def test_reads_interpretmls_own_model(rows):
    X, _, events = rows
    machine = ExplainableBoostingClassifier(outer_bags=1, max_rounds=30, interactions=3, n_jobs=1).fit(X, events)
    assert total(functional_anova(machine, X), X) == pytest.approx(machine.decision_function(X))


def test_other_models_are_refused_with_the_reason(rows):
    X, y = rows[0][["a", "b", "noise"]], rows[1] + rows[0]["noise"]
    for model, message in [
        (XGBRegressor(max_depth=4, n_estimators=20), "3 features"),
        (LinearRegression(), "no exact form"),
    ]:
        with pytest.raises(BadInput, match=message):
            functional_anova(model.fit(X, y), X)


def test_curves_and_heat_maps_show_the_effects(rows):
    X, y, _ = rows
    view = quick("GAMITree", max_trees=200).fit(X, y).anova(X)
    curve, effects = view.curve("debt"), view.effect_values()
    numbers = curve.dropna(subset="x")
    assert np.interp(X["debt"].dropna(), numbers["x"], numbers["effect"]) == pytest.approx(
        effects["debt"][X["debt"].notna()]
    )
    assert curve.iloc[-1]["label"] == "(missing)" and curve["share"].sum() == pytest.approx(1)
    cells = view.surface("job", "b").set_index(["first_bin", "second_bin"])
    assert cells["effect"]["1", "nurse"] == pytest.approx(
        effects["b × job"][(X["b"] == 1) & (X["job"] == "nurse")].mean()
    )
    assert [png(chart.spec)[1:4] for chart in view.charts(curves=2, surfaces=1)] == [b"PNG"] * 4
