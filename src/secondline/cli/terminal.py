"""What a run shows in the terminal."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column, Table
from rich.text import Text

from secondline.core.finding import Finding
from secondline.core.words import counted

if TYPE_CHECKING:
    from secondline.pipeline.run import Run
    from secondline.report.record import Record

_COLOURS = {"high": "bold red", "medium": "yellow", "low": "cyan", "info": "dim"}


def plain_console(stderr: bool = False) -> Console:
    """Users' text stays text."""
    return Console(stderr=stderr, highlight=False, markup=False, emoji=False)


@contextmanager
def progress_display() -> Iterator[tuple[Callable[[int, int, str], None], Callable[[str], None]]]:
    """A way to show progress, and a way to say a sentence. A bar on a terminal; in a log, a line for each tenth."""
    console = plain_console(stderr=True)
    doing = TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True, ratio=1))
    columns = (BarColumn(20), MofNCompleteColumn(), TimeElapsedColumn(), doing)
    options = {"transient": True, "expand": True, "refresh_per_second": 2, "disable": not console.is_terminal}
    bar = Progress(*columns, console=console, **options)  # type: ignore[arg-type]
    task, tenths = bar.add_task(""), set()

    def say(sentence: str) -> None:
        console.print(sentence, soft_wrap=True)

    def show(done: int, total: int, doing: str) -> None:
        """A total of 0 is not yet known."""
        bar.update(task, completed=done, total=total or 1, description=doing)
        # Not before now: its thread must not be running when the command forks.
        bar.start()
        if total and not console.is_terminal and (tenth := 10 * done // total) not in tenths:
            tenths.add(tenth)
            say(f"{100 * done // total:3d}% {doing}")

    if console.is_terminal:
        say("Starting...")
    try:
        yield show, say
    finally:
        bar.stop()


def print_findings(console: Console, findings: Iterable[tuple[Finding, str]]) -> None:
    """Each with a remark, which may be empty."""
    table = Table.grid(Column(no_wrap=True), Column(no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for finding, remark in findings:
        sentence = Text(finding.sentence + (f" ({remark})" if remark else ""))
        table.add_row(Text(finding.severity, _COLOURS[finding.severity]), Text(finding.kind), sentence)
    with console.capture() as padded:
        console.print(table)
    console.file.write(re.sub(r"(?m) +$", "", padded.get()))


def print_run(run: "Run", record: "Record") -> None:
    from secondline.core.outcome import Status
    from secondline.report.folder import REPORT, RESULTS
    from secondline.report.outline.whole import outline_of

    console, outcome = plain_console(), record.outcome
    remarks = [(finding, "accepted" if record.acceptance(finding) else "") for finding in outcome.findings]
    print_findings(console, remarks)
    for stage in outcome.stages.values():
        if stage.status is not Status.DONE:
            style = "bold red" if stage.status is Status.FAILED else "dim"
            console.print(f"{stage.name} {stage.status}: {stage.reason}", style=style)
    for warning in run.warnings:
        console.print(warning, style="yellow")
    outline = outline_of(record)
    observations = f" {counted(len(outline.observations), 'observation')}." if outline.observations else ""
    incomplete = " The validation is incomplete." if outcome.crashed else ""
    console.print(f"\n{outline.headline}{observations}{incomplete}", style="bold", end="")
    places = {
        "Report": run.out / REPORT,
        "Results": run.out / RESULTS,
        "MLflow": f"run {record.mlflow['run_id']} in {record.mlflow['tracking_uri']}",
        "Log": run.group.log if outcome.crashed else "",
        "Reused": f"{counted(run.dispatcher.reused, 'task')} of earlier runs" if run.dispatcher.reused else "",
    }
    console.print("".join(f"\n{name:8} {place}" for name, place in places.items() if place), soft_wrap=True)
