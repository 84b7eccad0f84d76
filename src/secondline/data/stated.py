"""A single value, as a user states it in a plan."""

import math
from typing import Any

import pandas as pd

from secondline.core.errors import BadInput, nearest
from secondline.core.schema import Column


def coded_value(column: Column, value: Any, place: str) -> float:
    """The value as the column codes it. `place` says where in the plan it stands."""
    if pd.isna(value) is True:
        return math.nan
    if column.categorical:
        code = column.code_of(value)
        if code is None:
            raise BadInput(f"{place}: {column.name} is never '{value}'.{nearest(value, column.levels[:1000])}")
        return float(code)
    try:
        return float(column.encode(pd.Series([value]))[0])
    except (ValueError, TypeError):
        kind = "date" if column.kind == "datetime" else "number"
        raise BadInput(f"{place}: {column.name} takes a {kind}, not '{value}'.") from None
