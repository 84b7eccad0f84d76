"""Every table in one Excel workbook. Each cell is written by its type, so that no label becomes a formula."""

import math
import re
from io import BytesIO
from typing import Any

import pandas as pd

from secondline.core.errors import import_extra
from secondline.report.outline import facts
from secondline.report.outline.sheets import heading
from secondline.report.outline.whole import Outline
from secondline.report.stored.values import plain

_NAME_LENGTH = 31
_FIRST_LINE = 3


def render_workbook(outline: Outline) -> bytes:
    record, file = outline.record, BytesIO()
    about = pd.DataFrame([*facts.in_full(record), *facts.to_repeat(record)], columns=["fact", "value"])
    metrics = pd.DataFrame([{"metric": key, **vars(each)} for key, each in record.outcome.estimates.items()])
    sheets = [
        ("Findings", "Findings and observations", outline.headline, _findings(outline)),
        ("Not tested", "What was not tested", outline.coverage, pd.DataFrame(map(vars, outline.gaps))),
        ("Run", "The model, the data and the run", " · ".join(facts.byline(record)), about),
        ("Metrics", "All metrics, with 95% intervals", "The keys are those of results.json and MLflow.", metrics),
    ]
    sheets += [
        (f"{each.number} {table.title}", f"{each.check.title}: {table.title}", " ".join(each.notes), table.frame)
        for each in outline.checks
        for table in each.tables
    ]
    with import_extra("xlsxwriter", "documents").Workbook(file, {"in_memory": True, "remove_timezone": True}) as book:
        writer = _Writer(book)
        contents = writer.sheet("Contents", f"Validation of {record.name}", " ".join(outline.cautions))
        contents.write_row(_FIRST_LINE, 0, ["Sheet", "Holds", "Lines"], writer.head)
        contents.set_column(0, 0, 34)
        contents.set_column(1, 1, 70)
        for line, (name, title, note, table) in enumerate(sheets, start=_FIRST_LINE + 1):
            sheet = writer.sheet(name, title, note)
            writer.table(sheet, table)
            contents.write_url(line, 0, f"internal:'{sheet.name}'!A1", string=sheet.name)
            contents.write_string(line, 1, title)
            contents.write_number(line, 2, len(table))
    return file.getvalue()


def _findings(outline: Outline) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "number": entry.label,
            "severity": str(finding.severity),
            "kind": finding.kind,
            "features": ", ".join(finding.features),
            "finding": finding.sentence,
            "measure": finding.evidence.measure,
            **finding.evidence.size.cells("size"),
            "p_value": finding.evidence.p_value,
            "where": entry.place,
            "what_to_try": finding.advice,
            "standing": entry.standing,
            "related": ", ".join(each.label for each in outline.related_to(entry)),
        }
        for entry in outline.entries
        for finding in [entry.finding]
    )


class _Writer:
    def __init__(self, book: Any) -> None:
        self.book = book
        self.title = book.add_format({"bold": True, "font_size": 13})
        self.note = book.add_format({"font_color": "#566170"})
        self.head = book.add_format({"bold": True, "bg_color": "#eef1f4", "bottom": 1})
        self.prose = book.add_format({"text_wrap": True, "valign": "top"})
        self.top = book.add_format({"valign": "top"})
        self.day = book.add_format({"num_format": "yyyy-mm-dd", "valign": "top"})

    def sheet(self, name: str, title: str, note: str) -> Any:
        name = re.sub(r"[\[\]:*?/\\'\x00-\x1f]", " ", name)[:_NAME_LENGTH].strip()
        if name.lower() in (each.name.lower() for each in self.book.worksheets()):
            name = f"{name[: _NAME_LENGTH - 5]} {len(self.book.worksheets())}"
        sheet = self.book.add_worksheet(name)
        sheet.write_string(0, 0, title, self.title)
        sheet.write_string(1, 0, note, self.note)
        sheet.freeze_panes(_FIRST_LINE + 1, 0)
        return sheet

    def table(self, sheet: Any, table: pd.DataFrame) -> None:
        for column, (name, values) in enumerate(table.items()):
            cells = values.tolist()
            longest = max((len(cell) for cell in cells if isinstance(cell, str)), default=0)
            sheet.set_column(column, column, min(70, max(12, longest + 2, len(name) + 4)))
            sheet.write_string(_FIRST_LINE, column, heading(name), self.head)
            for line, cell in enumerate(cells, start=_FIRST_LINE + 1):
                self._cell(sheet, line, column, cell)
        if len(table):
            sheet.autofilter(_FIRST_LINE, 0, _FIRST_LINE + len(table), table.shape[1] - 1)

    def _cell(self, sheet: Any, line: int, column: int, cell: Any) -> None:
        if isinstance(cell, pd.Timestamp):
            sheet.write_datetime(line, column, cell.to_pydatetime(warn=False), self.day)
        elif isinstance(value := plain(cell), bool):
            sheet.write_boolean(line, column, value, self.top)
        elif isinstance(value, int | float) and math.isfinite(value):
            sheet.write_number(line, column, value, self.top)
        elif value not in (None, ""):
            sheet.write_string(line, column, str(value), self.prose)
