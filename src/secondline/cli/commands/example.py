"""`secondline example`."""

from pathlib import Path
from typing import Annotated

import typer

from secondline.examples import example_names, write_example


def command(
    name: Annotated[str, typer.Argument(help=f"One of: {', '.join(example_names())}.")] = "credit",
    out: Annotated[Path | None, typer.Option(help="An empty or new folder. Default: data/NAME.")] = None,
) -> None:
    """Write a runnable example: data, a fitted model and a plan."""
    for plan in write_example(name, out or Path("data") / name):
        typer.echo(f"Run it with: secondline run {plan} --out {Path('results') / name / plan.stem}")
