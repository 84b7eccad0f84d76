"""`secondline run`."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from secondline.cli import ending
from secondline.core.finding import Severity


def command(
    plan: Annotated[Path, typer.Argument(help="The plan's YAML file.")],
    out: Annotated[
        Path | None, typer.Option(help="The folder for results.json and report.html. Default: a new one in results/.")
    ] = None,
    fail_on: Annotated[Severity | None, typer.Option(help="Exit with 1 on a finding this severe or worse.")] = None,
    stage: Annotated[list[str] | None, typer.Option(help="A stage or check to run, in place of the plan's.")] = None,
    as_of: Annotated[
        datetime | None, typer.Option(formats=["%Y-%m-%d"], help="Rerun a past period: read dated data as of this day.")
    ] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Worker processes. Default: one a core.")] = None,
    cluster: Annotated[str | None, typer.Option(help="A running Dask scheduler, such as tcp://host:8786.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the plan, data and model, and list what would run.")
    ] = False,
) -> None:
    """Validate a model: one Prefect flow on Dask, logged to MLflow."""
    from secondline.pipeline.environment import prepare_environment

    prepare_environment()
    from secondline.cli.terminal import print_run, progress_display
    from secondline.pipeline.local import run_locally
    from secondline.pipeline.request import Request

    stages = tuple(name.strip() for listed in stage or () for name in listed.split(","))
    request = Request(plan, stages, as_of=as_of.date() if as_of else None, cluster=cluster)
    if dry_run:
        from secondline.cli.dry_run import dry_run as check
        from secondline.tracking.store import Store

        return check(plan, request.as_of, Store.of(Path("mlruns")).uri, request.read())
    ending.with_servers()
    try:
        with progress_display() as (progress, say):
            run = run_locally(request, out, workers, progress, say)
    except KeyboardInterrupt:
        typer.echo("secondline: stopped. The same command resumes where it left off.", err=True)
        raise typer.Exit(ending.INTERRUPTED) from None
    assert run.record
    print_run(run, run.record)
    if run.record.outcome.crashed:
        raise typer.Exit(ending.STAGE_CRASHED)
    if fail_on and run.record.counting(fail_on):
        raise typer.Exit(ending.FINDING)
