"""One number for each row, by which equal rows are found without comparing them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from secondline.core.arrays import Floats

BLOCK_ROWS = 32_768
ODD = np.uint64(0x9E3779B97F4A7C15)


def row_hashes(columns: Sequence[Floats]) -> NDArray[np.uint64]:
    """Equal for rows with equal values, where missing equals missing. It copies one block of one column at a time."""
    hashes = np.ones(len(columns[0]), dtype=np.uint64)
    for start in range(0, len(hashes), BLOCK_ROWS):
        block = hashes[start : start + BLOCK_ROWS]
        for column in columns:
            # This gives -0.0 and every NaN one spelling.
            values = column[start : start + BLOCK_ROWS] + 0.0
            values[np.isnan(values)] = np.nan
            block ^= values.view(np.uint64)
            # Small whole numbers differ only in their highest bits, which a product alone would lose.
            block ^= block >> 32
            block *= ODD
            block ^= block >> 29
    return hashes
