"""Every kind of case either works or is skipped with a reason, in all four stages."""

import json

import numpy as np
import pandas as pd
import pytest
from support.running import examine
from support.steadiness import INPUTS, ROLES, STAGES, mixed_case, mixed_rows

import secondline as sl
from secondline.checks.catalogue import built_in_checks

QUICK = {
    "gdf.refits": {"most_refits": 10},
    "robustness.perturbation": {"repeats": 8, "rows": 300, "benchmark_rows": 100, "budgets": [0.1]},
    "robustness.worst_case": {"rows": 100},
    "generalization.clusters": {"clusters": 3},
    "generalization.tails": {"features": 1},
    "generalization.out_of_time": {"tested": 1},
}
CHECKS = {check.name: check for check in built_in_checks(STAGES)}


def run(case, seed=0):
    outcome = examine(case, *STAGES, seed=seed, **QUICK)
    for name, result in outcome.results.items():
        shown = [table.to_csv() for table in result.tables.values()] + [s.sentence for s in result.suspicions]
        assert "secret" not in " ".join([*shown, *result.notes])
        assert all(len(table) < 500 for table in result.tables.values())
        for chart in CHECKS[name].draw(result):
            assert chart.table in result.tables
            json.dumps(chart.spec, allow_nan=False)
    return outcome


def statuses(outcome):
    return [str(outcome.stages[stage].status) for stage in STAGES]


@pytest.mark.parametrize("task", ["regression", "binary", "poisson", "gamma", "tweedie", "multiclass"])
def test_every_check_runs_for_every_task(task):
    outcome = run(mixed_case(task, benchmarks=["linear"]))
    assert set(outcome.results) == set(CHECKS)
    assert outcome.metrics["uncertainty.coverage"] == pytest.approx(0.9, abs=0.08)
    assert outcome.metrics["robustness.arppv"] > 0
    assert outcome.metrics["gdf.total"] > outcome.metrics["gdf.benchmark.linear.total"] > 3


def test_a_function_is_perturbed_but_not_refitted():
    outcome = run(mixed_case(model=lambda frame: frame["a"].to_numpy()))
    assert statuses(outcome) == ["done", "done", "done", "skipped"]
    assert "cannot be refitted" in outcome.stages["generalization"].checks["generalization.clusters"].reason


def test_scores_alone_still_give_intervals():
    frame = mixed_rows(800).assign(score=lambda rows: rows["a"])
    assert statuses(run(sl.Case(None, test=frame, scores="score", **ROLES))) == [
        "skipped",
        "done",
        "skipped",
        "skipped",
    ]


def test_without_training_rows():
    assert statuses(run(mixed_case("binary", train=None, benchmarks=["linear"]))) == [
        "skipped",
        "done",
        "done",
        "skipped",
    ]


def test_without_outcomes():
    outcome = run(mixed_case(test=mixed_rows(400, seed=1).drop(columns="y")))
    assert outcome.stages["uncertainty"].status == "skipped"
    assert outcome.results["robustness.instability"].inconclusive
    assert outcome.metrics["gdf.total"] > 0


@pytest.mark.parametrize("task", ["regression", "binary"])
@pytest.mark.parametrize("rows", [16, 120])
def test_tiny_samples_are_never_a_pass(task, rows):
    outcome = run(mixed_case(task, rows=rows))
    assert not [finding for finding in outcome.findings if finding.alleges]
    for name in ("uncertainty.coverage", "generalization.clusters", "robustness.instability"):
        assert name not in outcome.results or outcome.results[name].inconclusive or outcome.results[name].notes


def test_a_model_of_categories_alone():
    frame = mixed_rows(900, "binary")[["kind", "y"]].assign(other=lambda rows: np.where(rows.index % 2, "u", "v"))
    outcome = run(sl.Case("linear", train=frame[:500], test=frame[500:], target="y"))
    assert outcome.stages["robustness"].checks["robustness.worst_case"].status == "skipped"
    assert outcome.metrics["gdf.total"] == pytest.approx(4, abs=1)


def test_figures_follow_the_seed_and_not_the_scale_of_weights():
    case, frame = mixed_case(), mixed_rows(1200).assign(w=lambda rows: rows["w"] * 1024)
    scaled = sl.Case(case.model.source, train=frame[:600], test=frame[600:], features=INPUTS, **ROLES)
    first = pd.Series(run(case).metrics)
    pd.testing.assert_series_equal(first, pd.Series(run(scaled).metrics), rtol=1e-6)
    assert first["robustness.arppv"] != run(case, seed=1).metrics["robustness.arppv"]
