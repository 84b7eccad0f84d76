"""The body of the flow: the command's run that is already open, or one for a schedule or a trigger in the UI."""

from contextvars import ContextVar
from datetime import date
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

from prefect import get_run_logger
from prefect.client.orchestration import get_client
from prefect.context import FlowRunContext

from secondline.core.finding import Severity
from secondline.core.outcome import Status
from secondline.pipeline.cluster import LocalWorkers
from secondline.pipeline.imports import lasting_objects
from secondline.pipeline.processes import ProcessGroup
from secondline.pipeline.request import Request
from secondline.pipeline.run import Run, opened_run
from secondline.pipeline.validation import prepare, remote_notices, require_confined
from secondline.pipeline.workspace import Workspace
from secondline.plan.deployment import prefect_name

OPEN_RUN: ContextVar[Run | None] = ContextVar("open_run", default=None)
"""Passes the command's run to the flow without making it a Prefect parameter."""
SECONDS_FOR_STATES = 15


class StagesFailed(Exception):
    """Marks the flow run as failed. The other stages are finished and reported."""


def run_in_flow(
    plan: str,
    stages: tuple[str, ...],
    seed: int | None,
    data: str,
    model: str,
    as_of: date | None,
    alert_on: Severity | None,
    timezone: str,
) -> None:
    context = FlowRunContext.get()
    assert context and context.flow_run
    flow_run = context.flow_run
    if run := OPEN_RUN.get():
        return _conduct(run, flow_run.id)
    workspace = Workspace(Path.cwd().resolve())
    # A run that starts late, because the server was down, still stands for the day on which it was due.
    due = (flow_run.expected_start_time or context.start_time).astimezone(ZoneInfo(timezone)).date()
    data_file, model_file = (workspace.confined(path.strip()) if path.strip() else None for path in (data, model))
    as_of = as_of or (due if flow_run.auto_scheduled else None)
    request = Request(workspace.confined(plan), stages, seed, data_file, model_file, as_of, alert_on)
    parsed = request.read()
    require_confined(request, parsed, workspace)
    for notice in remote_notices(parsed, workspace):
        get_run_logger().info("%s", notice)
    with ProcessGroup(workspace.new_log()) as group:
        # Not forked, since Prefect's threads are running.
        cluster = LocalWorkers(group, None)
        with opened_run(prepare(request, parsed, workspace, due), group, cluster, None, lambda *_: None) as run:
            with lasting_objects():
                run.open_tracking()
            _conduct(run, flow_run.id)


def _conduct(run: Run, flow_run: UUID) -> None:
    with get_client(sync_client=True) as client:
        name = f"{run.validation.plan.name} {run.validation.period or run.folder.name}"
        client.set_flow_run_name(flow_run, prefect_name(name))
    try:
        run.conduct(flow_run)
    except Exception as error:
        run.error = error
        raise
    finally:
        run.settle_task_states(SECONDS_FOR_STATES if run.record else 0)
    assert run.record
    if failed := [name for name, stage in run.record.outcome.stages.items() if stage.status is Status.FAILED]:
        raise StagesFailed(f"Failed stages: {', '.join(failed)}. The tracebacks are in {run.group.log}.")
