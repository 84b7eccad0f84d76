import pandas as pd
import pytest
from support.running import allegations, examine

from secondline.cli.commands.example import command
from secondline.core.errors import BadInput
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
def test_only_the_overfitted_bike_model_is_unstable(tmp_path, monkeypatch, capsys, request, real):
    if real:
        pd.read_csv(request.getfixturevalue("open_data") / "bike_sharing_hour.csv.gz").to_csv(tmp_path / "hour.csv")
    monkeypatch.chdir(tmp_path)
    command("bike", tmp_path / "bike")
    assert capsys.readouterr().out.startswith("The UCI Bike Sharing data" if real else "Simulated rentals.")
    plans = [tmp_path / "bike" / f"{name}.yaml" for name in ("tuned", "overfitted")]
    assert read_plan(plans[0]).name == ("bike-tuned" if real else "simulated-bike-tuned")
    settings = {"robustness.perturbation": {"budgets": [], "repeats": 10}}
    cases = [case_of(plan) for plan in plans]
    for case in cases:
        case.benchmarks = ()
    tuned, overfitted = (examine(case, "robustness.budgets", "robustness.instability", **settings) for case in cases)
    assert not allegations(tuned)
    assert {kind for kind, _ in allegations(overfitted)} == {"instability"}
    assert overfitted.metrics["robustness.arppv"] > 2 * tuned.metrics["robustness.arppv"]


def test_another_file_called_hour_is_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "hour.csv").write_text("a,b\n1,2\n")
    with pytest.raises(BadInput, match="not the UCI Bike Sharing file"):
        write_example("bike", tmp_path / "bike")
