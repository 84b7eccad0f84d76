"""The main job through the real command, Prefect, Dask and MLflow."""

import ipaddress
import json
import os
import subprocess
import sys
from contextlib import suppress

import joblib
import pandas as pd
import psutil
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.metrics import r2_score, roc_auc_score
from support.study import Study

from secondline.report.folder import read_record

pytestmark = pytest.mark.servers

CHAIN = ["data", "performance", "residuals", "generalization", "uncertainty", "robustness", "gdf"]
QUICK = {"gdf.refits": {"most_refits": 10}, "robustness.perturbation": {"repeats": 10}}

# Every Python process of the run loads this, and notes each address that it looks up, binds or connects to.
WATCH = """
import os, sys

def note(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.sendto", "socket.getaddrinfo", "socket.gethostbyname"):
        address = arguments[0] if event.startswith("socket.get") else arguments[1]
        if isinstance(address, tuple) or event.startswith("socket.get"):
            with open({log!r}, "a") as log:
                print(os.getpid(), event, address[0] if isinstance(address, tuple) else address, file=log)

sys.addaudithook(note)
"""
PREDICT = """
import json, sys
sys.modules["secondline"] = None
import mlflow, pandas
from sklearn.metrics import roc_auc_score

rows = pandas.read_csv("test.csv")
outcomes = rows.pop("default.payment.next.month")
predicted = {run: mlflow.pyfunc.load_model(f"runs:/{run}/model").predict(rows) for run in sys.argv[1:]}
print(json.dumps({run: roc_auc_score(outcomes, values[:, 1]) for run, values in predicted.items()}))
"""


def study_of(tmp_path, frame, target, model, inputs, **keys):
    study = Study(tmp_path, **keys)
    frame = frame.sample(1500, random_state=0)
    train, test = frame[:1000], frame[1000:]
    train.to_csv(tmp_path / "train.csv", index=False)
    test.to_csv(tmp_path / "test.csv", index=False)
    joblib.dump(model.fit(train[inputs], train[target]), tmp_path / "model.joblib")
    study.set(data={"train": "train.csv", "test": "test.csv", "target": target}, checks=QUICK)
    return study, test


def test_a_default_run_on_the_taiwan_data(tmp_path, open_data):
    frame, target = pd.read_csv(open_data / "taiwan_credit.csv.gz"), "default.payment.next.month"
    frame["MARRIAGE"] = frame["MARRIAGE"].map({1: "married", 2: "single"})
    frame = frame[["ID", "LIMIT_BAL", "MARRIAGE", "AGE", "PAY_0", "PAY_2", "PAY_AMT1", target]]
    inputs = list(frame.columns[1:-1])
    model = LGBMClassifier(n_estimators=40, verbose=-1)
    study, test = study_of(tmp_path, frame.astype({"MARRIAGE": "category"}), target, model, inputs)
    del study.plan["stages"], study.plan["benchmarks"]
    study.set()
    (tmp_path / "watch").mkdir()
    (tmp_path / "watch/sitecustomize.py").write_text(WATCH.format(log=str(tmp_path / "addresses")))
    sockets = set()

    def has_ended(running):
        for process in running.family():
            with suppress(psutil.Error):
                sockets.update((each.status, each.laddr, each.raddr) for each in process.net_connections())
        return running.process.poll() is not None

    study.env["PYTHONPATH"] += f"{os.pathsep}{tmp_path / 'watch'}"
    with study.start_run() as running:
        running.until(lambda: has_ended(running))
        output = running.finish()

    results = study.results()
    assert [results["stages"][stage]["status"] for stage in CHAIN] == ["done"] * len(CHAIN)
    auc = roc_auc_score(test[target], model.predict_proba(test[inputs])[:, 1])
    assert results["metrics"]["performance.test.auc"] == pytest.approx(auc, abs=1e-12)
    assert "Report   out/report.html" in output
    assert not any(word in output for word in ("Traceback", "Warning", "INFO", "LightGBM]"))

    noted = [line.split() for line in (tmp_path / "addresses").read_text().splitlines()]
    assert len({pid for pid, event, _ in noted if event == "socket.connect"}) >= 3
    hosts = {host for *_, host in noted} | {end.ip for _, *ends in sockets for end in ends if end}
    assert [host for host in hosts if host != "localhost" and not ipaddress.ip_address(host).is_loopback] == []

    record, states = read_record(tmp_path / "out"), study.task_states()
    assert set(states.values()) == {"COMPLETED"}
    assert {*record.outcome.results, "benchmarks (xgboost, 0)"} <= set(states)
    assert_logged(study, results, record)
    assert_benchmarks_predict(study, results)

    again = study.run("--fail-on", "info", out="again", status=1 if results["findings"] else 0)
    assert f"Reused   {len(states)} tasks" in again and not study.task_states("again")
    assert study.results("again")["metrics"] == results["metrics"]
    assert "New: 0 findings" in study.command("compare", results["mlflow"]["run_id"], "again")


