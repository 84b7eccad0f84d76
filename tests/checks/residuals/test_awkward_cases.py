"""The residuals and drift stages finish, and draw, on every task and on awkward tables."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from support.biased import base, chance, table
from support.running import allegations, examine

import secondline as sl
from secondline.checks.catalogue import built_in_checks

CHECKS = {check.name: check for check in built_in_checks(["residuals", "drift"])}


def rate(X):
    return np.exp(0.4 * base(X))


def shares(X):
    return softmax(np.column_stack([0 * X.a, base(X), X.d]), axis=1)


TASKS = {
    "regression": (base, lambda rng, X: base(X) + rng.normal(size=len(X))),
    "binary": (chance, lambda rng, X: (rng.random(len(X)) < chance(X)).astype(int)),
    "poisson": (rate, lambda rng, X: rng.poisson(rate(X))),
    "gamma": (rate, lambda rng, X: rng.gamma(2, rate(X) / 2)),
    "tweedie": (rate, lambda rng, X: rng.gamma(rng.poisson(rate(X)), 1.0)),
    "multiclass": (shares, lambda rng, X: (rng.random((len(X), 1)) > shares(X).cumsum(axis=1)).sum(axis=1)),
}


def awkward(task, rows, seed):
    rng, X = np.random.default_rng(seed), table(rows, seed)
    return X.assign(
        y=TASKS[task][1](rng, X),
        constant=1.0,
        coded=rng.choice([-9, 999, 1, 2, 3.5], rows),
        nearly_empty=np.where(np.arange(rows) < 2, 1.0, np.nan),
        mostly_zero=np.where(rng.random(rows) < 0.97, 0, rng.lognormal(size=rows)),
        town=[f"town {k}" for k in rng.integers(0, 80, rows)],
        opened=pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 2000, rows), unit="D"),
        month=pd.Timestamp("2024-01-01") + pd.to_timedelta(30 * rng.integers(0, 36, rows), unit="D"),
        customer=[f"SECRET-{seed}-{k // 2}" for k in range(rows)],
        w=rng.uniform(0.5, 2, rows),
    )


def finished(case):
    outcome = examine(case, "residuals", "drift", **{"residuals.segments": {"by": ["job"]}})
    for name, result in outcome.results.items():
        assert "SECRET" not in "".join(each.to_csv() for each in result.tables.values())
        assert all(len(each) < 1000 for each in result.tables.values())
        for chart in CHECKS[name].draw(result):
            assert chart.table in result.tables and json.dumps(chart.spec)
    return outcome


@pytest.mark.parametrize("rows", [12, 70, 600])
@pytest.mark.parametrize("task", TASKS)
def test_a_sound_model_of_any_task_is_not_accused(task, rows):
    train, test, later = (awkward(task, rows, seed) for seed in (1, 2, 3))
    roles = {"task": task, "weight": "w", "time": "month", "missing": {"coded": [-9, 999]}}
    roles |= {"ignore": ["customer"]} if rows == 70 else {"group": "customer"}
    case = sl.Case(
        TASKS[task][0], train=train, test=test, samples={"later": later}, target="y", benchmarks=["linear"], **roles
    )
    assert not allegations(finished(case))


@pytest.mark.parametrize("model", [base, lambda X: np.zeros(len(X))], ids=["exact", "constant"])
def test_outcomes_without_noise(model):
    train, test = (table(500, seed).assign(y=base) for seed in (1, 2))
    outcome = finished(sl.Case(model, train=train, test=test, target="y", benchmarks=["linear"]))
    assert bool(allegations(outcome)) == (model is not base)


def test_scores_alone_are_enough():
    rows = table(2000, extra=lambda X: X.c * X.d).assign(score=base)
    case = sl.Case(
        None,
        test=rows,
        samples={"later": table(500, 5).assign(score=base).drop(columns="y")},
        scores="score",
        target="y",
    )
    assert allegations(finished(case)) == {("missed_interaction", ("c", "d"))}


def test_columns_that_never_vary():
    train, test = (table(300, seed)[["y"]].assign(job="one") for seed in (1, 2))
    assert not allegations(finished(sl.Case(lambda X: np.zeros(len(X)), train=train, test=test, target="y")))
