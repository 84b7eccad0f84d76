"""The stage on planted models, and on every kind of model that has a method of its own."""

import json

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor
from support.running import allegations, examine
from support.tree_models import fitted

import secondline as sl
from secondline.checks.catalogue import built_in_checks

CHECKS = {check.name: check for check in built_in_checks(["explanation"])}
SMALL = {"explanation.subject": {"predictions": 100_000}}


def planted(rows, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 4)), columns=["a", "b", "c", "twin"]).assign(flat=1.0)
    frame["twin"] = frame["c"] + 0.2 * frame["twin"]
    return frame.assign(y=2 * frame["a"] * frame["b"] + 3 * frame["c"] + rng.normal(0, 0.1, rows))


def case_of(estimator, train, test, **more):
    return sl.Case(estimator.fit(train.drop(columns="y"), train["y"]), train=train, test=test, target="y", **more)


def everything_shown(outcome):
    tables = [table.to_csv() for result in outcome.results.values() for table in result.tables.values()]
    specs = [json.dumps(chart.spec) for name, result in outcome.results.items() for chart in CHECKS[name].draw(result)]
    return repr([tables, specs, outcome.findings, [result.notes for result in outcome.results.values()]])


def test_the_planted_structure_is_observed_and_nothing_is_alleged():
    case = case_of(LGBMRegressor(verbose=-1), planted(3000, 0), planted(2000, 1), feature_groups={"pair": ["a", "b"]})
    outcome = examine(case, "explanation")
    assert not allegations(outcome)
    expected = {("strong_interaction", ("a", "b")), ("extrapolated_effect", ("c", "twin")), ("unused_input", ("flat",))}
    assert {finding.identity for finding in outcome.findings} == expected
    tables = {name: table for result in outcome.results.values() for name, table in result.tables.items()}
    assert set(tables["jointly"]["feature"]) == {"pair", "c and twin"}
    assert set(tables["rankings"].query("rank == 1")["feature"]) == {"c"}
    assert tables["rankings"]["method"].nunique() == 5
    assert set(tables["accumulated"]["feature"].unique()[:2]) == {"c", "twin"}
    local = tables["contributions"].groupby("row").agg({"contribution": "sum", "baseline": "first"}).sum(axis=1)
    assert np.allclose(local, case.predictions["test"][local.index])
    assert "explanation.locally_additive.fidelity" not in outcome.metrics


def test_a_locally_additive_tree_runs_when_named_on_a_subset_or_a_grid():
    case = case_of(LinearRegression(), planted(1500, 0), planted(1000, 1))
    asked = {"locally_additive": True, "subset": {"a": {"least": 0}}, "fit_on": "grid"}
    outcome = examine(case, "explanation.surrogate", **{"explanation.surrogate": asked})
    assert outcome.metrics["explanation.locally_additive.fidelity"] > 0.99
    assert outcome.metrics["explanation.born_again.fidelity"] < 0.99
    assert set(outcome.results["explanation.surrogate"].tables["fidelity"]["rows"]) == {
        (planted(1000, 1)["a"] >= 0).sum()
    }


@pytest.mark.parametrize(
    ("name", "table"),
    [("linear", "weights"), ("ffnn", "linear_region"), ("random_forest", "constant_box"), ("tree", "rules")],
)
@pytest.mark.parametrize("multiclass", [False, True])
def test_each_kind_of_model_gets_its_own_method(name, table, multiclass):
    estimator, X, y = fitted("tree")
    frame = X.assign(y=np.array(["low", "mid", "top"])[np.digitize(y, [0, 2])] if multiclass and name != "tree" else y)
    case = sl.Case(estimator if name == "tree" else name, train=frame[:300], test=frame[300:], target="y")
    outcome = examine(case, "explanation", **SMALL)
    assert any(len(result.tables.get(table, ())) for result in outcome.results.values())
    assert "job" in everything_shown(outcome)


@pytest.mark.parametrize("estimator", [LinearRegression(), DecisionTreeRegressor(max_depth=4)])
def test_values_of_a_private_input_are_never_shown(estimator):
    train, test = (planted(300, seed).assign(secret=lambda X: 7_654_000 + (X["y"] > 0) * 321) for seed in (0, 1))
    outcome = examine(case_of(estimator, train, test, ignore=["secret"]), "explanation", **SMALL)
    shown = everything_shown(outcome)
    assert "secret" in shown
    assert "7654000" not in shown and "7654321" not in shown and "7,654," not in shown


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"explanation.subject": {"features": "twins"}}, "Did you mean 'twin'"),
        ({"explanation.local": {"rows": [50]}}, "no test row at position 50"),
        ({"explanation.surrogate": {"subset": {"a": {"levels": "x"}}}}, "needs `least` or `most`"),
        ({"explanation.interactions": {"surfaces": [["a", "a"]]}}, "two different features"),
    ],
)
def test_settings_that_do_not_fit_the_case_are_refused(settings, message):
    with pytest.raises(sl.BadInput, match=message):
        examine(case_of(LinearRegression(), planted(50, 0), planted(50, 1)), "explanation", **settings)
