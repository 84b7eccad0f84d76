"""Recognise columns that name rows instead of describing them."""

import re

import numpy as np

from secondline.core.arrays import Floats
from secondline.core.schema import Column

FEWEST_ROWS = 30
_ID_WORD = re.compile(r"(?i:(^|[^a-z])(id|key|uuid|ssn|iban|no|nr|number)$|^id[^a-z])|[a-z]I[dD]$")


def named_as_identifier(name: str) -> bool:
    return bool(_ID_WORD.search(name))


def looks_like_identifier(column: Column, values: Floats) -> bool:
    """Nearly all distinct, and either text, a dense run of whole numbers, or named as an identifier."""
    if not (column.categorical or column.integer):
        return False
    present = values[~np.isnan(values)]
    if len(present) < FEWEST_ROWS:
        return False
    if column.categorical:
        return len(column.levels) > 0.5 * len(present)
    span = present.max() - present.min() + 1
    if span <= 0.5 * len(present):
        return False
    distinct = 1 + np.count_nonzero(np.diff(np.sort(present)))
    if named_as_identifier(column.name):
        return bool(distinct > 0.5 * len(present))
    # Amounts drawn from a range this narrow would repeat: only a counter stays distinct.
    return bool(distinct >= 0.99 * len(present) and len(present) ** 2 / (2 * span) > 10 + 0.03 * len(present))
