"""A quick slice of benchmarks/simulation.py, on seeds of its own."""

from pathlib import Path

import pytest


@pytest.fixture
def study(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    import simulation

    return simulation


def test_sound_models_are_seldom_accused_by_any_stage(study):
    runs = [study.sound_run(seed) for seed in range(9000, 9002)]
    runs += [study.sound_run(seed, ["residuals", "drift"]) for seed in range(9002, 9012)]
    assert sum(accused for accused, _, _ in runs) <= 1, runs


def test_planted_faults_are_named(study):
    misses = [story for right, _, story in map(study.fault_run, range(9000, 9030)) if not right]
    assert len(misses) <= 3, misses


def test_drift_is_told_apart(study):
    misses = [story for right, _, story in map(study.drift_run, range(9000, 9008)) if not right]
    assert len(misses) <= 1, misses


@pytest.mark.parametrize("seed", [3069, 3196])
def test_far_rows_that_happen_to_hold_no_event_do_not_accuse_a_sound_model(study, seed):
    accused, _, story = study.sound_run(seed, ["generalization.distance"])
    assert not accused, story
