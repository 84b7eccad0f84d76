"""Find the table in a grid of cells: below its title, under its header, and above its total."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from secondline.core.errors import BadInput
from secondline.core.labels import name_key, trimmed
from secondline.core.words import counted
from secondline.data.dates import looks_like_date
from secondline.data.limits import require_width
from secondline.data.numbers import NO_NUMBER, Numerals, marks_that_fit
from secondline.data.options import Format, Wanted

HEAD_ROWS = 120
"""The layout is worked out from this many rows."""
UNNAMED = "Unnamed: "
"""As pandas names a column without a heading, since a model may have been fitted on one."""
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum)\W*", re.IGNORECASE)
_ALSO_NAMES = ("total", "sum")
_FOOTER_ROWS = 10
Grid = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Layout:
    names: list[str]
    first_row: int
    """Where the data starts in the grid."""
    notes: list[str]


def usual_width(rows: Grid) -> int:
    widths = Counter(len(row) for row in rows if _filled(row))
    return max(widths, key=lambda width: (widths[width] * min(width, 3), width), default=0)


def find_layout(rows: Grid, format: Format, wanted: Wanted, source: str) -> Layout:
    """`rows` are the first of the grid, after any that `skip_rows` leaves out."""
    width = usual_width(rows)
    if not width:
        raise BadInput(f"{source} has no rows.")
    require_width(width, source)
    fullest = max(_filled(row[:width]) for row in rows)
    candidates = [n for n, row in enumerate(rows) if _filled(row)]
    headless = format.header is False or bool(format.columns and not format.header)
    if format.skip_rows is None:
        is_title = (lambda row: _is_lone_text(row, width)) if headless else (lambda row: _filled(row) <= fullest / 2)
        candidates = [n for n in candidates if not is_title(rows[n])] or candidates
    top = candidates[0]
    if headless:
        names = list(format.columns or (f"column_{n + 1}" for n in range(width)))
        header, first_row = top, top + (_names_in(rows[top], names) > len(names) / 2)
    else:
        header, first_row = _find_header(rows, candidates, format, wanted, source)
        names = list(format.columns or _headings(rows[header], rows[first_row:], width))
    if len(names) == width - 1 and not any(_filled(row[width - 1 :]) for row in rows):
        names.append(f"{UNNAMED}{width - 1}")
    if format.columns and len(names) != width:
        raise BadInput(f"`columns` has {counted(len(names), 'name')}, but {source} has {counted(width, 'column')}.")
    skipped = sum(bool(_filled(row)) for row in rows[:first_row]) - (first_row > header)
    notes = [f"{source}: skipped {counted(skipped, 'line')} of titles or further headings."] if skipped else []
    return Layout(settled_names(names, wanted, source), first_row, notes)


def settled_names(names: Sequence[object], wanted: Wanted, source: str) -> list[str]:
    """Trimmed, spelled as they are wanted, and each used once."""
    settled = [str(name) if name in wanted.names else trimmed(name) for name in names]
    spellings = {name_key(name): name for name in reversed(wanted.names) if name not in settled}
    uses = Counter(map(name_key, settled))
    settled = [spellings.get(key, name) if uses[key := name_key(name)] == 1 else name for name in settled]
    for name, count in Counter(settled).items():
        if count > 1:
            raise BadInput(f"{source} has {count} columns called '{name}': rename them, or set `format.columns`.")
    return settled


def _find_header(rows: Grid, candidates: list[int], format: Format, wanted: Wanted, source: str) -> tuple[int, int]:
    """The row of names, and the first row of data."""
    body = [rows[n] for n in candidates[1:][-40:]]
    measured = [j for j in range(min(len(rows[candidates[-1]]), 200)) if _mostly_values(body, j)]
    matches = {n: _names_in(rows[n], wanted.names) for n in candidates[:30]}
    matches = {n: 0 if count and _are_labels(rows[n], rows, wanted.names) else count for n, count in matches.items()}
    named = max(matches, key=matches.__getitem__) if any(matches.values()) and format.skip_rows is None else None
    top = candidates[0] if named is None else named
    if not (named is not None or format.header or not measured or any(_is_words(rows[top], j) for j in measured)):
        raise BadInput(
            f"{source} seems to have no header: its first row looks like data. Name the columns in "
            "`format.columns`, or set `format.header` to true or false."
        )
    last = top
    while last + 2 < len(rows) and _is_heading(rows[last + 1], rows[last + 2 :], measured):
        last += 1
    # Of several rows of headings that name nothing wanted, the lowest is nearest to the data.
    return (last if named is None and format.skip_rows is None else top), last + 1


def _is_heading(row: Sequence[str], below: Grid, measured: list[int]) -> bool:
    """Words or nothing wherever values are due, as in a row of units, and nothing that the rows below repeat."""
    if len(measured) < 2 or not any(_is_words(row, j) for j in measured) or any(_is_value(row, j) for j in measured):
        return False
    return not any(cell and cell == other for each in below for cell, other in zip(row, each, strict=False))


def _are_labels(row: Sequence[str], rows: Grid, names: Sequence[str]) -> bool:
    """Whether the cells that spell wanted names recur in other rows, as a label 'bad' does."""
    keys = {name_key(name) for name in names}
    others = [each for each in rows if each[1:] != row[1:]]
    places = (j for j, cell in enumerate(row) if name_key(cell) in keys)
    return all(any(each[j : j + 1] == row[j : j + 1] for each in others) for j in places)


def _is_lone_text(row: Sequence[str], width: int) -> bool:
    """A title above a table without a header, where a row with many gaps must not pass for one."""
    return len(row) < width or (_filled(row) == 1 and width > 2 and _is_words(row, 0))


def _headings(header: Sequence[str], body: Grid, width: int) -> list[str]:
    cells = list(header)
    while len(cells) > width and not cells[-1].strip():
        cells.pop()
    if len(cells) == width - 1 and any(_filled(row[width - 1 :]) for row in body):
        cells.insert(0, "")  # R writes no heading above its row names.
    return [cell if trimmed(cell) else f"{UNNAMED}{j}" for j, cell in enumerate(cells)]


def _names_in(row: Sequence[str], names: Sequence[str]) -> int:
    return len({name_key(cell) for cell in row} & {name_key(name) for name in names})


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_value(row: Sequence[str], j: int) -> bool:
    return j < len(row) and bool(marks_that_fit(row[j]) or looks_like_date(row[j].strip()))


def _is_words(row: Sequence[str], j: int) -> bool:
    return j < len(row) and row[j].strip() not in NO_NUMBER and not _is_value(row, j)


def _mostly_values(rows: Grid, j: int) -> bool:
    return sum(_is_value(row, j) for row in rows) > 2 * sum(_is_words(row, j) for row in rows)


def without_furniture(table: pa.Table, wanted: Wanted, source: str) -> tuple[pa.Table, list[str]]:
    """Less empty unnamed columns, empty rows, repeats of the header, and a total or remark at the foot."""
    table = table.drop_columns(
        [name for name in table.column_names if name.startswith(UNNAMED) and _blank(table[name]).all()]
    )
    empty = np.ones(table.num_rows, dtype=bool)
    for column in sorted(table.columns, key=lambda column: (is_text(column), column.null_count)):
        empty &= _blank(column)
        if not empty.any():
            break
    footer = _footer(table, empty, keep_whole_rows=wanted.empty_rows)
    if wanted.empty_rows:
        empty = np.logical_and.accumulate((empty | footer)[::-1])[::-1] & ~footer
    dropped = {"empty row": empty, "repeated header": _repeated_headers(table), "closing total or remark": footer}
    notes = [f"{source}: skipped {what} (×{rows.sum():,})." for what, rows in dropped.items() if rows.any()]
    return (table.filter(~np.logical_or.reduce(list(dropped.values()))) if notes else table), notes


def is_text(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def _blank(column: pa.ChunkedArray) -> np.ndarray:
    flags = pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True) if is_text(column) else column.is_null()
    return flags.to_numpy()


def _repeated_headers(table: pa.Table) -> np.ndarray:
    repeated = np.full(table.num_rows, all(map(is_text, table.columns)))
    for name in table.column_names:
        if repeated.any() and not name.startswith(UNNAMED):
            cells = pc.utf8_lower(pc.utf8_trim(table[name], " \ufeff"))
            repeated &= pc.equal(cells, name.strip().lower()).fill_null(False).to_numpy()
    return repeated


def _footer(table: pa.Table, empty: np.ndarray, keep_whole_rows: bool) -> np.ndarray:
    """Closing rows that start with a word found nowhere above: a total, or a remark alone in its row."""
    footer = np.zeros(table.num_rows, dtype=bool)
    for position in np.flatnonzero(~empty)[:-_FOOTER_ROWS:-1]:
        cells = [(column, column[position].as_py()) for column in table.columns]
        cells = [(column, cell) for column, cell in cells if cell is not None and str(cell).strip()]
        column, first = cells[0]
        if not isinstance(first, str) or pc.sum(pc.equal(column, first)).as_py() > 1:
            break
        remark = len(cells) == 1 and table.num_columns > 2 and " " in first.strip() and not marks_that_fit(first)
        if not (remark or _TOTAL.fullmatch(first.strip())):
            break
        if first.strip().lower() in _ALSO_NAMES:
            earlier = column[:position].cast(pa.string())
            records = pc.invert(pc.match_substring_regex(earlier, rf"(?i)^\s*{_TOTAL.pattern}$").fill_null(False))
            above = [(each[:position].filter(records), cell) for each, cell in cells[1:]]
            if _is_like_those_above(above, keep_whole_rows and len(cells) == table.num_columns):
                break
        footer[position] = True
    return footer


def _is_like_those_above(cells: list[tuple[pa.ChunkedArray, Any]], whole: bool) -> bool:
    """Such as the row of a firm called Total: it is whole or has a label from above, and no number is their sum."""
    labelled = any(
        isinstance(cell, str) and _is_words([cell], 0) and pc.index(above, cell).as_py() >= 0 for above, cell in cells
    )
    return (whole or labelled) and not any(_is_sum(cell, above) for above, cell in cells)


def _is_sum(cell: Any, above: pa.ChunkedArray) -> bool:
    if type(cell) in (int, float):
        readings = [np.append(above.to_numpy(), cell).astype(float)]
    elif isinstance(cell, str) and (marks := marks_that_fit(cell)):
        texts = pc.utf8_trim_whitespace(pa.concat_arrays([*above.chunks, pa.array([cell], above.type)]).drop_null())
        readings = [Numerals.of(texts).values(mark, percent_as_fraction=False) for mark in marks]
    else:
        return False
    sums = ((each[-1], np.nansum(each[:-1]), np.nanmax(np.abs(each[:-1]), initial=0)) for each in readings)
    return any(math.isclose(last, total, rel_tol=0.01) and abs(last) > largest for last, total, largest in sums)
