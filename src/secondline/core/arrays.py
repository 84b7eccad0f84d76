"""Names for array types, and a sort for codes."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[Any]
Ints: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[Any]
Rows: TypeAlias = NDArray[Any] | slice
"""Positions, a boolean mask or a slice."""


def stable_order(values: Floats) -> Ints:
    """The positions that sort these values, with ties in their own order."""
    with np.errstate(invalid="ignore"):
        short = values.astype(np.int16)
    # NumPy sorts short integers by radix, which is ten times as fast.
    return np.argsort(short if np.array_equal(short, values) else values, kind="stable")
