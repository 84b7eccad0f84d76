"""Trees as a library holds them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from secondline.core.arrays import Floats, Ints, Mask
from secondline.trees.ensemble import Link

ZERO = float(np.float32(1e-35))
"""LightGBM reads anything this small as zero."""


class Unreadable(Exception):
    """The engine cannot stand in for this model. The message completes 'The tree engine was not used: ...'."""


@dataclass(frozen=True, kw_only=True)
class NativeTrees:
    """The nodes of all trees in one list. A leaf has a negative `left`."""

    roots: Ints
    left: Ints
    right: Ints
    column: Ints
    threshold: Floats
    """A number goes left when it is at most this. NaN at a split on categories."""
    missing_left: Mask
    value: Floats
    """One line a node, and one column, or one for each output where every tree serves all."""
    output: Ints | None = None
    """For each tree, the one output that it serves."""
    base: Floats
    link: Link
    gain: Floats
    """For each node."""
    matrix: Callable[[Any, Ints], Floats]
    """Some columns of the numbers that the splits see, from what the estimator receives."""
    float32: bool = False
    """Whether the library then rounds them to float32."""
    rounding: float = 1e-12
    factor: float = 1.0
    """What the library's own leaf values were multiplied by."""
    categories: tuple[Ints, Ints] = field(default_factory=lambda: (np.empty(0, int), np.empty(0, int)))
    """Pairs of a node and a category that goes left there."""
    category_of: Callable[[Floats], Floats] = np.floor
    zero_is_missing: Mask | None = None
    """For each node."""

    @cached_property
    def used(self) -> Ints:
        """The columns that are split on, and at least one."""
        return np.flatnonzero(np.bincount(self.column[self.left >= 0])) if (self.left >= 0).any() else np.zeros(1, int)


def children(local: Ints, roots: Ints, counts: Ints) -> Ints:
    """Children numbered within their tree, as positions in the list of all nodes."""
    return np.where(local < 0, -1, local + np.repeat(roots, counts))


def numbers(given: Any, columns: Ints | slice, absent: float = 0.0) -> Floats:
    """Columns of a frame, an array or a sparse matrix, whose entries that are not stored become `absent`."""
    if sparse.issparse(given):
        entries = sparse.coo_array(sparse.csr_array(given)[:, columns])
        dense = np.full(entries.shape, absent)
        dense[entries.row, entries.col] = entries.data
    elif isinstance(given, pd.DataFrame):
        dense = given.iloc[:, columns].to_numpy(float, na_value=np.nan)
    else:
        dense = np.asarray(given)[:, columns]
    return dense.astype(float)


def with_codes(given: Any, known: list[Any] | None = None) -> Any:
    """A frame's categories as their positions among the `known` levels of each, or else among its own."""
    if not isinstance(given, pd.DataFrame):
        return given
    places = [place for place, dtype in enumerate(given.dtypes) if isinstance(dtype, pd.CategoricalDtype)]
    coded = given.copy(deep=False)
    for rank, place in enumerate(places):
        levels = given.iloc[:, place].cat
        positions = pd.Index(known[rank]).get_indexer(levels.categories) if known else np.arange(len(levels.categories))
        codes = np.append(positions, -1)[levels.codes]
        coded.isetitem(place, np.where(codes < 0, np.nan, codes))
    return coded


def set_bits(words: Ints) -> Ints:
    """The positions of the set bits in consecutive 32-bit words."""
    return np.flatnonzero(np.unpackbits(np.ascontiguousarray(words, "<u4").view(np.uint8).ravel(), bitorder="little"))
