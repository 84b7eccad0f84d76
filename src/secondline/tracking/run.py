"""One validation as an MLflow run, with a child run for each benchmark."""

import json
import platform
import re
import shutil
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag, Metric, Param, RunTag
from mlflow.exceptions import MlflowException

from secondline.checks.shared.benchmarks import Benchmark
from secondline.core.faults import Fault
from secondline.core.files import digest
from secondline.core.result import Result, metric_key
from secondline.plan.review import ReviewKeys
from secondline.report.drawing import Drawing
from secondline.report.folder import REPORT, RESULTS
from secondline.report.forms import FORMS
from secondline.report.record import Record
from secondline.tracking.artifacts import CheckFiles
from secondline.tracking.markdown import findings_markdown
from secondline.tracking.models import save_benchmark
from secondline.tracking.periods import FIGURES, SERIES, Period, periods_up_to
from secondline.tracking.registry import Registered, tag_version
from secondline.tracking.store import Store

_HEADLINE = "performance.test."
_WORKSPACE, _OWNER = "secondline.workspace", "secondline.owner"
_LONGEST_KEY, _LONGEST_PARAMETER, _LONGEST_NOTE = 250, 500, 5000


class TrackedRun:
    def __init__(self, store: Store, name: str, folder: Path, cache: Path, period: str) -> None:
        """`folder` is the run's own, and its name tells whether the run is alive. Nothing is written until `open`."""
        self._store, self._name, self._folder, self._period = store, name, folder, period
        self._files = CheckFiles(cache)
        self._owner = {_WORKSPACE: digest(platform.node(), str(folder.parent))[:16], _OWNER: folder.name}
        self._children: dict[str, str] = {}
        self._closed = False

    def open(self, is_alive: Callable[[str], bool]) -> dict[str, str]:
        """Returns what is needed to find the run."""
        self._client = self._store.client()
        self._experiment = self._find_experiment()
        mine = f"attributes.status = 'RUNNING' AND tags.`{_WORKSPACE}` = '{self._owner[_WORKSPACE]}'"
        for run in self._client.search_runs([self._experiment], mine):
            if not is_alive(run.data.tags[_OWNER]):
                self._client.set_terminated(run.info.run_id, "KILLED")
        self._id = self._create(f"{self._name} {self._period or self._folder.name}", {})
        return {"tracking_uri": self._store.shown, "experiment_id": self._experiment, "run_id": self._id}

    @property
    def links(self) -> dict[str, str]:
        page, view = (
            f"{self._store.ui}/#/experiments/{self._experiment}/runs/{self._id}",
            "?workflowType=machine_learning",
        )
        return {"Report": f"{page}/artifacts/{REPORT}{view}", "MLflow run": page + view} if self._store.ui else {}

    def log_check(self, check: str, result: Result, drawing: Drawing) -> None:
        self._files.write(check, result, drawing, self._folder / "check")
        self._upload(self._id, self._folder / "check")

    def log_models(self, benchmarks: Mapping[str, Benchmark], keys: str) -> None:
        """`keys` is the prefix of their metrics."""
        for name, benchmark in benchmarks.items():
            self._children[f"{keys}.{name}."] = child = self._create(name, {"mlflow.parentRunId": self._id})
            self._log(
                child, {}, {"model": benchmark.title, **{metric_key(k): v for k, v in benchmark.settings.items()}}
            )
            save_benchmark(benchmark, self._folder / "benchmark" / "model")
            self._upload(child, self._folder / "benchmark")

    def exchange_periods(self, series: str, period: Period) -> list[Period]:
        """Leave this period's figures for later runs, and return them after those of earlier periods."""
        self._client.log_batch(self._id, tags=[RunTag(FIGURES, period.as_tag()), RunTag(SERIES, series)])
        return periods_up_to(self._client, self._experiment, series, period)

    def take_copies(self, out: Path) -> None:
        """Of what gets circulated, before another run can replace it. Row-level tables stay in the result folder."""
        copies = self._folder / "results"
        copies.mkdir()
        for name in (RESULTS, *(f"report.{form}" for form in FORMS)):
            if (out / name).exists():
                shutil.copyfile(out / name, copies / name)

    def finish(self, record: Record, registered: Registered | None) -> None:
        # The Compare page lists metrics as they were logged, and opens on a chart of the first.
        metrics = dict(sorted(record.outcome.metrics.items(), key=lambda item: not item[0].startswith(_HEADLINE)))
        curves, now = record.outcome.curves, _now()
        self._log(self._id, {key: value for key, value in metrics.items() if key not in curves}, _parameters(record))
        points = [Metric(_accepted(key), y, now, step) for key, curve in curves.items() for step, y in curve]
        self._client.log_batch(self._id, metrics=points)
        self._client.log_inputs(self._id, list(_datasets(record)))
        self._client.log_dict(self._id, record.plan, "plan.yaml")
        self._upload(self._id, self._folder / "results")
        self._client.set_tag(self._id, "mlflow.note.content", findings_markdown(record, 8)[:_LONGEST_NOTE])
        self._client.set_tag(self._id, "prefect.flow_run_id", record.prefect["flow_run_id"])
        for prefix, child in self._children.items():
            # Under the model's own keys, so that Compare sets a benchmark beside it.
            own = {key.replace(prefix, _HEADLINE): v for key, v in metrics.items() if key.startswith(prefix)}
            self._log(child, own, {})
        if registered:
            tag_version(registered, record, self.links.get("MLflow run", ""))
        self.close("FAILED" if record.outcome.crashed else "FINISHED", children="FINISHED")

    def close(self, status: str, children: str = "") -> None:
        self._files.painter.close()
        if not self._closed:
            for child in self._children.values():
                self._client.set_terminated(child, children or status)
            self._client.set_terminated(self._id, status)
            self._closed = True

    def _find_experiment(self) -> str:
        if self._client.get_experiment_by_name(self._name) is None:
            try:
                tags = {"mlflow.experimentKind": "custom_model_development"}
                return self._client.create_experiment(self._name, self._store.artifacts, tags)
            except MlflowException as error:
                # Another run was quicker.
                if error.error_code != "RESOURCE_ALREADY_EXISTS":
                    raise
        experiment = self._client.get_experiment_by_name(self._name)
        if experiment.lifecycle_stage != "active":
            raise Fault(f"the experiment '{self._name}' was deleted: restore it, or give the plan another name")
        return experiment.experiment_id

    def _create(self, name: str, tags: dict[str, str]) -> str:
        source = {"mlflow.source.name": "secondline", "mlflow.source.type": "JOB"}
        return self._client.create_run(self._experiment, tags=self._owner | source | tags, run_name=name).info.run_id

    def _upload(self, run: str, folder: Path) -> None:
        if folder.exists():
            self._client.log_artifacts(run, str(folder))
            shutil.rmtree(folder)

    def _log(self, run: str, metrics: Mapping[str, float], parameters: Mapping[str, object]) -> None:
        now = _now()
        self._client.log_batch(
            run,
            metrics=[Metric(_accepted(key), value, now, 0) for key, value in metrics.items()],
            params=[Param(key, str(value)[:_LONGEST_PARAMETER]) for key, value in parameters.items()],
        )


