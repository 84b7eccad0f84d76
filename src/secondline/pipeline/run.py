"""One run from start to end, whether the command line or the Prefect UI began it."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from uuid import UUID

from filelock import FileLock

from secondline.checks.catalogue import built_in_checks
from secondline.checks.step import Check
from secondline.core.errors import BadInput
from secondline.core.faults import Fault, cause_of
from secondline.core.libraries import library_versions
from secondline.core.outcome import Status
from secondline.core.result import Result, metric_key
from secondline.pipeline.cache import cache_limit, trim
from secondline.pipeline.cluster import LocalWorkers, require_fit_cluster, require_route_to_api
from secondline.pipeline.dispatch import Dispatcher, Progress
from secondline.pipeline.history import add_history, this_period
from secondline.pipeline.privacy import scrubbed
from secondline.pipeline.processes import ProcessGroup
from secondline.pipeline.store import load
from secondline.pipeline.validation import Validation
from secondline.report.drawing import Drawings
from secondline.report.folder import write_folder
from secondline.report.record import Record
from secondline.tracking.scribe import Scribe

FEWEST_FREE_BYTES = 2_000_000
# The Resources whose models become child runs, and where the metrics of each stand.
_FITTED_MODELS = {"benchmarks": "performance.benchmark", "challengers": "interpretable.challenger"}


@contextmanager
def opened_run(
    validation: Validation, group: ProcessGroup, cluster: LocalWorkers, out: Path | None, progress: Progress
) -> Iterator["Run"]:
    """Checks what the run needs beyond its input. The group is closed with the block."""
    workspace, limit = validation.workspace, cache_limit()
    results = workspace.root / "results" / metric_key(validation.plan.name)
    require_writable(workspace.state, "The workspace")
    require_writable(out or results, "The result folder")
    workspace.trim_logs()
    with workspace.claim(group.log.stem) as folder, group:
        run = Run(validation, folder, group, cluster, out or results / folder.name, progress)
        try:
            yield run
        except BaseException as error:
            run.scribe.abandon("FAILED" if isinstance(error, Exception) else "KILLED")
            # A full disk shows first as some other error, of a database or a server.
            if isinstance(error, Exception) and shutil.disk_usage(folder).free < FEWEST_FREE_BYTES:
                raise Fault(
                    f"The disk that holds {workspace.root} is full. Finished work is kept: make room, and run the "
                    "same command again."
                ) from error
            raise
    trim(workspace, limit)


def require_writable(folder: Path, what: str) -> None:
    """Leaves nothing behind."""
    try:
        tempfile.TemporaryFile(dir=next(each for each in (folder, *folder.absolute().parents) if each.exists())).close()
    except OSError as error:
        raise BadInput(f"{what} {folder} cannot be written: {cause_of(error)}.") from None


class Run:
    def __init__(
        self,
        validation: Validation,
        folder: Path,
        group: ProcessGroup,
        cluster: LocalWorkers,
        out: Path,
        progress: Progress,
    ) -> None:
        self.validation, self.folder, self.group, self.out, self.progress = validation, folder, group, out, progress
        self.dispatcher = Dispatcher(validation, folder)
        self.scribe = Scribe()
        self.flow_run: UUID | None = None
        self.error: Exception | None = None
        self.record: Record | None = None
        self.warnings: list[str] = []
        self._logged: set[str] = set()
        built_in = set(built_in_checks())
        self._own_checks = [check for check in validation.agenda.checks if check not in built_in]
        self._drawings = Drawings()
        group.log.parent.mkdir(exist_ok=True)
        plan = validation.plan
        self._workers = cluster if self.dispatcher.waiting and not plan.cluster else None
        if self._workers:
            cluster.begin(folder, plan.memory_limit)
        else:
            cluster.dismiss()
        if self.dispatcher.waiting and plan.cluster:
            require_fit_cluster(plan.cluster, folder)

    def open_tracking(self) -> None:
        """MLflow is imported here, and then set up and written to beside the work."""
        from secondline.tracking.run import TrackedRun

        validation, workspace = self.validation, self.validation.workspace
        period = str(validation.period or "")
        self.tracked = TrackedRun(validation.tracking, validation.plan.name, self.folder, workspace.cache, period)
        self.scribe.begin(self.tracked, lambda name: workspace.claims().get(self.folder.with_name(name), False))

    def conduct(self, flow_run: UUID) -> None:
        """Call inside the flow."""
        from secondline.pipeline.announcing import announce
        from secondline.pipeline.states import close_abandoned_flow_runs, note_flow_run

        self.flow_run = flow_run
        note_flow_run(self.folder, flow_run)
        close_abandoned_flow_runs(self.validation.workspace)
        self._compute()
        steps = len(self.dispatcher.schedule.steps)
        self.progress(steps, steps, "writing the report")
        self.record = record = self._record()
        self._publish(record)
        self._log_finished_steps()
        self.scribe.later(self.tracked.finish, record, self.validation.registered)
        failure = self.scribe.wait()
        announce(record, self.out, {} if failure else self.tracked.links, self.validation.plan.alert_on)
        if failure:
            raise Fault(
                f"The run could not be logged to {self.validation.tracking.shown}: {cause_of(failure)}. The results "
                f"are in {self.out}, and the same command will log them without redoing the work."
            ) from None

    def settle_task_states(self, seconds: float) -> None:
        from secondline.pipeline.states import record_task_states

        if self.flow_run and self.dispatcher.task_runs:
            # The results are safe by now. A server that has gone must not hide them, nor the error being raised.
            with suppress(Exception):
                record_task_states(self.flow_run, self.dispatcher.task_runs, seconds)

    def _compute(self) -> None:
        from prefect import get_run_logger
        from prefect_dask.client import PrefectDaskClient

        from secondline.pipeline.tasks import SettingsSentWhole

        if self.dispatcher.reused:
            get_run_logger().info("%d tasks are reused from earlier runs.", self.dispatcher.reused)
        self._log_finished_steps()
        if not self.dispatcher.waiting:
            return
        self.dispatcher.brief()
        address = self._workers.address() if self._workers else self.validation.plan.cluster
        # Not through DaskTaskRunner, which fails on a scheduler that has no dashboard.
        with closing(PrefectDaskClient(address, set_as_default=False)) as client:
            if not self._workers:
                require_route_to_api(client, os.environ["PREFECT_API_URL"].rstrip("/"))
            with SettingsSentWhole.current():
                self.dispatcher.run(client, self.progress, self._log_finished_steps)

    def _log_finished_steps(self) -> None:
        schedule = self.dispatcher.schedule
        for name in [name for name in schedule.receipts if name not in self._logged]:
            self._logged.add(name)
            receipt, step = schedule.receipts[name], self.validation.agenda.steps[name]
            if receipt.status is Status.FAILED:
                receipt = scrubbed(receipt, self.validation.case)
                # Code that reached the worker by value has lost its file's name in the traceback.
                file = getattr(getattr(step.measure, "__code__", None), "co_filename", "")
                with self.group.log.open("a", encoding="utf-8") as log:
                    log.write(f"{name} ({file}) failed: {receipt.reason}\n{receipt.trace}\n\n")
            elif receipt.status is Status.DONE and isinstance(step, Check):
                self.scribe.later(self._log_check, step, self.dispatcher.store[name, None])
            elif receipt.status is Status.DONE and name in _FITTED_MODELS:
                self.scribe.later(self._log_models, name)

    def _log_check(self, check: Check, result: Result) -> None:
        self.tracked.log_check(check.name, result, self._drawings.of(check, result))

    def _log_models(self, name: str) -> None:
        """Loaded apart from the store, which would hold them to the end."""
        self.tracked.log_models(load(self.dispatcher.store.path((name, None))), _FITTED_MODELS[name])

    def _record(self) -> Record:
        validation, outcome = self.validation, self.dispatcher.outcome()
        if validation.period and outcome.stages:
            period = this_period(outcome, validation)
            earlier = self.scribe.now(self.tracked.exchange_periods, validation.series, period)
            history = add_history(outcome, validation, earlier or [period])
            self._own_checks.append(history)
            self.scribe.later(self._log_check, history, outcome.results[history.name])
        return Record(
            name=validation.plan.name,
            outcome=outcome,
            plan=validation.plan.model_dump(mode="json", exclude_defaults=True),
            fingerprints=validation.fingerprints,
            versions=library_versions(),
            mlflow=self.scribe.address(),
            prefect={"flow_run_id": str(self.flow_run)},
            period=str(validation.period or ""),
            policy=validation.agenda.policy,
            drawn=self._drawings,
        )

    def _publish(self, record: Record) -> None:
        validation = self.validation
        try:
            # Two runs that were given one folder must not interleave their files.
            with FileLock(validation.workspace.state / "publishing"):
                self.warnings = write_folder(record, self.out, self._own_checks, validation.request.plan.parent)
                self.tracked.take_copies(self.out)
        except OSError as error:
            raise Fault(f"The results cannot be written in {self.out}: {cause_of(error)}. The work is kept.") from error
