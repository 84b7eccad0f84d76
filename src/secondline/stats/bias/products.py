"""Weighted sums of products of columns, which are given row by row or by the cells that the rows fall in."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csc_array

from secondline.core.arrays import Floats, Ints

BLOCK_CELLS = 100_000
"""Sums of products are taken over blocks that stay in the cache."""


@dataclass(frozen=True)
class Dense:
    by_row: Floats

    def totals(self, values: Floats) -> Floats:
        return values @ self.by_row

    def combined(self, coefficients: Floats) -> Floats:
        return np.dot(self.by_row, coefficients)


@dataclass(frozen=True)
class Tabled:
    """Columns that are constant within cells. Rows are summed by cell first, so further columns cost little."""

    cells: Ints
    table: Floats
    """One line a cell."""

    @classmethod
    def of_bins(cls, codes: Ints) -> "Tabled":
        """One column that marks each bin."""
        return cls(codes, np.eye(codes.max() + 1))

    @property
    def by_row(self) -> Floats:
        return self.table[self.cells]

    @cached_property
    def members(self) -> csc_array:
        rows = len(self.cells)
        return csc_array((np.ones(rows), self.cells, np.arange(rows + 1, dtype=np.int32)), (len(self.table), rows))

    def totals(self, values: Floats) -> Floats:
        return self.members @ values @ self.table

    def combined(self, coefficients: Floats) -> Floats:
        return (self.table @ coefficients).take(self.cells)


class Weighted:
    """A fit's columns under one weighting of the rows."""

    def __init__(self, columns: Floats, weights: Floats) -> None:
        self.weights, self.tall = weights, columns * weights[:, None]
        self.corner = self.tall.T @ columns

    def products(self, own: Dense | Tabled) -> Floats:
        """Of every two columns, with these after the fit's."""
        if isinstance(own, Tabled):
            crossed, among = (own.members @ self._row_by_row).T @ own.table, gram(own.table, own.members @ self.weights)
        else:
            crossed, among = self.tall.T @ own.by_row, _gram_of_roots(own.by_row, self._roots)
        return np.vstack([np.hstack([self.corner, crossed]), np.hstack([crossed.T, among])])

    @cached_property
    def _roots(self) -> Floats:
        return np.sqrt(self.weights)

    @cached_property
    def _row_by_row(self) -> Floats:
        return np.ascontiguousarray(self.tall)


def gram(columns: Floats, weights: Floats) -> Floats:
    """The weighted sums of products of every two columns."""
    return _gram_of_roots(columns, np.sqrt(weights))


def summed_by_block(columns: Floats, products: Callable[[slice], Floats]) -> Floats:
    total, step = np.zeros((columns.shape[1], columns.shape[1])), BLOCK_CELLS // min(max(columns.shape[1], 4), 100)
    for start in range(0, len(columns), step):
        total += products(slice(start, start + step))
    return total


def _gram_of_roots(columns: Floats, roots: Floats) -> Floats:
    return summed_by_block(columns, lambda rows: (rooted := columns[rows] * roots[rows, None]).T @ rooted)