def _parameters(record: Record) -> dict[str, object]:
    """What the Compare page should show as the difference between two runs. It shows no tags."""
    outcome = record.outcome
    found: dict[str, object] = {"model": outcome.subject["model"], "seed": outcome.seed}
    found |= {"period": record.period} if record.period else {}
    found |= {f"stage.{name}": stage.status for name, stage in outcome.stages.items()}
    found |= {metric_key("fingerprint", *key.split(".", 1)): value for key, value in record.fingerprints.items()}
    found |= {f"version.{key}": value for key, value in record.versions.items()}
    settings = {
        key: value for key, value in record.plan.items() if key not in {"name", "seed", *ReviewKeys.model_fields}
    }
    return found | dict(_flattened(settings, ("plan",)))


def _flattened(section: Mapping[str, Any], path: tuple[str, ...]) -> Iterable[tuple[str, object]]:
    for key, value in section.items():
        if isinstance(value, dict) and len(path) == 1:
            yield from _flattened(value, (*path, key))
        else:
            yield metric_key(*path, key), value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _datasets(record: Record) -> Iterable[DatasetInput]:
    sources = record.outcome.subject["sources"]
    for name, rows in record.outcome.subject["rows"].items():
        dataset = Dataset(
            name=name,
            digest=record.fingerprints[f"data.{name}"][:32],
            source_type="local",
            source=json.dumps({"uri": sources.get(name, name)}),
            profile=json.dumps({"num_rows": rows}),
        )
        yield DatasetInput(dataset, [InputTag("mlflow.data.context", "training" if name == "train" else "evaluation")])


def _accepted(key: str) -> str:
    """A team's check may not have built its keys with `metric_key`, and MLflow rejects a whole batch for one."""
    fits = re.fullmatch(r"[\w.\- ]+(/\w[\w.\- ]*)*", key) and len(key) <= _LONGEST_KEY
    return key if fits else metric_key(key.partition(".")[0], key.partition(".")[2])


def _now() -> int:
    return int(time.time() * 1000)
