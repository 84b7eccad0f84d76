"""`secondline compare`."""

import re
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from secondline.core.errors import BadInput

if TYPE_CHECKING:
    from secondline.report.record import Record


def command(
    runs: Annotated[
        list[str], typer.Argument(help="Two or more result folders or MLflow run ids, the earliest first.")
    ],
    every_metric: Annotated[bool, typer.Option("--all", help="List every metric that differs.")] = False,
) -> None:
    """Show what changed from each run to the next: findings, and metrics that moved by more than their noise."""
    from secondline.pipeline.environment import prepare_environment

    prepare_environment()
    from secondline.cli.changes import print_comparison
    from secondline.tracking.comparison import compare

    if len(runs) < 2:
        raise BadInput("Give at least two result folders or MLflow run ids.")
    for (first, before), (second, after) in pairwise([(name, _read(name)) for name in runs]):
        print_comparison(f"{_titled(first, before)} → {_titled(second, after)}", compare(before, after), every_metric)


def _read(name: str) -> "Record":
    from secondline.report.folder import read_record
    from secondline.tracking.reading import read_run
    from secondline.tracking.store import Store

    if re.fullmatch(r"[0-9a-f]{32}", name) and not Path(name).exists():
        return read_run(name, Store.of(Path("mlruns")))
    return read_record(Path(name))


def _titled(name: str, record: "Record") -> str:
    return f"{name} ({record.name}, {record.period or record.created[:10]})"
