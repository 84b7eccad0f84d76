"""A quick slice of benchmarks/stability.py."""

from importlib import import_module
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def runs(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return import_module("_steadiness")


def test_mean_coverage_is_within_a_point(runs):
    found = [runs.coverage_run(seed) for seed in range(40)]
    assert np.mean([run.get("split", run.get("sets")) for run in found]) == pytest.approx(0.9, abs=0.01)
    assert np.mean([run.get("cqr", run.get("class_sets")) for run in found]) == pytest.approx(0.9, abs=0.015)


@pytest.mark.parametrize("seed", range(4))
def test_intervals_and_sets_equal_mapies(runs, seed):
    assert runs.mapie_run(seed) == 0


@pytest.mark.parametrize("seed", range(6))
def test_gdf_of_ridge_is_its_trace(runs, seed):
    assert abs(runs.ridge_run(seed)[0]) < 0.1


@pytest.mark.parametrize("seed", range(4))
def test_arppv_of_a_linear_model_has_its_closed_form(runs, seed):
    assert abs(runs.arppv_run(seed)) < 0.03


def test_sound_models_are_not_accused(runs):
    assert [runs.sound_run(seed) for seed in range(10)] == [""] * 10


@pytest.mark.parametrize("run", ["cluster_run", "overfit_run", "noisier_run"])
def test_planted_faults_are_found(runs, run):
    assert all(getattr(runs, run)(seed) for seed in range(3))
