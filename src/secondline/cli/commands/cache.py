"""`secondline cache`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from secondline.core.faults import Fault


class Action(StrEnum):
    SHOW = "show"
    CLEAR = "clear"


def command(
    action: Annotated[Action, typer.Argument(help="Clearing keeps every result and run.")] = Action.SHOW,
) -> None:
    """Show the size of the finished work that later runs reuse, or clear it."""
    from rich.filesize import decimal

    from secondline.core.words import counted
    from secondline.pipeline.cache import LIMIT_VARIABLE, cache_limit, cached_files, trim
    from secondline.pipeline.workspace import Workspace

    workspace = Workspace(Path.cwd())
    files = cached_files(workspace)
    size = f"{decimal(sum(files.values()))} in {counted(len(files), 'file')}"
    if action is Action.SHOW:
        typer.echo(f"{workspace.cache} holds {size}. Its limit is {decimal(cache_limit())} ({LIMIT_VARIABLE}).")
    elif not files or trim(workspace, -1):
        typer.echo(f"Removed {size}.")
    else:
        raise Fault("A run is using the cache. Clear it once that has ended.")
