"""The body of the report: a section for each stage, and in it one for each check."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count

import pandas as pd

from secondline.charts import Chart
from secondline.checks.stages import STAGES
from secondline.core.outcome import CheckOutcome, StageOutcome, Status
from secondline.core.result import Result
from secondline.core.words import counted
from secondline.report.drawing import Drawing
from secondline.report.outline.entries import Entry
from secondline.report.outline.sheets import heading
from secondline.report.record import Record

OPEN_LINES = 14
"""How much of a table shows before the reader asks for more."""
_READABLE_LINES = 60


@dataclass(frozen=True, eq=False)
class Table:
    key: str
    title: str
    frame: pd.DataFrame
    open: bool
    """Whether it says more than the charts do, and so is shown and printed."""


@dataclass(frozen=True)
class Figure:
    number: int
    chart: Chart
    table: Table | None


@dataclass
class CheckSection:
    number: str
    check: CheckOutcome
    comment: str
    entries: list[Entry]
    figures: list[Figure] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    undrawn: str = ""

    @property
    def loose_tables(self) -> list[Table]:
        """Those that do not sit folded under a chart."""
        return [each for each in self.tables if each.open or all(each is not figure.table for figure in self.figures)]

    @property
    def notes(self) -> list[str]:
        result = self.check.result or Result()
        unsaid = result.rows and not any(f" {result.rows:,} " in f" {note}" for note in result.notes)
        return result.notes + [f"Based on {counted(result.rows, 'row')}."] * bool(unsaid)


@dataclass
class StageSection:
    name: str
    title: str
    question: str
    tone: str
    """A severity, or: clear, described, unsure, untested, crashed."""
    verdict: str
    detail: str
    number: str = ""
    """Empty for a stage with nothing to show."""
    comments: list[str] = field(default_factory=list)
    checks: list[CheckSection] = field(default_factory=list)
    """Those that ran."""
    unrun: list[CheckOutcome] = field(default_factory=list)


def sections_of(record: Record, entries: list[Entry], first_number: int) -> list[StageSection]:
    drawings, comments = record.drawings(), record.review.comments
    numbers, figure_numbers = count(first_number), count(1)
    sections = []
    for name in dict.fromkeys([*STAGES, *record.outcome.stages]):
        question = STAGES[name].question if name in STAGES else ""
        stage = record.outcome.stages.get(name)
        if stage is None:
            section = StageSection(
                name, STAGES[name].title, question, "untested", "Not tested", "It was not asked for."
            )
        else:
            section = StageSection(name, stage.title, question, *_verdict(stage, entries))
            section.unrun = [check for check in stage.checks.values() if check.result is None]
        ran = [check for check in stage.checks.values() if check.result is not None] if stage else []
        # A comment on a check that did not run still shows, with its stage.
        section.comments = [
            text if place == name else f"{place}: {text}"
            for place, text in comments.items()
            if place.partition(".")[0] == name and all(check.name != place for check in ran)
        ]
        section.number = str(next(numbers)) if ran or section.comments else ""
        for position, check in enumerate(ran, start=1):
            mine = [entry for entry in entries if entry.finding.evidence.check == check.name]
            part = CheckSection(f"{section.number}.{position}", check, comments.get(check.name, ""), mine)
            section.checks.append(with_exhibits(part, drawings.get(check.name), figure_numbers))
        sections.append(section)
    return sections


def with_exhibits(section: CheckSection, drawing: Drawing | None, numbers: Iterator[int]) -> CheckSection:
    drawing = drawing or Drawing(problem="this release does not have the check")
    cited = {entry.finding.evidence.table for entry in section.entries}
    tables = {
        name: Table(f"{section.check.name}.{name}", heading(name), frame, _adds(name, frame, drawing, cited))
        for name, frame in (section.check.result or Result()).tables.items()
        if not frame.empty
    }
    section.tables = list(tables.values())
    section.figures = [Figure(next(numbers), chart, tables.get(chart.table)) for chart in drawing.charts]
    if drawing.problem:
        section.undrawn = f"The charts of {section.check.name} could not be drawn ({drawing.problem.rstrip('.')})."
    return section


def tally(entries: list[Entry]) -> str:
    """'2 high, 1 low'."""
    counts = Counter(entry.finding.severity for entry in entries if entry.finding.alleges)
    return ", ".join(f"{times} {severity}" for severity, times in counts.items())


def _adds(name: str, frame: pd.DataFrame, drawing: Drawing, cited: set[str]) -> bool:
    charts = [chart for chart in drawing.charts if chart.table == name]
    if not charts:
        return name in cited or not drawing.charts or len(frame) <= _READABLE_LINES
    if any("layer" not in chart.spec for chart in charts):
        return False
    drawn = sum(len(chart.spec.get("data", {}).get("values", ())) for chart in charts)
    return 2 * drawn <= len(frame) <= _READABLE_LINES


def _verdict(stage: StageOutcome, entries: list[Entry]) -> tuple[str, str, str]:
    mine = [entry for entry in entries if entry.finding.stage == stage.name]
    results = [check.result for check in stage.checks.values() if check.result is not None]
    unsure = sum(bool(result.inconclusive) for result in results)
    observations = sum(not entry.finding.alleges for entry in mine)
    ran = counted(len(stage.checks), "check")
    parts = [f"{ran} ran" if len(results) == len(stage.checks) else f"{len(results)} of {ran} ran"]
    parts += [f"{unsure} could not tell"] * bool(unsure) + [counted(observations, "observation")] * bool(observations)
    detail = " · ".join(parts)
    if stage.status is Status.FAILED:
        return "crashed", ", ".join(filter(None, ["Crashed", tally(mine)])), stage.reason
    if not results:
        return "untested", "Not tested", stage.reason
    if tally(mine):
        return str(mine[0].finding.severity), tally(mine), detail
    if unsure:
        return "unsure", "Too few rows to tell" if unsure == len(results) else "Partly inconclusive", detail
    if stage.name in STAGES and not STAGES[stage.name].false_alarms:
        return "described", "Described, not judged", detail
    return "clear", "No defect found", detail
