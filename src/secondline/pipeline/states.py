"""Make what the Prefect server shows agree with what happened."""

import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient, get_client
from prefect.client.schemas.filters import FlowRunFilter, FlowRunFilterId
from prefect.client.schemas.objects import State, TaskRun
from prefect.events.worker import EventsWorker
from prefect.exceptions import ObjectNotFound
from prefect.logging.handlers import APILogWorker
from prefect.states import Cancelled, Completed, Crashed, Failed

from secondline.checks.execution import Receipt, Unit
from secondline.core.outcome import Status
from secondline.pipeline.tasks import task_for
from secondline.pipeline.workspace import Workspace

_FLOW_RUN, _PAGE = "flow-run", 200


def note_flow_run(folder: Path, flow_run: UUID) -> None:
    """So that a later run can close this one if it is killed."""
    (folder / _FLOW_RUN).write_text(str(flow_run))


def close_abandoned_flow_runs(workspace: Workspace) -> None:
    for folder in [folder for folder, alive in workspace.claims().items() if not alive]:
        with suppress(FileNotFoundError, ValueError, ObjectNotFound), get_client(sync_client=True) as client:
            flow_run = client.read_flow_run(UUID((folder / _FLOW_RUN).read_text()))
            killed: State = Crashed(message="The process was killed.")
            if not (flow_run.state and flow_run.state.is_final()):
                client.set_flow_run_state(flow_run.id, killed, force=True)
            for task_run in _task_runs(client, flow_run.id):
                if not _has_ended(task_run):
                    client.set_task_run_state(task_run.id, killed, force=True)
        shutil.rmtree(folder, ignore_errors=True)


def record_task_states(flow_run: UUID, tasks: Mapping[UUID, tuple[Unit, Receipt | None]], seconds: float) -> None:
    """States reach the server asynchronously: wait for them, and supply those that were lost with a worker."""
    expected = {task for task, (_, receipt) in tasks.items() if receipt}
    deadline = time.monotonic() + seconds
    with get_client(sync_client=True) as client:
        while True:
            ended = {each.id: _has_ended(each) for each in _task_runs(client, flow_run)}
            if all(map(ended.get, expected)) or time.monotonic() > deadline:
                break
            time.sleep(0.2)
        for task, (unit, receipt) in tasks.items():
            # Without a wait, a task that is missing may only be late.
            if task not in ended and seconds:
                client.create_task_run(task_for(unit.step, unit.title), flow_run, str(task), id=task, name=unit.title)
                ended[task] = False
            if ended.get(task) is False:
                state = Cancelled if receipt is None else Failed if receipt.status is Status.FAILED else Completed
                client.set_task_run_state(task, state(), force=True)
                # Its name comes with its second event.
                client.set_task_run_name(task, unit.title)


def flush_to_server(seconds: float) -> None:
    """Send the events and logs that this process still holds."""
    EventsWorker.drain_all(timeout=seconds)
    APILogWorker.drain_all(timeout=seconds)


def _has_ended(task_run: TaskRun) -> bool:
    return bool(task_run.state and task_run.state.is_final())


def _task_runs(client: SyncPrefectClient, flow_run: UUID) -> list[TaskRun]:
    mine, found = FlowRunFilter(id=FlowRunFilterId(any_=[flow_run])), list[TaskRun]()
    while True:
        page = client.read_task_runs(flow_run_filter=mine, limit=_PAGE, offset=len(found))
        found += page
        if len(page) < _PAGE:
            return found
