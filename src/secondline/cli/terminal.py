"""What a run shows in the terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Table
from rich.text import Text

from secondline.core.outcome import Outcome, Status

_COLOURS = {"high": "bold red", "medium": "yellow", "low": "cyan", "info": "dim"}


@contextmanager
def progress_display() -> Iterator[Callable[[int, int, str], None]]:
    """A bar on a terminal; in a log, a line each time another tenth is done."""
    console = Console(stderr=True)
    columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task, tenths = bar.add_task("reading the data and the model", total=None), {-1}

        def show(done: int, total: int, doing: str) -> None:
            bar.update(task, completed=done, total=total, description=doing)
            if not console.is_terminal and (tenth := 10 * done // max(total, 1)) not in tenths:
                tenths.add(tenth)
                console.print(f"{100 * done // max(total, 1):3d}% {doing}", markup=False, highlight=False)

        yield show


def print_outcome(outcome: Outcome) -> None:
    console = Console(highlight=False, markup=False, emoji=False)
    findings = Table.grid(padding=(0, 2))
    for finding in outcome.findings:
        findings.add_row(Text(finding.severity, _COLOURS[finding.severity]), finding.kind, Text(finding.sentence))
    console.print(findings if outcome.findings else "No findings.")
    for stage in outcome.stages.values():
        if stage.status is not Status.DONE:
            style = "bold red" if stage.status is Status.FAILED else "dim"
            console.print(f"{stage.name} {stage.status}: {stage.reason}", style=style)
