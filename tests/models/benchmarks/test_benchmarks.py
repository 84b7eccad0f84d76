import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import secondline as sl
from secondline.models.benchmarks import DEFAULT_BENCHMARKS, fit_benchmark
from secondline.models.benchmarks.export import standalone


def study(task, rows=900):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"amount": rng.normal(size=rows), "job": rng.choice(["clerk", "nurse", "pilot"], rows)})
    margin = frame["amount"] + (frame["job"] == "nurse")
    frame.loc[rng.random(rows) < 0.05, "amount"] = np.nan
    frame.loc[rng.random(rows) < 0.05, "job"] = None
    y = {
        "binary": lambda: (rng.random(rows) < expit(2 * margin)).astype(int),
        "regression": lambda: 1e6 * (margin + rng.normal(size=rows)),
        "poisson": lambda: rng.poisson(np.exp(margin)),
        "multiclass": lambda: np.array(["a", "b", "c"])[np.digitize(margin + rng.normal(size=rows) / 2, [0, 1])],
    }[task]()
    return frame.assign(y=y, w=rng.uniform(0.5, 2, rows))


@pytest.mark.parametrize("task", ["binary", "regression", "poisson", "multiclass"])
@pytest.mark.parametrize("name", DEFAULT_BENCHMARKS)
def test_a_benchmark_learns_and_its_export_predicts_the_same_from_raw_columns(name, task):
    frame = study(task)
    case = sl.Case(name, train=frame[:600], test=frame[600:], target="y", task=task, weight="w")
    y, ours = case.test.y, case.predictions["test"]
    constant = np.broadcast_to(case.task.observed(y).mean(axis=0), ours.shape)
    assert case.task.loss(y, ours).mean() < 0.8 * case.task.loss(y, constant).mean()
    exported = standalone(case.model)
    assert b"secondline" not in pickle.dumps(exported)
    theirs = exported.predict_proba(frame[600:]) if case.task.classifies else exported.predict(frame[600:])
    assert (theirs[:, 1] if task == "binary" else theirs) == pytest.approx(ours, rel=1e-6)


def test_tuning_sees_no_test_row_and_a_refit_repeats_the_fit():
    frame = study("binary")
    spoilt = frame[600:].assign(y=lambda f: 1 - f["y"])
    cases = [sl.Case("linear", train=frame[:600], test=test, target="y") for test in (frame[600:], spoilt)]
    first, second = (fit_benchmark("lightgbm", c.train, c.benchmark_features, c.task, 0).model for c in cases)
    test = cases[0].test
    assert first.score(test).tolist() == second.score(test).tolist() == first.refit(cases[0].train).score(test).tolist()


def test_beyond_most_rows_a_benchmark_is_fitted_to_a_sample_and_the_checks_say_so():
    frame = study("regression", 3000).drop(columns="w")
    case = sl.Case("lightgbm", train=frame[:2400], test=frame[2400:], target="y", benchmarks=["linear"])
    listed = ["performance.comparison", "gdf.total", "residuals.overfitting"]
    outcome = sl.examine(case, listed, checks={"benchmarks": {"most_rows": 500}, "gdf.refits": {"most_refits": 10}})
    comparison, freedom, overfitting = (outcome.stages[name.split(".")[0]].checks[name].result for name in listed)
    assert any("500 of 2,400 rows" in note for note in comparison.notes)
    # An intercept, the amount, its flag and three of the four levels.
    assert outcome.metrics["gdf.benchmark.linear.total"] == pytest.approx(6, abs=0.5)
    for table in (freedom.tables["models"], overfitting.tables["models"]):
        assert table.filter(like="train").to_numpy() == pytest.approx(1e12, rel=0.35)


@pytest.mark.parametrize("name", DEFAULT_BENCHMARKS)
def test_a_class_too_rare_to_be_drawn_for_tuning_is_kept(name, monkeypatch):
    monkeypatch.setattr("secondline.models.benchmarks.search.MOST_TUNING_ROWS", 100)
    frame = study("multiclass", 3000).drop(columns="w")
    frame.loc[:4, "y"] = "aa"
    case = sl.Case(name, train=frame[:2800], test=frame[2800:], target="y")
    assert case.predictions["train"][:5, case.task.classes.index("aa")].min() > 0


def test_a_network_refitted_without_a_class_predicts_the_others():
    frame = study("multiclass")
    case = sl.Case("ffnn", train=frame[:600], test=frame[600:], target="y", weight="w")
    assert case.model.refit(case.train.take(case.train.y == 2)).score(case.test)[:, 2].mean() > 0.9
    tuned = fit_benchmark("ffnn", case.train.take(case.train.y > 0), case.benchmark_features, case.task, 0).model
    assert tuned.score(case.test)[:, 1:].sum(axis=1) == pytest.approx(1)
