"""What a reader is told about a table, and what it gives back."""

import codecs
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd
import pyarrow as pa
from pydantic import Field, field_validator

from secondline.core.labels import name_key
from secondline.core.lists import Names
from secondline.core.settings import Settings


class Format(Settings):
    """How a table is written. Each setting is worked out from the file unless it is given."""

    separator: str | None = Field(default=None, min_length=1)
    """The character between cells. Write `tab` or `space` for those."""
    quote: str = Field(default='"', min_length=1, max_length=1)
    """The character around cells that hold the separator."""
    encoding: str | None = None
    """Needed for text that is not UTF-8 and has no byte-order mark, such as `cp1252`."""
    header: bool | None = None
    """False if the first row is data. The columns are then `column_1`, `column_2` and so on."""
    columns: Names | None = None
    """The names of the columns of a file without a header. With `header: true` they replace the file's own."""
    skip_rows: int | None = Field(default=None, ge=0)
    """The number of lines above the table."""
    sheet: str | None = None
    """The sheet of a workbook."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark. The other of the two separates thousands."""
    percent: Literal["fraction", "points"] | None = None
    """Whether 12% is 0.12, which is the default, or 12."""
    day_first: bool | None = None
    """Whether 01/02/2024 is the first of February."""
    na_values: Names = ()
    """Further texts that stand for an empty cell, in every column."""
    as_text: Names = ()
    """Columns to keep exactly as they are written: not read as numbers or dates, and no spellings merged."""

    @field_validator("separator", mode="before")
    @classmethod
    def _by_name(cls, given: object) -> object:
        return {"tab": "\t", "\\t": "\t", "space": " "}.get(given, given) if isinstance(given, str) else given

    @field_validator("separator", "quote")
    @classmethod
    def _one_byte(cls, given: str | None) -> str | None:
        if given and (len(given) > 1 or not given.isascii() or given in "\r\n\0"):
            raise ValueError("this must be one ASCII character, and no line end.")
        return given

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, given: str | None) -> str | None:
        try:
            return given and "".encode(given).decode(given) + codecs.lookup(given).name
        except LookupError:
            raise ValueError(f"there is no encoding called '{given}'.") from None


@dataclass(frozen=True)
class Wanted:
    """What the caller knows about the columns."""

    names: tuple[str, ...] = ()
    """Columns that should be there. They mark the header, and other spellings of them are renamed."""
    text: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()
    """Read as numbers however many cells are not."""
    empty_rows: bool = False
    """Whether rows of empty cells keep their place."""
    lines: int | None = None
    """For a second look at the start of a text file: the reader may stop anywhere after this many."""

    def as_text(self, names: Iterable[str], format: Format) -> set[str]:
        """Those of these columns that stay as they are written."""
        keys = {name_key(name) for name in (*self.text, *format.as_text)}
        return {name for name in names if name_key(name) in keys}


@dataclass(frozen=True)
class Cells:
    """A table whose plain numbers are typed, with all else still text."""

    table: pa.Table
    notes: list[str]
    decimal: str | None = None
    """The decimal mark, where the file shows it."""
    usual_decimal: str | None = "."
    """The mark to assume otherwise. None where files of this kind are written both ways."""


@dataclass
class Table:
    frame: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    """What was skipped or assumed."""
    doubts: dict[str, str] = field(default_factory=dict)
    """Columns that could not be typed, with the cause. Whoever needs one of them must stop."""
    converted: list[str] = field(default_factory=list)
    """Columns whose numbers or dates a plain reader would have left as text."""
    percentages: list[str] = field(default_factory=list)
    """Columns that were divided by 100 although no setting asked for it."""
