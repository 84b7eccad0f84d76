import pytest
from support.running import allegations, examine

from secondline.examples import write_example
from secondline.plan.building import build_case
from secondline.plan.reading import read_plan


def case_of(path):
    return build_case(read_plan(path), path.parent)


def test_xgboost_fails_on_the_outlying_cluster_where_the_network_does_far_better(tmp_path):
    (plan,) = write_example("outlying-cluster", tmp_path)
    outcome = examine(case_of(plan), "generalization.clusters", **read_plan(plan).checks)
    assert allegations(outcome) == {("poor_extrapolation", ("x1", "x2"))}
    losses = outcome.results["generalization.clusters"].tables["by_model"].groupby("model")["unseen"].max()
    assert losses["Model"] > 3 * losses["Feedforward network"]


@pytest.mark.parametrize("real", [True, False])
def test_only_the_overfitted_bike_model_is_unstable(tmp_path, monkeypatch, request, real):
    monkeypatch.setenv("SECONDLINE_TEST_DATA", str(request.getfixturevalue("open_data") if real else tmp_path))
    monkeypatch.chdir(tmp_path)
    plans = write_example("bike", tmp_path)
    assert read_plan(plans[0]).name == ("bike-tuned" if real else "simulated-bike-tuned")
    settings = {"robustness.perturbation": {"budgets": [], "repeats": 10}}
    cases = [case_of(plan) for plan in plans]
    for case in cases:
        case.benchmarks = ()
    tuned, overfitted = (examine(case, "robustness.budgets", "robustness.instability", **settings) for case in cases)
    assert not allegations(tuned)
    assert {kind for kind, _ in allegations(overfitted)} == {"instability"}
    assert overfitted.metrics["robustness.arppv"] > 2 * tuned.metrics["robustness.arppv"]
