"""Give each text column of a table its type: numbers, dates, truth values or labels."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from secondline.core.arrays import Mask
from secondline.core.words import counted, listed
from secondline.data.dates import Dates, looks_like_date
from secondline.data.identifiers import named_as_identifier
from secondline.data.layout import is_text
from secondline.data.numbers import NO_NUMBER, Numerals, marks_that_fit
from secondline.data.options import Cells, Format, Table, Wanted

MOSTLY = 0.9
"""With this share of numbers or dates in a column, the other cells are mistakes rather than labels."""
FEW_CODES = 12
"""Up to this many distinct numbers beside a repeated text such as '5+' are labels too."""
_PADDING = " \t\r\n\u00a0\u202f\ufeff'"


class _Doubt(Exception):
    """A column cannot be typed without guessing."""


def type_cells(cells: Cells, format: Format, wanted: Wanted, source: str, *, parse_numbers: bool = True) -> Table:
    """Without `parse_numbers`, as for formats that have types of their own, digits stored as text stay text."""
    result, verbatim = Table(pd.DataFrame(), list(cells.notes)), wanted.as_text(cells.table.column_names, format)
    table = cells.table
    texts = {
        name: _TextColumn(name, table[name], format, source, parse_numbers or name in wanted.numbers)
        for name in table.column_names
        if is_text(table[name]) and name not in verbatim
    }
    numerals = [text.numerals for text in texts.values() if text.numerals]
    decimal = cells.decimal or _only(set().union(*(each.needed_marks for each in numerals)))
    if decimal is None and any(_has_fractions(column) for column in table.columns):
        decimal = "."
    orders = set().union(*(text.dates.evident_orders for text in texts.values() if text.dates))
    columns = {}
    for name in table.column_names:
        typed = None
        if name in texts:
            try:
                typed = texts[name].typed(decimal or cells.usual_decimal, _only(orders), name in wanted.numbers, result)
            except _Doubt as doubt:
                result.doubts[name] = str(doubt)
        columns[name] = _plain(table[name], format, name in verbatim) if typed is None else typed
        if parse_numbers and pa.types.is_temporal(table[name].type):
            result.converted.append(name)
    result.frame = pd.DataFrame(columns, copy=False)
    return result


def _only(options: set[Any]) -> Any:
    return next(iter(options)) if len(options) == 1 else None


def _has_fractions(column: pa.ChunkedArray) -> bool:
    return bool(pa.types.is_floating(column.type) and pc.any(pc.not_equal(column, pc.floor(column))).as_py())


def _plain(column: pa.ChunkedArray, format: Format, verbatim: bool) -> pd.Series:
    """A column as it is, in the type that pandas would give it."""
    if is_text(column):
        empty = pc.is_in(pc.utf8_trim_whitespace(column), pa.array(["", *format.na_values], column.type))
        return (pc.if_else(empty, None, column) if pc.any(empty).as_py() else column).to_pandas().astype("str")
    if pa.types.is_null(column.type):
        return pd.Series(np.full(len(column), np.nan))
    if pa.types.is_time(column.type) or (verbatim and pa.types.is_integer(column.type)):
        return column.cast(pa.string()).to_pandas()
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("us"))
    series = (column.cast(pa.float64()) if pa.types.is_decimal(column.type) else column).to_pandas()
    codes = [float(code) for code in format.na_values if code.lstrip("-").replace(".", "", 1).isdecimal()]
    return series.mask(series.isin(codes)) if codes and series.dtype.kind in "if" else series


class _TextColumn:
    """Works on the distinct texts, which are usually few."""

    def __init__(self, name: str, column: pa.ChunkedArray, format: Format, source: str, parse_numbers: bool) -> None:
        self.name, self.column, self.format, self.source = name, column, format, source
        self.no_value = pa.array([*NO_NUMBER, *format.na_values], pa.large_string())
        spread = column.take(np.arange(0, len(column), max(1, len(column) // 60))).cast(pa.large_string())
        glance = self._values_among(spread) or self._values_among(self.texts)
        self.numerals = Numerals.of(self.texts) if parse_numbers and _half(map(marks_that_fit, glance)) else None
        self.dates = Dates(self.texts) if not self.numerals and _half(map(looks_like_date, glance)) else None
        self.truths = parse_numbers and {cell.lower() for cell in glance} <= {"true", "false"}

    def _values_among(self, texts: Any) -> list[str]:
        texts = pc.utf8_trim(texts, _PADDING).drop_null()
        return texts.filter(pc.invert(pc.is_in(texts, self.no_value)))[:100].to_pylist()

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        return self.column.cast(pa.large_string()).fill_null("").combine_chunks().dictionary_encode()

    @cached_property
    def texts(self) -> pa.Array:
        return pc.utf8_trim(self._encoded.dictionary, _PADDING)

    @cached_property
    def codes(self) -> np.ndarray:
        return self._encoded.indices.to_numpy()

    @cached_property
    def present(self) -> Mask:
        return ~pc.is_in(self.texts, self.no_value).to_numpy(zero_copy_only=False)

    def typed(self, decimal: str | None, day_first: bool | None, as_numbers: bool, result: Table) -> pd.Series | None:
        """None for labels."""
        if self.truths and (truths := self._truths()) is not None:
            return truths
        if self.numerals or (as_numbers and not self.dates):
            return self._numbers(self.numerals or Numerals.of(self.texts), decimal, as_numbers, result)
        return self._dates(self.dates, day_first, result) if self.dates else None

    def _truths(self) -> pd.Series | None:
        words = np.array(pc.utf8_lower(self.texts).to_pylist(), dtype=object)
        if not set(words[self.present]) <= {"true", "false"}:
            return None
        if not self.present.any():
            return pd.Series(np.full(len(self.codes), np.nan))
        return pd.Series(words[self.codes] == "true").where(self.present[self.codes])

    def _numbers(self, numerals: Numerals, decimal: str | None, forced: bool, result: Table) -> pd.Series | None:
        numeric = numerals.numeric & self.present
        if not forced and (self.present & ~numeric).any():
            scale = numeric.sum() <= FEW_CODES and (self.present & ~numeric)[self.codes].sum() > 1
            if scale or named_as_identifier(self.name) or not self._mostly(numeric):
                return None
            self._refuse_strays(numeric, "number")
        mark = self._decimal_mark(numerals, decimal)
        if not forced:
            self._refuse_strays(numerals.fits[mark], f"number with the decimal mark '{mark}'")
        if len(numerals.currencies) > 1:
            raise _Doubt(f"{self._where} mixes currencies: {listed(sorted(numerals.currencies))}.")
        percent = numerals.percent & numeric
        values = np.where(self.present, numerals.values(mark, self.format.percent != "points"), np.nan)
        if percent.any() and self.format.percent is None:
            if np.nan_to_num(values[~percent]).any():
                raise _Doubt(f"{self._where} mixes percentages and plain numbers: set `format.percent`.")
            result.percentages.append(self.name)
            result.notes.append(f"{self._where} holds percentages, read as fractions (`format.percent`).")
        result.converted.append(self.name)
        if (strays := self.present & np.isnan(values)).any():
            return pd.Series(np.where(strays, np.array(self.texts.to_pylist(), dtype=object), values)[self.codes])
        whole = numerals.whole(mark) and (np.abs(values) < 2**53).all()
        return pd.Series((values.astype(np.int64) if whole else values)[self.codes])

    def _decimal_mark(self, numerals: Numerals, decimal: str | None) -> str:
        if self.format.decimal:
            return self.format.decimal
        if numerals.needed_marks:
            return max(".,", key=lambda mark: numerals.fits[mark].sum())
        if decimal is None and (two_ways := np.flatnonzero(numerals.two_ways)).size:
            raise _Doubt(
                f"{self._where} holds {self._example(two_ways)}, which may have thousands or decimals: "
                "set `format.decimal` to '.' or ','."
            )
        return decimal or "."

    def _dates(self, dates: Dates, day_first: bool | None, result: Table) -> pd.Series | None:
        if self.format.day_first is not None:
            day_first = self.format.day_first
        elif len(dates.evident_orders) == 2:
            raise _Doubt(f"{self._where} has the day first in some dates and the month first in others.")
        elif dates.evident_orders:
            day_first = _only(dates.evident_orders)
        elif day_first is None and dates.two_ways:
            raise _Doubt(
                f"{self._where} holds {self._example(dates.two_ways)}, which may have the day or the month first: "
                "set `format.day_first` to true or false."
            )
        values = dates.values(bool(day_first))
        if not self._mostly(values.notna().to_numpy()):
            return None
        self._refuse_strays(values.notna().to_numpy(), "date")
        result.converted.append(self.name)
        return pd.Series(values.to_numpy()[self.codes])

    def _mostly(self, valid: Mask) -> bool:
        return bool(valid[self.codes].sum() >= MOSTLY * self.present[self.codes].sum())

    def _refuse_strays(self, valid: Mask, what: str) -> None:
        if (strays := self.present & ~valid).any():
            raise _Doubt(
                f"{self._where} is no {what} in {counted(int(strays[self.codes].sum()), 'row')}, such as "
                f"{self._example(np.flatnonzero(strays))}. Mend the cells, list that text in `format.na_values`, "
                "or list the column in `format.as_text`."
            )

    @property
    def _where(self) -> str:
        return f"{self.source}: the column '{self.name}'"

    def _example(self, positions: Sequence[int] | np.ndarray) -> str:
        first = min(positions)
        return f"'{self.texts[first].as_py()[:40]}' (row {int(np.argmax(self.codes == first)) + 1:,} of the data)"


def _half(flags: Any) -> bool:
    found = [bool(flag) for flag in flags]
    return bool(found) and 2 * sum(found) >= len(found)
