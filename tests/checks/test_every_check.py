"""Every check, present and future, on awkward cases: none may crash, leak a private value or fail to draw."""

import json
import threading

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from support.running import examine

import secondline as sl
from secondline.checks.catalogue import built_in_checks
from secondline.checks.step import Check
from secondline.core.result import Result

INPUTS = ["a.b[0]", "count", "job", "flat"]


def rows(count, task, seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "a.b[0]": rng.normal(size=count),
            "count": rng.choice([0, 1, 2, 3, -9], count),
            "job": pd.Categorical(rng.choice(["</script>", "=SUM(A1)", "ممرضة"], count)),
            "flat": 1.0,
            "sex": rng.choice(["f", "m"], count),
            "customer": [f"SECRET-{seed}-{k // 2}" for k in range(count)],
            "remark": rng.choice(["SECRET-a", "SECRET-b"], count),
            "day": pd.Timestamp(2020 + seed, 1, 1) + pd.to_timedelta(rng.integers(0, 365, count), "D"),
            "w": rng.uniform(0.5, 2, count),
        }
    )
    margin = frame["a.b[0]"] + 0.3 * frame["count"].clip(0) - 0.5
    outcomes = {
        "binary": (rng.random(count) < expit(margin)).astype(int),
        "regression": margin + rng.normal(size=count),
        "poisson": rng.poisson(np.exp(margin / 2)),
        "gamma": rng.gamma(2, np.exp(margin / 2) / 2),
        "multiclass": np.digitize(margin + rng.normal(size=count), [-0.5, 0.5]),
    }
    frame.loc[rng.random(count) < 0.1, "a.b[0]"] = np.nan
    return frame.assign(y=outcomes[task], score=expit(margin))


def awkward(task, model="booster", count=400, train=True, outcomes=True):
    fitting, test, later = (rows(count, task, seed) for seed in range(3))
    roles = {"weight": "w", "group": "customer", "time": "day", "protected": ["sex"], "missing": {"count": [-9]}}
    roles |= {"ignore": ["remark"], "scores": "score"} if model == "scores" else {"ignore": ["remark", "score"]}
    settings = {"n_estimators": 8, "num_leaves": 4, "learning_rate": 0.3, "verbose": -1}
    classifies = task in ("binary", "multiclass")
    booster = LGBMClassifier(**settings) if classifies else LGBMRegressor(objective=task, **settings)
    booster.fit(fitting[INPUTS].to_numpy()[:, :2].astype(float), fitting["y"], sample_weight=fitting["w"])
    models = {"booster": booster, "scores": None, "function": lambda X: expit(X["a.b[0]"].fillna(0))}
    if not outcomes:
        test, later = test.drop(columns="y"), later.drop(columns="y")
    return sl.Case(
        models[model],
        train=fitting if train else None,
        test=test,
        samples={"later": later},
        features=INPUTS[:2] if model == "booster" else None,
        target="y",
        task=task,
        benchmarks=["linear"],
        monotone={} if task == "multiclass" else {"a.b[0]": "increasing"},
        decision={"threshold": 0.5, "reference": "all"} if task == "binary" else None,
        **roles,
    )


CASES = {
    "binary": {"task": "binary"},
    "regression": {"task": "regression"},
    "poisson": {"task": "poisson"},
    "gamma": {"task": "gamma"},
    "multiclass": {"task": "multiclass"},
    "scores": {"task": "binary", "model": "scores"},
    "function without training rows": {"task": "binary", "model": "function", "train": False},
    "no outcomes yet": {"task": "binary", "outcomes": False},
    "twelve rows": {"task": "binary", "count": 12},
}


@pytest.mark.parametrize("arguments", CASES.values(), ids=CASES)
def test_no_check_crashes_or_shows_a_private_value(arguments):
    outcome = examine(awkward(**arguments))
    checks = {check.name: check for check in built_in_checks()}
    assert len(outcome.results) >= 5
    assert all(check.result or check.reason for stage in outcome.stages.values() for check in stage.checks.values())
    for name, result in outcome.results.items():
        shown = [table.to_csv() for table in result.tables.values()]
        shown += [json.dumps(chart.spec, default=str) for chart in checks[name].draw(result)]
        assert "SECRET" not in repr([shown, result.suspicions, result.notes, result.metrics]), name
        assert all(each.table in ("", *result.tables) for each in result.suspicions), name
    keys = [f"{name.partition('.')[0]}.{key}" for name, result in outcome.results.items() for key in result.metrics]
    assert len(keys) == len(set(keys)), "two checks share a metric key"


def test_parts_side_by_side_give_the_figures_of_one_thread(monkeypatch):
    case = awkward("binary")
    assert case.model.thread_safe
    alone = examine(case).metrics
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert examine(case).metrics == pytest.approx(alone, rel=1e-9, nan_ok=True)


def test_a_teams_own_code_is_called_from_one_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    callers = set()

    def noted(X):
        callers.add(threading.get_ident())
        return X

    fitting, test = (rows(400, "binary", seed).dropna()[["a.b[0]", "count", "y"]] for seed in range(2))
    model = make_pipeline(FunctionTransformer(noted), LogisticRegression()).fit(fitting.iloc[:, :2], fitting["y"])
    examine(sl.Case(model, train=fitting, test=test, target="y"), "gdf", "robustness", "explanation")
    parts = {"parts": lambda _: [(0,), (1,)], "work": lambda _, part: noted(part)}
    own = Check(name="data.ours", title="Ours", about="", measure=lambda _: Result(), **parts)
    assert sl.examine(awkward("binary"), "data.ours", own_checks=[own]).results
    assert callers == {threading.get_ident()}
