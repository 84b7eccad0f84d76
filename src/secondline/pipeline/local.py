"""Run one validation from the command line, with whatever servers the team does not provide.

Importing is most of what a start costs, so the order here keeps two cores busy and imports little twice.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

import httpx

from secondline.core.faults import Fault, cause_of
from secondline.pipeline.imports import import_shared, lasting_objects
from secondline.pipeline.prefect_api import LocalServer, require_team_api, team_api, use_workspace_home
from secondline.pipeline.processes import ProcessGroup, ask_to_stop, listen
from secondline.pipeline.request import Request
from secondline.pipeline.workspace import Workspace

if TYPE_CHECKING:
    from secondline.pipeline.dispatch import Progress
    from secondline.pipeline.run import Run


def run_locally(
    request: Request, out: Path | None, workers: int | None, progress: "Progress", say: Callable[[str], None]
) -> "Run":
    """Call `prepare_environment` first. It forks, so no thread may run until `progress` is first called."""
    workspace = Workspace(Path.cwd().resolve())
    with ProcessGroup(workspace.new_log()) as group:
        use_workspace_home(workspace)
        server = None if team_api() else LocalServer(group, workspace, listen(), with_ui=False)
        with lasting_objects():
            from secondline.pipeline.cluster import LocalWorkers
            from secondline.pipeline.run import opened_run
            from secondline.pipeline.validation import prepare, remote_notices

            plan = request.read()
        for notice in remote_notices(plan, workspace, own_server=bool(server)):
            say(notice)
        import_shared()
        cluster = LocalWorkers(group, workers, fork=True)
        progress(0, 0, "reading the data and the model")
        validation = prepare(request, plan, workspace, date.today())
        if not server:
            require_team_api()
        with opened_run(validation, group, cluster, out, progress) as run:
            progress(0, 1, "starting Prefect and Dask")
            _run_flow(run, server)
    return run


def _run_flow(run: "Run", server: LocalServer | None) -> None:
    from secondline.pipeline.flow import validate
    from secondline.pipeline.states import flush_to_server
    from secondline.pipeline.triggered import OPEN_RUN, StagesFailed

    if server:
        server.begin()
    with lasting_objects():
        run.open_tracking()
    if server:
        server.wait()
    OPEN_RUN.set(run)
    request = run.validation.request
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
    ask_to_stop([server.process] if server else [], 5)
