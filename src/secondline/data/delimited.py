"""Read CSV and its relatives."""

import csv
import io
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from secondline.core.errors import BadInput
from secondline.core.words import counted
from secondline.data.content import BLOCK_BYTES, as_utf8
from secondline.data.layout import HEAD_ROWS, Layout, find_layout, is_text, usual_width, without_furniture
from secondline.data.numbers import NO_NUMBER, evident_mark, reads_two_ways
from secondline.data.options import Cells, Format, Wanted

SEPARATORS = "\t;|, "
"""Rarer in text first, which settles a tie."""
_HEAD_BYTES = 2**20
_LARGE_BYTES = 2**28


def read_delimited(path: Path, format: Format, wanted: Wanted) -> Cells:
    source, content = path.name, as_utf8(path, format.encoding, wanted.lines)
    if b"\0" in content[:_HEAD_BYTES]:
        raise BadInput(f"{source} is no table in a known format. If it is UTF-16 text, set `format.encoding`.")
    head = content[:_HEAD_BYTES].decode(errors="ignore")
    lines = list(islice(io.StringIO(head, newline=""), (format.skip_rows or 0) + HEAD_ROWS))
    declared = re.fullmatch(r'"?sep=([ -~\t])"?\s*', lines[0]) if lines else None
    start = format.skip_rows or int(bool(declared))
    separator = format.separator or (declared[1] if declared else _separator(lines[start:], format.quote))
    # Arrow knows neither runs of spaces as one separator, nor a quote that follows a space.
    spaced = separator == " " or bool(re.search(f"(?m){re.escape(separator)} +{re.escape(format.quote)}", head))
    rows, ends = _rows(lines[start:], separator, format.quote, spaced)
    layout = find_layout(rows, format, wanted, source)
    skipped = start + [0, *ends][layout.first_row]
    body = memoryview(content)[len("".join(lines[:skipped]).encode()) :]
    if spaced:
        body = memoryview(_respaced(body, separator, format.quote))
    sample = rows[layout.first_row :][: max(5, 3000 // len(layout.names))]
    decimal = format.decimal or evident_mark(cell for row in sample for cell in row)
    text = wanted.as_text(layout.names, format)
    if decimal is None:
        text |= {name for row in sample for name, cell in zip(layout.names, row, strict=False) if reads_two_ways(cell)}
    parse = {"delimiter": separator, "quote_char": format.quote, "newlines_in_values": format.quote.encode() in content}
    convert: dict[str, Any] = {
        "decimal_point": decimal or ".",
        "null_values": [*NO_NUMBER, *format.na_values],
        "true_values": ["True", "TRUE", "true"],
        "false_values": ["False", "FALSE", "false"],
        "column_types": {name: pa.string() for name in layout.names if name in text},
        "check_utf8": False,
    }
    if wanted.lines:
        # The last row may be cut short, and all were found whole when the file was first read.
        start_only = _read(body, layout, parse, convert, lambda row: "skip")
        return Cells(without_furniture(start_only, wanted, source)[0], [], decimal)
    table, remarks = _parse(body, layout, parse, convert, skipped, source)
    floats = {name: pa.string() for name in layout.names if pa.types.is_floating(table[name].type)}
    if decimal is None and separator != "," and floats:
        # Their points came too late to be seen above, and may separate thousands.
        convert["column_types"] |= floats
        table, remarks = _parse(body, layout, parse, convert, skipped, source)
    table, notes = without_furniture(table, wanted, source)
    return Cells(table, [*layout.notes, *remarks, *notes], decimal, None if separator == ";" else ".")


def _rows(lines: list[str], separator: str, quote: str, spaced: bool) -> tuple[list[list[str]], list[int]]:
    """The cells of each row, and how many lines there are up to its end."""
    stripped = (line.strip(" \r\n") + "\n" for line in lines) if separator == " " else lines
    reader = csv.reader(stripped, delimiter=separator, quotechar=quote, skipinitialspace=spaced)
    rows, ends = [], []
    try:
        for row in reader:
            rows.append(row)
            ends.append(reader.line_num)
    except csv.Error:
        pass  # A cell too long for this reader: the rows above it must do.
    return rows, ends


def _separator(lines: list[str], quote: str) -> str:
    """The one that cuts the most rows into the same number of cells."""

    def regularity(separator: str) -> float:
        rows = [row for row in _rows(lines, separator, quote, spaced=True)[0] if row]
        width = usual_width(rows)
        share = sum(len(row) == width for row in rows) / max(len(rows), 1)
        return 0.0 if width < 2 else share * (0.4 if separator == " " else 1.0)

    scores = {separator: regularity(separator) for separator in SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] > 0.3 else max(",;\t|", key="".join(lines).count)


def _respaced(body: memoryview, separator: str, quote: str) -> bytes:
    lines = (line.lstrip(" ") for line in io.StringIO(bytes(body).decode(), newline=""))
    if separator == " ":
        lines = (line.rstrip(" \r\n") + "\n" for line in lines)
    rewritten = io.StringIO()
    rows = csv.reader(lines, delimiter=separator, quotechar=quote, skipinitialspace=True)
    csv.writer(rewritten, delimiter=separator, quotechar=quote).writerows(rows)
    return rewritten.getvalue().encode()


def _parse(
    body: memoryview, layout: Layout, parse: dict[str, Any], convert: dict[str, Any], skipped: int, source: str
) -> tuple[pa.Table, list[str]]:
    if not bytes(body[:_HEAD_BYTES]).strip():
        raise BadInput(f"{source} has no rows.")
    ending = bytes(body[-2000:]).decode(errors="ignore").rstrip()
    closing = [line.strip() for line in ending.splitlines()[-5:]]
    while any(parse["delimiter"] in line for line in closing):
        closing.pop(0)
    remarks, misfits = set(), []

    def on_misfit(row: Any) -> str:
        text = row.text.strip()
        if not text.strip(parse["delimiter"] + " \t\x1a"):
            return "skip"
        # Such as '(200 rows affected)'. A row that was cut short must not pass as one.
        if text in closing and re.search(r"[^\W\d] | [^\W\d]", text):
            remarks.add(text)
            return "skip"
        misfits.append(row)
        return "error"

    try:
        table = _read(body, layout, parse, convert, on_misfit)
    except pa.ArrowInvalid:
        if not misfits:
            raise
        raise BadInput(_misfit_message(bytes(body), misfits, skipped, source)) from None
    if parse["newlines_in_values"]:
        _require_closed_quotes(table, parse["delimiter"], source)
    return table, [f"{source}: skipped closing remarks (×{len(remarks)})."] if remarks else []


def _read(
    body: memoryview, layout: Layout, parse: dict[str, Any], convert: dict[str, Any], on_misfit: Callable[[Any], str]
) -> pa.Table:
    def read(rows: memoryview, handler: Callable[[Any], str], **options: Any) -> pa.Table:
        return arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(rows)),
            arrow_csv.ReadOptions(column_names=layout.names, block_size=BLOCK_BYTES),
            arrow_csv.ParseOptions(invalid_row_handler=handler, **parse),
            arrow_csv.ConvertOptions(**convert | options),
        )

    if len(body) > _LARGE_BYTES:
        # While any type is open, Arrow keeps a second copy of the text. The first rows' types nearly always hold.
        with suppress(pa.ArrowInvalid):
            start = bytes(body[: 4 * BLOCK_BYTES]).rpartition(b"\n")[0]
            return read(body, on_misfit, column_types=read(memoryview(start), lambda row: "skip").schema)
    return read(body, on_misfit)


