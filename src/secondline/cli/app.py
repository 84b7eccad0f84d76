"""The `secondline` command."""

import pkgutil
import sys
import warnings
from importlib import import_module

import typer

from secondline.cli import commands
from secondline.core.errors import BadInput, NotApplicable

app = typer.Typer(
    help="Validate a tabular model: what is wrong, where, why and how surely.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _module in pkgutil.iter_modules(commands.__path__):
    app.command(_module.name)(import_module(f"{commands.__name__}.{_module.name}").command)


def main() -> None:
    """Exit status: 0 completed, 1 a finding at or above --fail-on, 2 bad input, 3 a stage crashed."""
    warnings.simplefilter("ignore")
    try:
        app()
    except (BadInput, NotApplicable) as problem:
        typer.echo(f"secondline: {' '.join(str(problem).split())}", err=True)
        sys.exit(2)
