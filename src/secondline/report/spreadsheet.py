"""Tables as CSV that a spreadsheet opens without taking any label for a formula."""

import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"[=@\t\r]|[+-](?![\d.]+$)")


def as_csv(table: pd.DataFrame) -> str:
    return table.astype(object).map(inert).to_csv(index=False, lineterminator="\n")


def inert(cell: Any) -> Any:
    """Text that a spreadsheet would compute gets a leading apostrophe. Numbers stay numbers."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
