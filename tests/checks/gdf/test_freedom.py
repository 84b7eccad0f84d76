import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from support.running import examine
from support.steadiness import split_case

QUICK = {"robustness.perturbation": {"repeats": 5, "budgets": []}}


def rows():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1200, 2)), columns=["a", "b"])
    return frame.assign(y=frame["a"] + frame["b"] + rng.normal(size=1200))


def test_complexity_that_buys_nothing_is_observed():
    outcome = examine(split_case(KNeighborsRegressor(3), rows(), benchmarks=["linear"]), "gdf", **QUICK)
    assert outcome.metrics["gdf.total"] == pytest.approx(200, rel=0.08)
    assert outcome.metrics["gdf.standard_error"] <= 0.03 * outcome.metrics["gdf.total"]
    assert [(each.kind, each.severity) for each in outcome.findings] == [("excess_freedom", "info")]
    model, linear = outcome.results["gdf.total"].tables["models"].to_dict("records")
    assert all(model[key] > linear[key] for key in ("gdf", "gap", "arppv"))


def test_leverage_of_a_line_grows_with_distance():
    result = examine(split_case(LinearRegression(), rows()), "gdf.leverage").results["gdf.leverage"]
    assert result.row_tables["leverage"]["leverage"].sum() == pytest.approx(3, abs=0.01)
    assert result.tables["by_distance"]["mean_leverage"].is_monotonic_increasing
    assert result.tables["regions"]["times_the_rest"].iloc[0] > 1.5


def test_a_budget_that_falls_short_is_stated():
    settings = QUICK | {"gdf.refits": {"most_refits": 12, "precision": 0.001}}
    result = examine(split_case(KNeighborsRegressor(30), rows()), "gdf", **settings).results["gdf.total"]
    assert result.metrics["refits"] == 12
    assert "standard error above 0.1%" in result.notes[-1]
