"""Read a sheet of an Excel or OpenDocument workbook."""

import zipfile
from datetime import date, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetTypeEnum

from secondline.core.errors import BadInput
from secondline.core.labels import name_key
from secondline.core.words import listed
from secondline.data.layout import HEAD_ROWS, find_layout, without_furniture
from secondline.data.limits import require_size
from secondline.data.numbers import evident_mark
from secondline.data.options import Cells, Format, Wanted


def read_workbook(path: Path, format: Format, wanted: Wanted) -> Cells:
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            require_size(sum(member.file_size for member in archive.infolist()), path.name)
    with CalamineWorkbook.from_path(path) as book:
        sheet = book.get_sheet_by_name(_sheet_name(book, format, wanted, path.name), load_merged_cells=False)
        rows = sheet.to_python(skip_empty_area=format.skip_rows is None)[format.skip_rows or 0 :]
    layout = find_layout([[_spelled(cell) for cell in row] for row in rows[:HEAD_ROWS]], format, wanted, path.name)
    body = rows[layout.first_row :]
    if not body:
        raise BadInput(f"{path.name} has no rows.")
    typed_as_text = (cell for row in body[:HEAD_ROWS] for cell in row if isinstance(cell, str))
    decimal = format.decimal or evident_mark(typed_as_text) or "."
    text = wanted.as_text(layout.names, format)
    columns = {
        name: _column(cells, name in text, decimal)
        for name, cells in zip(layout.names, zip(*body, strict=True), strict=True)
    }
    table, notes = without_furniture(pa.table(columns), wanted, path.name)
    return Cells(table, [*layout.notes, *notes], decimal)


def _sheet_name(book: CalamineWorkbook, format: Format, wanted: Wanted, source: str) -> str:
    names = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if format.sheet is not None:
        if format.sheet not in names:
            raise BadInput(f"{source} has no sheet '{format.sheet}', only {listed(names)}.")
        return format.sheet
    if len(names) > 1:
        keys = {name_key(name) for name in wanted.names}
        heads = {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=30) for name in names}
        fit = {name: max(len(keys & set(map(name_key, row))) for row in rows) for name, rows in heads.items() if rows}
        names = [name for name in fit if fit[name] == max(fit.values())] or names[:1]
    if len(names) != 1:
        raise BadInput(f"{source} has tables on the sheets {listed(names)}: choose one with `format.sheet`.")
    return names[0]


def _column(cells: tuple[Any, ...], as_text: bool, decimal: str) -> pa.Array:
    """Typed where all cells are of one type, and otherwise text, which is read as a CSV's would be."""
    values = [None if cell == "" else cell for cell in cells]
    types = set(map(type, values)) - {type(None)}
    if as_text or not (types <= {int, float} or types <= {date, datetime} or types == {bool}):
        return pa.array([_spelled(cell, "." if as_text else decimal) for cell in cells], pa.string())
    if types & {date, datetime}:
        return pa.array([value and datetime.fromisoformat(value.isoformat()) for value in values], pa.timestamp("us"))
    if types <= {int, float} and all(value is None or _is_whole(value) for value in values):
        return pa.array([None if value is None else int(value) for value in values], pa.int64())
    return pa.array(values)


def _is_whole(value: float) -> bool:
    return abs(value) < 2**53 and value == int(value)


def _spelled(cell: Any, decimal: str = ".") -> str:
    if isinstance(cell, float):
        return str(int(cell)) if _is_whole(cell) else repr(cell).replace(".", decimal)
    return str(cell)
