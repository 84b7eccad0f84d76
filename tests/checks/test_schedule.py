import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import secondline as sl
from secondline.checks.step import Check, Resource
from secondline.core.result import Result


@pytest.fixture(scope="module")
def case():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=100), "y": rng.normal(size=100)})
    return sl.Case(lambda X: X["x"], test=frame, target="y")


def check(name, measure, **more):
    return Check(name=name, title=name, about="", measure=measure, **more)


def run(case, *checks, seed=0):
    return sl.examine(case, [each.name for each in checks], own_checks=checks, seed=seed)


def refuse(_):
    raise sl.NotApplicable("Not here.")


def test_a_resource_is_computed_once_for_all_its_checks(case):
    calls = []
    shared = Resource(name="shared", measure=lambda _: calls.append(1) or 7)
    checks = [check(f"data.{k}", lambda c, k=k: Result({k: c.need(shared)}), needs=[shared]) for k in "ab"]
    metrics = run(case, *checks).metrics
    assert (metrics["data.a"], metrics["data.b"], len(calls)) == (7, 7, 1)


def test_a_crash_fails_the_stages_that_rest_on_it_and_no_other(case):
    broken = Resource(name="broken", measure=lambda _: 1 / 0)
    outcome = run(
        case,
        check("data.needs", lambda _: Result(), needs=[broken]),
        check("drift.wants", lambda c: Result({"got": c.optional(broken) is not None}), wants=[broken]),
        check("gdf.apart", lambda _: Result()),
    )
    assert {name: stage.status for name, stage in outcome.stages.items()} == {
        "data": "failed",
        "drift": "failed",
        "gdf": "done",
    }
    dependant = outcome.stages["data"].checks["data.needs"]
    assert dependant.status == "skipped" and "ZeroDivisionError" in dependant.reason
    assert outcome.metrics["drift.got"] == 0


def test_what_cannot_apply_is_skipped_with_its_reason_and_its_resources_are_not_computed(case):
    unused = Resource(name="unused", measure=lambda _: pytest.fail("computed for nothing"))
    stage = run(case, check("data.never", lambda _: Result(), requires=[refuse], needs=[unused])).stages["data"]
    assert (stage.status, stage.reason) == ("skipped", "Not here.")


def test_parts_are_asked_for_until_there_are_enough(case):
    def parts(context):
        return [(k,) for k in range(len(context.done) + 2)] if sum(context.done.values()) < 10 else []

    adding = check("gdf.sum", lambda c: Result({"total": sum(c.done.values())}), parts=parts, work=lambda _, p: p[0])
    assert run(case, adding).metrics["gdf.total"] == 15


def test_random_streams_depend_on_the_seed_and_the_name_alone(case):
    a, b = (check(f"data.{k}", lambda c, k=k: Result({k: c.rng().random()})) for k in "ab")
    together = run(case, a, b).metrics
    assert together["data.b"] == run(case, b).metrics["data.b"] != together["data.a"]
    assert together["data.b"] != run(case, b, seed=1).metrics["data.b"]


def test_an_undeclared_resource_is_a_crash(case):
    hidden = Resource(name="hidden", measure=lambda _: 1)
    assert "without declaring" in run(case, check("data.sly", lambda c: c.need(hidden))).stages["data"].reason


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"stages": "residual"}, "Did you mean 'residuals'"),
        ({"checks": {"performance.metric": {}}}, "Did you mean 'performance.metrics'"),
        ({"checks": {"data.own_expectations": {"expectation": []}}}, "Did you mean 'expectations'"),
        ({"policy": {"thresholds": {"leak": {"low": 1, "medium": 2, "high": 3}}}}, "Did you mean 'leakage'"),
        ({"policy": {"false_alarms": {"data": 0.04}}}, "above 0.05"),
    ],
)
def test_mistakes_are_named(case, arguments, message):
    with pytest.raises(sl.BadInput, match=message):
        sl.examine(case, **arguments)


def test_listing_the_checks_loads_no_heavy_library():
    code = "import sys, secondline.api.examine as e; e.Agenda(); print(*sys.modules)"
    loaded = set(
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    )
    assert "secondline.checks.data.leakage" in loaded
    assert not loaded & {"prefect", "dask", "mlflow", "great_expectations", "jax", "numba", "xgboost", "lightgbm"}
