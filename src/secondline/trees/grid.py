"""The cells into which an ensemble's splits cut each column."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from secondline.core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Grid:
    """A number is in bin b when `thresholds[b - 1] < x <= thresholds[b]`, and a category's bin is its code.

    The last bin of every column holds missing values.
    """

    thresholds: tuple[Floats, ...]
    """Empty for a category."""
    levels: tuple[int, ...]
    """The number of levels of a category, and 0 for a number."""

    @cached_property
    def sizes(self) -> Ints:
        return np.array(
            [(count or len(cuts) + 1) + 1 for cuts, count in zip(self.thresholds, self.levels, strict=True)]
        )

    @cached_property
    def dtype(self) -> type:
        return np.uint16 if self.sizes.max() < 2**16 else np.uint32

    def assign(self, X: Floats) -> Ints:
        """The bins of these rows, with one line a column."""
        bins: Ints = np.empty(X.shape[::-1], self.dtype)
        for column in range(len(bins)):
            bins[column] = self.bins_of(column, X[:, column])
        return bins

    def bins_of(self, column: int, values: Floats) -> Ints:
        from secondline.trees.kernels.predict import search

        if self.levels[column]:
            return np.where(np.isnan(values), self.levels[column], values).astype(self.dtype)
        bins: Ints = np.empty(np.shape(values), self.dtype)
        search(self._padded[column], self.sizes[column] - 1, np.array(values, float, order="C").ravel(), bins.ravel())
        return bins

    def representatives(self, column: int) -> Floats:
        """One value in each bin: its upper end, where it has one."""
        if self.levels[column]:
            return np.append(np.arange(self.levels[column]), np.nan)
        cuts = self.thresholds[column]
        return np.append(cuts, [np.nextafter(cuts[-1], np.inf) if len(cuts) else 0.0, np.nan])

    @cached_property
    def _padded(self) -> list[Floats]:
        """Thresholds filled up to a power of two, so that a binary search needs no branch."""
        return [np.append(cuts, np.full(2 ** len(cuts).bit_length() - len(cuts), np.inf)) for cuts in self.thresholds]
