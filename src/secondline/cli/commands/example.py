"""`secondline example`."""

import shlex
from itertools import takewhile
from pathlib import Path
from typing import Annotated

import typer

from secondline.examples import example_names, write_example


def command(
    name: Annotated[str, typer.Argument(help=f"One of: {', '.join(example_names())}.")] = "credit",
    out: Annotated[Path | None, typer.Option(help="An empty or new folder. Default: data/NAME.")] = None,
) -> None:
    """Write a runnable example: data, a fitted model and a plan."""
    plans = write_example(name, out or Path("data") / name)
    # A plan's opening comment says what the data is, and whether it is simulated.
    for line in takewhile(lambda each: each.startswith("# "), plans[0].read_text(encoding="utf-8").splitlines()):
        typer.echo(line.removeprefix("# "))
    for plan in plans:
        results = Path("results", name, plan.stem if len(plans) > 1 else "")
        typer.echo(f"Run it with: {shlex.join(['secondline', 'run', str(plan), '--out', str(results)])}")
