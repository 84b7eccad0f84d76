"""Names for array types, a sort for codes, and random draws of rows."""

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


def draw_rows(rows: int | Ints, most: int, rng: np.random.Generator) -> Ints:
    """At most so many of these positions, or of those below a count, at random and in ascending order."""
    count = len(rows) if isinstance(rows, np.ndarray) else int(rows)
    chosen = np.arange(count) if count <= most else np.sort(rng.choice(count, most, replace=False))
    return rows[chosen] if isinstance(rows, np.ndarray) else chosen


def draw_by_weight(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Positions, with replacement. Equal weights spare the search among them, which takes ten times as long."""
    possible = np.flatnonzero(weights)
    if (weights[possible] == weights[possible[0]]).all():
        return possible[rng.integers(len(possible), size=count)]
    return rng.choice(len(weights), count, p=weights / weights.sum())
