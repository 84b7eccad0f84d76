"""The `secondline` command."""

import pkgutil
import sys
import traceback
import warnings
from importlib import import_module
from typing import Annotated

import typer

from secondline import __version__
from secondline.cli import commands, ending
from secondline.core.errors import BadInput, NotApplicable
from secondline.core.faults import Fault, cause_of
from secondline.core.urls import without_passwords

app = typer.Typer(
    help="Validate a tabular model: what is wrong, where, why and how surely.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _module in pkgutil.iter_modules(commands.__path__):
    app.command(_module.name)(import_module(f"{commands.__name__}.{_module.name}").command)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"secondline {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    warnings.simplefilter("ignore")
    ending.end(_status())


def _status() -> int:
    try:
        app()
    except SystemExit as leaving:
        # Click also exits with 1 when the output's reader has gone.
        return ending.UNFINISHED if isinstance(leaving.__context__, BrokenPipeError) else int(leaving.code or 0)
    except (BadInput, NotApplicable) as problem:
        return _refuse(str(problem), ending.BAD_INPUT)
    except Fault as fault:
        return _refuse(str(fault), ending.UNFINISHED)
    except OSError as error:
        return _refuse(f"{cause_of(error)}{f': {error.filename}' if error.filename else ''}.", ending.UNFINISHED)
    except Exception as error:
        # The frames alone: the message of an unforeseen error may quote the data.
        typer.echo("".join(traceback.format_tb(error.__traceback__)), err=True)
        return _refuse(f"an unexpected {type(error).__name__} stopped the command.", ending.UNFINISHED)
    return 0


def _refuse(message: str, status: int) -> int:
    typer.echo(f"secondline: {' '.join(without_passwords(message).split())}", file=sys.stderr)
    return status
