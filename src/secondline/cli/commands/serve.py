"""`secondline serve`."""

from pathlib import Path
from typing import Annotated

import typer

from secondline.cli import ending
from secondline.core.errors import BadInput


def command(
    prefect_port: Annotated[int, typer.Option(min=0, max=65535, help="For the Prefect server and its UI.")] = 4200,
    mlflow_port: Annotated[int, typer.Option(min=0, max=65535, help="For the MLflow UI.")] = 5000,
    runs_at_once: Annotated[int, typer.Option(min=1, help="Further runs wait their turn.")] = 2,
) -> None:
    """Run the workspace's plans on their schedules, with the Prefect and MLflow UIs, until Ctrl-C."""
    from secondline.pipeline.environment import prepare_environment

    prepare_environment()
    ending.with_servers()
    from secondline.pipeline.serving import serving
    from secondline.pipeline.validation import service_notices
    from secondline.pipeline.workspace import Workspace
    from secondline.plan.deployment import find_deployments

    workspace = Workspace(Path.cwd().resolve())
    deployments = find_deployments(workspace.root)
    if not deployments:
        raise BadInput(
            f"There is no plan in {workspace.root}: write one with `secondline init` or `secondline example`."
        )
    for notice in [*service_notices(workspace), "Starting..."]:
        typer.echo(notice, err=True)
    try:
        with serving(workspace, prefect_port, mlflow_port, runs_at_once) as service:
            width = max(len(each.name) for each in deployments)
            for each in deployments:
                when = f"{each.schedule.cron} ({each.schedule.timezone})" if each.schedule else "when triggered"
                typer.echo(f"{each.name:{width}}  {each.plan}  {when}")
            typer.echo()
            for name, address in {**service.addresses, "Log": service.log}.items():
                typer.echo(f"{name:8} {address}")
            typer.echo("Ctrl-C stops everything.")
            service.watch()
    except KeyboardInterrupt:
        typer.echo("Stopped.", err=True)
