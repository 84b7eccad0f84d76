"""A CSV file in which no text runs as a formula."""

import codecs
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from secondline.core.files import replacing

# A spreadsheet that splits at semicolons or tabs starts a cell after each, whatever the quotes say.
_STARTS_A_FORMULA = r'(^|[;\t\r\n])([ "]*[=+\-@＝＋－＠])'
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """Text that a spreadsheet would evaluate gets a leading apostrophe. Numbers stay numbers."""
    plain = pa.Table.from_pandas(table, preserve_index=False)
    names = _guarded(pa.array(plain.column_names, pa.string())).to_pylist()
    columns = [column if _is_numeric(column.type) else _guarded(column.cast(pa.string())) for column in plain.columns]
    content = pa.BufferOutputStream()
    pyarrow.csv.write_csv(pa.table(columns, names=names), content)
    written = content.getvalue().to_pybytes()
    with replacing(path) as scratch:
        # Excel reads UTF-8 only after a byte-order mark, which other readers are spared where they can be.
        scratch.write_bytes(written if written.isascii() else codecs.BOM_UTF8 + written)


def _is_numeric(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind))


def _guarded(texts: pa.Array) -> pa.Array:
    escaped = pc.replace_substring_regex(texts, _STARTS_A_FORMULA, r"\1'\2")
    return pc.if_else(pc.match_substring_regex(texts, _NUMBER), texts, escaped)
