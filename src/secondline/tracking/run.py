"""One validation as an MLflow run, with a child run for each benchmark."""

import json
import os
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Metric, Param

from secondline.checks.shared.benchmarks import Benchmark
from secondline.models.benchmarks.export import standalone
from secondline.report.drawing import charts_of
from secondline.report.folder import REPORT, RESULTS
from secondline.report.record import Record


class TrackedRun:
    def __init__(self, name: str, workspace: Path) -> None:
        folder = (workspace / "mlruns").resolve()
        folder.mkdir(exist_ok=True)
        team_store = os.environ.get("MLFLOW_TRACKING_URI")
        self.uri = team_store or f"sqlite:///{folder / 'mlflow.db'}"
        with FileLock(folder / ".lock"):
            self.client = MlflowClient(self.uri)
            known = self.client.get_experiment_by_name(name)
            artifacts = None if team_store else (folder / "artifacts").as_uri()
            self.experiment = known.experiment_id if known else self.client.create_experiment(name, artifacts)
        self.run_id = self.client.create_run(self.experiment).info.run_id

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self.client.set_terminated(self.run_id, "FAILED" if failure else "FINISHED")

    @property
    def address(self) -> dict[str, str]:
        return {"tracking_uri": self.uri, "experiment_id": self.experiment, "run_id": self.run_id}

    def log_record(self, record: Record, folder: Path) -> None:
        parameters = {f"fingerprint.{key}": value for key, value in record.fingerprints.items()}
        parameters |= {f"version.{key}": value for key, value in record.versions.items()}
        self._log(self.run_id, record.outcome.metrics, parameters)
        self.client.log_dict(self.run_id, record.plan, "plan.yaml")
        for name in (RESULTS, REPORT):
            self.client.log_artifact(self.run_id, str(folder / name))
        for check, result in record.outcome.results.items():
            for name, table in result.tables.items():
                self.client.log_text(
                    self.run_id, table.to_json(orient="split", index=False), f"tables/{check}.{name}.json"
                )
        for check, charts in charts_of(record.outcome).items():
            for position, chart in enumerate(charts):
                self.client.log_text(self.run_id, json.dumps(chart.spec), f"charts/{check}.{position}.json")

    def log_benchmark(self, benchmark: Benchmark, record: Record) -> None:
        import mlflow.sklearn

        tags = {"mlflow.parentRunId": self.run_id}
        child = self.client.create_run(self.experiment, tags=tags, run_name=benchmark.name).info.run_id
        prefix = f"performance.benchmark.{benchmark.name}."
        metrics = {
            f"performance.test.{key.removeprefix(prefix)}": value
            for key, value in record.outcome.metrics.items()
            if key.startswith(prefix)
        }
        self._log(child, metrics, {key: str(value) for key, value in benchmark.settings.items()})
        needed = ("scikit-learn", "pandas", "numpy", "lightgbm", "xgboost", "xgboost-cpu")
        with TemporaryDirectory() as scratch:
            mlflow.sklearn.save_model(
                standalone(benchmark.model),
                f"{scratch}/model",
                serialization_format="cloudpickle",
                pip_requirements=[f"{name}=={record.versions[name]}" for name in needed if name in record.versions],
                pyfunc_predict_fn="predict_proba" if benchmark.model.task.classifies else "predict",
            )
            self.client.log_artifacts(child, f"{scratch}/model", "model")
        self.client.set_terminated(child)

    def _log(self, run_id: str, metrics: dict[str, float], parameters: dict[str, str]) -> None:
        now = int(time.time() * 1000)
        self.client.log_batch(
            run_id,
            metrics=[Metric(key, value, now, 0) for key, value in metrics.items()],
            params=[Param(key, value) for key, value in parameters.items()],
        )