def _misfit_message(body: bytes, misfits: list[Any], skipped: int, source: str) -> str:
    """Without the row's text, which may hold an identifier."""
    places = {}
    for row in misfits:
        found = re.search(b"(?:^|(?<=[\r\n]))" + re.escape(row.text.encode()[:4000]) + b"(?![^\r\n])", body)
        places[found.start() if found else body.find(row.text.encode())] = row
    start = min(places)
    line = skipped + 1 + max(body.count(b"\n", 0, start), body.count(b"\r", 0, start))
    return (
        f"Line {line:,} of {source} has {counted(places[start].actual_columns, 'cell')}, and the table has "
        f"{places[start].expected_columns:,} columns. Mend the line, or set `format.separator` or `format.quote`."
    )


def _require_closed_quotes(table: pa.Table, separator: str, source: str) -> None:
    """A stray quote swallows the rows that follow it into one cell, and the table still looks whole."""
    cut = re.escape(separator)
    whole_row = rf"[\r\n](?:[^\r\n{cut}]*{cut}){{{min(table.num_columns - 1, 500)}}}"
    for name in table.column_names:
        if is_text(table[name]) and pc.any(pc.match_substring(table[name], "\n")).as_py():
            row = pc.index(pc.match_substring_regex(table[name], whole_row), True).as_py()
            if row >= 0:
                raise BadInput(
                    f"A quote in row {row + 1:,} of {source} ('{name}') is not closed, and hides later rows."
                )
