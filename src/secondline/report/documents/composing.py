"""Turn the outline into the blocks of a paged document."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, pairwise

from secondline.charts import still
from secondline.core.words import counted
from secondline.report.documents.blocks import (
    POINTS_PER_PIXEL,
    Block,
    Cell,
    Contents,
    Grid,
    Heading,
    Paragraph,
    Picture,
)
from secondline.report.outline import facts
from secondline.report.outline.entries import Entry
from secondline.report.outline.sections import CheckSection, Figure, StageSection
from secondline.report.outline.sheets import Sheet, sheet
from secondline.report.outline.whole import HOW_TO_READ, Outline

_MOST_LINES = 20
_LETTERS_ACROSS = 112
"""How many small letters fit across a page. A wider table continues in another."""


def compose(outline: Outline) -> list[Block]:
    shown = [stage for stage in outline.stages if stage.number]
    last = len(shown) + 2
    opening = [*_title(outline), *_summary(outline)]
    body = [
        *_subject(outline),
        *(block for stage in shown for block in _stage(stage, outline)),
        *_gaps(outline, last + 1),
        *_sign_off(outline, last + 2),
        *_repeating(outline, last + 3),
    ]
    headings = [block for block in (*opening, *body) if isinstance(block, Heading) and block.anchor]
    numbers = count(1)
    return [
        replace(block, number=next(numbers)) if isinstance(block, Grid) and block.caption else block
        for block in (*opening, Contents(headings), *body)
    ]


def _title(outline: Outline) -> Iterator[Block]:
    record = outline.record
    yield Heading(0, f"Validation of {record.name}")
    if record.review.purpose:
        yield Paragraph(record.review.purpose, "lead")
    yield Paragraph(" · ".join(facts.byline(record)), "note")
    figures = [(title, f"{value} ({span})" if span else value) for title, value, span in facts.headline_figures(record)]
    yield _facts([*facts.in_brief(record), *figures])


def _summary(outline: Outline) -> Iterator[Block]:
    yield Heading(1, "1  Summary", "summary")
    yield from (Paragraph(caution, "aside") for caution in outline.cautions)
    yield Paragraph(f"{outline.headline} {outline.coverage}", "lead")
    yield from _comment(outline.record.review.comments.get("summary", ""))
    if outline.allegations:
        yield _findings(outline.allegations, outline, "Findings")
    for theme in outline.themes:
        yield Paragraph(
            ", ".join(entry.label for entry in theme.entries) + ".", "note", f"Related findings. {theme.title}:"
        )
    stages = [
        [
            Cell(stage.title, link=_anchor(stage.number), bold=True),
            Cell(stage.question),
            Cell(stage.verdict, stage.tone),
            Cell(stage.detail),
        ]
        for stage in outline.stages
    ]
    yield Grid(["Stage", "Question", "Result", "Extent"], stages, [17, 35, 21, 27], caption="What was examined")
    if outline.observations:
        yield _findings(outline.observations, outline, "Observations")
    yield Paragraph(HOW_TO_READ, "note")


def _findings(entries: list[Entry], outline: Outline, caption: str) -> Grid:
    numbers = {section.check.name: section.number for section in outline.checks}
    lines = [
        [
            Cell(entry.label),
            Cell(entry.finding.severity.capitalize(), entry.finding.severity),
            Cell("\n".join(filter(None, [entry.gist, entry.standing]))),
            Cell(numbers[entry.finding.evidence.check], link=_anchor(numbers[entry.finding.evidence.check])),
        ]
        for entry in entries
    ]
    return Grid(["No.", "Severity", "What was found", "Section"], lines, [7, 11, 72, 10], caption=caption)


def _subject(outline: Outline) -> Iterator[Block]:
    yield Heading(1, "2  Model and data", "subject", new_page=True)
    yield _facts(facts.in_full(outline.record))
    yield from map(Paragraph, outline.record.outcome.subject.get("notes", ()))


def _stage(stage: StageSection, outline: Outline) -> Iterator[Block]:
    yield Heading(1, f"{stage.number}  {stage.title}", _anchor(stage.number))
    yield Paragraph(f"{stage.question} Result: {stage.verdict.lower()}.".strip(), "lead")
    for text in stage.comments:
        yield from _comment(text)
    for section in stage.checks:
        yield from _check(section, outline)


def _check(section: CheckSection, outline: Outline) -> Iterator[Block]:
    check = section.check
    yield Heading(2, f"{section.number}  {check.title}", _anchor(section.number))
    yield Paragraph(check.about, "opening")
    if check.result and check.result.inconclusive:
        yield Paragraph(check.result.inconclusive, "aside", "Inconclusive.")
    if section.undrawn:
        yield Paragraph(section.undrawn, "aside")
    yield from (_finding(entry, previous, outline) for previous, entry in pairwise([None, *section.entries]) if entry)
    yield from _comment(section.comment)
    yield from map(_picture, section.figures)
    for table in (each for each in section.tables if each.open):
        yield from _table(sheet(table.frame, _MOST_LINES), ": ".join(dict.fromkeys([check.title, table.title])))
    if section.notes:
        yield Paragraph(" ".join(section.notes), "note" if section.figures or section.tables else "body")


def _finding(entry: Entry, previous: Entry | None, outline: Outline) -> Grid:
    finding = entry.finding
    head = [
        Cell(f"{entry.label}  {finding.severity.capitalize()}", finding.severity),
        Cell(entry.sentence, bold=True),
    ]
    details = [*entry.details(previous), ("Related", ", ".join(each.label for each in outline.related_to(entry)))]
    return Grid([], [head, *([Cell(name), Cell(text)] for name, text in details if text)], [15, 85], together=True)


def _picture(figure: Figure) -> Block:
    chart = figure.chart
    try:
        svg = still.svg(chart.spec)
    except ValueError as error:
        return Paragraph(f"It could not be drawn ({str(error).splitlines()[0]})", "aside", f"{chart.title}.")
    width, height = (float(size) * POINTS_PER_PIXEL for size in re.findall(r' (?:width|height)="([\d.]+)"', svg)[:2])
    return Picture(svg, width, height, figure.number, chart.title, chart.note)


def _table(shown: Sheet, caption: str) -> Iterator[Block]:
    """A table that is too wide is set in parts, each with the first column."""
    widths = [_width(name, [line[at] for line in shown.lines]) for at, name in enumerate(shown.headings)]
    parts = [[0]] if widths else []
    for column in range(1, len(widths)):
        if sum(widths[each] for each in parts[-1]) + widths[column] > _LETTERS_ACROSS and len(parts[-1]) > 1:
            parts.append([0])
        parts[-1].append(column)
    for position, part in enumerate(parts):
        yield Grid(
            [shown.headings[at] for at in part],
            [[Cell(line[at]) for at in part] for line in shown.lines],
            [widths[at] for at in part],
            [shown.numeric[at] for at in part],
            caption + " (continued)" * bool(position),
            small=True,
            together=len(shown.lines) <= 8,
        )
    cut = f"The first {len(shown.lines)} of {counted(shown.total, 'line')}." * (len(shown.lines) < shown.total)
    if shown.common or cut:
        yield Paragraph(f"{shown.common} {cut}".strip(), "note")


def _width(heading: str, cells: list[str]) -> float:
    """In letters. A heading breaks between words, and long text wraps."""
    return 3 + max(*map(len, heading.split() or [""]), len(heading) / 3, min(32, max(map(len, cells), default=0)))


def _gaps(outline: Outline, number: int) -> Iterator[Block]:
    yield Heading(1, f"{number}  What was not tested", "limits")
    yield Paragraph(outline.coverage)
    if outline.gaps:
        lines = [[Cell(gap.what), Cell(gap.state), Cell(gap.reason)] for gap in outline.gaps]
        yield Grid(["What", "State", "Why"], lines, [36, 14, 50], caption="What the run does not settle")


def _sign_off(outline: Outline, number: int) -> Iterator[Block]:
    review = outline.record.review
    yield Heading(1, f"{number}  Opinion and sign-off", "opinion", new_page=True)
    for title, text in [("Validator’s opinion", review.opinion), ("Conditions and limits of use", "")]:
        yield Grid([title], [[Cell(text)]], [1], height=130)
    people = [("Validator", review.validator), ("Model owner", review.owner), ("Approver", "")]
    lines = [[Cell(role), Cell(name), Cell(""), Cell("")] for role, name in people]
    yield Grid(["Role", "Name", "Date", "Signature"], lines, [18, 30, 18, 34], height=36, together=True)


def _repeating(outline: Outline, number: int) -> Iterator[Block]:
    record = outline.record
    yield Heading(1, f"{number}  How to repeat this run", "repeat", new_page=True)
    yield _facts(facts.to_repeat(record))
    if record.plan:
        yield from (Heading(2, "Plan"), Paragraph(facts.plan_text(record).rstrip(), "code"))
    if record.kinds:
        yield Heading(2, "Policy")
        yield from _table(sheet(facts.policy_table(record)), "The sizes from which findings are graded")


def _facts(pairs: facts.Facts) -> Grid:
    return Grid([], [[Cell(name, bold=True), Cell(value)] for name, value in pairs], [24, 76])


def _comment(text: str) -> list[Block]:
    return [Paragraph(text, "aside", "Validator’s comment.")] if text else []


def _anchor(number: str) -> str:
    return f"section_{number.replace('.', '_')}" if number else "limits"
