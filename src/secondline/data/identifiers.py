"""Recognise columns that name rows instead of describing them."""

import re

import numpy as np

from secondline.core.arrays import Floats
from secondline.core.schema import Column

FEWEST_ROWS = 30
_ID_WORD = re.compile(r"(?i:(^|[^a-z])(id|key|uuid|ssn|iban|no|nr|number)$|^id[^a-z])|[a-z]I[dD]$")


def looks_like_identifier(column: Column, values: Floats) -> bool:
    """Nearly all distinct, and either text, a dense run of whole numbers, or named as an identifier."""
    present = values[~np.isnan(values)]
    if len(present) < FEWEST_ROWS or not (column.categorical or column.integer):
        return False
    distinct = len(np.unique(present))
    if column.categorical:
        return distinct > 0.5 * len(present)
    if _ID_WORD.search(column.name):
        return distinct > 0.5 * len(present)
    # Amounts drawn from a range this narrow would repeat: only a counter stays distinct.
    span = present.max() - present.min() + 1
    return distinct >= 0.99 * len(present) and len(present) ** 2 / (2 * span) > 10 + 0.03 * len(present)