def assert_logged(study, results, record):
    client, run_id = study.mlflow(), results["mlflow"]["run_id"]
    run = client.get_run(run_id)
    assert run.info.status == "FINISHED"
    assert run.data.metrics == results["metrics"]
    roc = sorted((each.step, each.value) for each in client.get_metric_history(run_id, "curve.performance.test.roc"))
    assert roc == [tuple(point) for point in record.outcome.results["performance.metrics"].curves["test.roc"]]
    assert run.data.params["fingerprint.model"] == results["fingerprints"]["model"]
    assert run.data.params["version.pandas"] == pd.__version__
    digests = {each.dataset.name: each.dataset.digest for each in run.inputs.dataset_inputs}
    assert digests == {name: results["fingerprints"][f"data.{name}"][:32] for name in ("train", "test")}
    files = {
        folder: {each.path for each in client.list_artifacts(run_id, folder)} for folder in ("", "tables", "charts")
    }
    assert files[""] == {"plan.yaml", "report.html", "results.json", "tables", "charts"}
    assert len(files["tables"]) == sum(len(result.tables) for result in record.outcome.results.values())
    assert len(files["charts"]) == sum(len(drawing.charts) for drawing in record.drawings().values())


def assert_benchmarks_predict(study, results):
    where = results["mlflow"]
    children = study.mlflow().search_runs([where["experiment_id"]], f"tags.`mlflow.parentRunId` = '{where['run_id']}'")
    assert {child.info.run_name for child in children} == {"linear", "random_forest", "lightgbm", "xgboost", "ffnn"}
    offline = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_MODEL_CATALOG_URI": "", "MLFLOW_DISABLE_AGENT_HINT": "1"}
    loaded = subprocess.run(
        [sys.executable, "-c", PREDICT, *(child.info.run_id for child in children)],
        cwd=study.root,
        env=study.env | offline | {"MLFLOW_TRACKING_URI": where["tracking_uri"]},
        stdout=subprocess.PIPE,
        check=True,
    )
    aucs = json.loads(loaded.stdout.splitlines()[-1])
    for child in children:
        reported = results["metrics"][f"performance.benchmark.{child.info.run_name}.auc"]
        assert (
            child.data.metrics["performance.test.auc"] == reported == pytest.approx(aucs[child.info.run_id], abs=1e-6)
        )


def test_the_chain_on_the_bike_data_finds_the_leak(tmp_path, open_data):
    frame = pd.read_csv(open_data / "bike_sharing_hour.csv.gz")
    inputs = ["hr", "temp", "workingday", "hum"]
    model = LGBMRegressor(n_estimators=40, verbose=-1)
    frame = frame[[*inputs, "casual", "registered", "cnt"]]
    study, test = study_of(tmp_path, frame, "cnt", model, inputs, stages=CHAIN, benchmarks=["linear"])

    study.run("--fail-on", "low", status=1)

    results = study.results()
    assert {stage["status"] for stage in results["stages"].values()} == {"done"}
    assert results["metrics"]["performance.test.r2"] == pytest.approx(
        r2_score(test["cnt"], model.predict(test[inputs]))
    )
    assert ["casual", "registered"] in [
        sorted(each["features"]) for each in results["findings"] if each["kind"] == "leakage"
    ]
    assert study.mlflow().get_run(results["mlflow"]["run_id"]).data.metrics == results["metrics"]
