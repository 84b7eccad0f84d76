"""Run one validation from the command line, with whatever servers the team does not provide."""

import os
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from pathlib import Path

import httpx

from secondline.core.faults import Fault, cause_of
from secondline.pipeline.dispatch import Progress
from secondline.pipeline.imports import lasting_objects
from secondline.pipeline.prefect_api import require_team_api, start_server, team_api, wait_for_http
from secondline.pipeline.processes import ask_to_stop, listen
from secondline.pipeline.run import Run, opened_run
from secondline.pipeline.validation import Request, prepare, remote_notices
from secondline.pipeline.workspace import Workspace


def run_locally(
    request: Request, out: Path | None, workers: int | None, progress: Progress, say: Callable[[str], None]
) -> Run:
    """Call `prepare_environment` first."""
    workspace, plan = Workspace(Path.cwd().resolve()), request.read()
    for notice in remote_notices(plan, workspace):
        say(notice)
    validation = prepare(request, plan, workspace, date.today())
    if team_api():
        require_team_api(workspace)
    with opened_run(validation, out, workers, progress) as run:
        progress(0, 1, "starting Prefect and Dask")
        server = None if team_api() else start_server(run.group, workspace, listen(), with_ui=False)
        with lasting_objects():
            import prefect_dask  # noqa: F401

            from secondline.pipeline.flow import validate
            from secondline.pipeline.states import flush_to_server
            from secondline.pipeline.triggered import OPEN_RUN, StagesFailed

            run.open_tracking()
        if server:
            wait_for_http(run.group, server, f"{os.environ['PREFECT_API_URL']}/health", "The Prefect server")
        OPEN_RUN.set(run)
        try:
            with suppress(StagesFailed):
                validate(plan=str(request.plan), as_of=request.as_of)
        except httpx.HTTPError as error:
            # Prefect's failure to record an error must not take the error's place.
            if run.error and not isinstance(run.error, httpx.HTTPError):
                raise run.error from None
            kept = f"The results are in {run.out}" if run.record else "Finished work is kept"
            raise Fault(f"The Prefect server failed: {cause_of(error)}. {kept}.") from error
        flush_to_server(10)
        ask_to_stop([server] if server else [], 5)
    return run
