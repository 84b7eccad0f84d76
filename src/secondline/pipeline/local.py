"""Run one validation with servers of its own."""

from pathlib import Path
from typing import TYPE_CHECKING

from secondline.pipeline.environment import prepare_environment
from secondline.pipeline.servers import local_cluster, prefect_server, wait_until_healthy
from secondline.pipeline.validation import prepare
from secondline.report.record import Record

if TYPE_CHECKING:
    from secondline.pipeline.dispatch import Progress


def run_locally(plan: Path, out: Path, workers: int | None, progress: "Progress") -> Record:
    prepare_environment()
    validation = prepare(plan, Path.cwd())
    progress(0, 1, "starting Prefect and Dask")
    with prefect_server(validation.workspace) as server, local_cluster(workers) as cluster:
        # Prefect reads its server's address on import.
        from prefect_dask import DaskTaskRunner

        from secondline.pipeline.flow import SESSION, Session, validate
        from secondline.pipeline.tasks import flush_to_server

        wait_until_healthy(server)
        session = Session(validation, progress)
        SESSION.set(session)
        runner = DaskTaskRunner(address=cluster.scheduler_address)
        validate.with_options(task_runner=runner)(str(validation.plan_path), str(out.resolve()))
        cluster.get_client().run(flush_to_server)
        flush_to_server()
    assert session.record is not None
    return session.record
