"""`secondline run`."""

from pathlib import Path
from typing import Annotated

import typer

from secondline.core.finding import Severity


def command(
    plan: Annotated[Path, typer.Argument(help="The plan's YAML file.")],
    out: Annotated[Path, typer.Option(help="The folder for results.json and report.html.")] = Path("results"),
    fail_on: Annotated[Severity | None, typer.Option(help="Exit with 1 on a finding this severe or worse.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Worker processes. Default: one a core.")] = None,
) -> None:
    """Validate a model: one Prefect flow on Dask, logged to MLflow."""
    from secondline.cli.terminal import print_outcome, progress_display
    from secondline.pipeline.local import run_locally
    from secondline.report.folder import REPORT, RESULTS

    with progress_display() as progress:
        record = run_locally(plan, out, workers, progress)
    print_outcome(record.outcome)
    typer.echo(f"\nReport   {out / REPORT}\nResults  {out / RESULTS}")
    typer.echo(f"MLflow   run {record.mlflow['run_id']} in {record.mlflow['tracking_uri']}")
    if record.outcome.crashed:
        raise typer.Exit(3)
    if fail_on and any(finding.severity.rank >= fail_on.rank for finding in record.outcome.findings):
        raise typer.Exit(1)
