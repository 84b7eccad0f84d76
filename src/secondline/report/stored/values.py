"""Numbers and tables as strict JSON. What is missing becomes null, and an infinity becomes "inf" or "-inf"."""

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

_TYPES = {"f": "number", "i": "integer", "u": "integer", "b": "boolean", "M": "datetime"}


def plain(value: Any) -> Any:
    if isinstance(value, np.floating | np.integer | np.bool_):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None if math.isnan(value) else str(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, pd.DataFrame):
        return stored_table(value)
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(each) for each in value]
    if pd.isna(value):
        return None
    return value.isoformat() if isinstance(value, date) else str(value)


def number(stored: float | str | None) -> float:
    return math.nan if stored is None else float(stored)


def stored_table(table: pd.DataFrame) -> dict[str, Any]:
    columns = [table.iloc[:, position] for position in range(table.shape[1])]
    cells = [[plain(value) for value in column.tolist()] for column in columns]
    stored = {"columns": [str(name) for name in table.columns], "types": [_type_of(column) for column in columns]}
    levels = {str(each.name): plain(each.cat.categories.tolist()) for each in columns if each.dtype == "category"}
    return stored | ({"levels": levels} if levels else {}) | {"data": [list(line) for line in zip(*cells, strict=True)]}


def read_table(stored: dict[str, Any]) -> pd.DataFrame:
    columns = [
        _column([line[position] for line in stored["data"]], kind, stored.get("levels", {}).get(name)).rename(name)
        for position, (name, kind) in enumerate(zip(stored["columns"], stored["types"], strict=True))
    ]
    return pd.concat(columns, axis=1) if columns else pd.DataFrame()


def _type_of(column: pd.Series) -> str:
    if column.dtype == "category":
        return "category"
    return "text" if isinstance(column.dtype, pd.StringDtype) else _TYPES.get(column.dtype.kind, "any")


def _column(cells: list[Any], kind: str, levels: list[Any] | None) -> pd.Series:
    gaps = None in cells
    match kind:
        case "number":
            return pd.Series([number(cell) for cell in cells], dtype=float)
        case "integer":
            return pd.Series(cells, dtype="Int64" if gaps else "int64")
        case "boolean":
            return pd.Series(cells, dtype="boolean" if gaps else bool)
        case "datetime":
            zoned = any(cell and pd.Timestamp(cell).tzinfo for cell in cells)
            return pd.to_datetime(pd.Series(cells, dtype=object), format="ISO8601", utc=zoned)
        case "category":
            return pd.Series(pd.Categorical(cells, categories=levels))
    return pd.Series(cells, dtype="str" if kind == "text" else object)
