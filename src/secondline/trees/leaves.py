"""Leaves as boxes."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from secondline.core.arrays import Floats, Ints, Mask
from secondline.trees.grid import Grid
from secondline.trees.runs import stretches, table_of


class Boxes(NamedTuple):
    """What compiled code needs of `Leaves`."""

    start: Ints
    feature: Ints
    run_start: Ints
    low: Ints
    high: Ints


@dataclass(frozen=True, eq=False)
class Leaves:
    """Leaf l has the conditions `start[l]:start[l + 1]`, one for each feature that it tests, in their order.

    Condition c passes the bins from `low[r]` to `high[r]`, inclusive, for r in `run_start[c]:run_start[c + 1]`.
    Leaves that no row could reach are left out.
    """

    grid: Grid
    value: Floats
    tree: Ints
    node: Ints
    start: Ints
    feature: Ints
    run_start: Ints
    low: Ints
    high: Ints

    def __len__(self) -> int:
        return len(self.value)

    @property
    def boxes(self) -> Boxes:
        return Boxes(self.start, self.feature, self.run_start, self.low, self.high)

    @cached_property
    def leaf(self) -> Ints:
        """The leaf of each condition."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.start))

    def box(self, leaf: int) -> dict[int, Mask]:
        """For each feature that the leaf tests, the bins that pass."""
        conditions = range(self.start[leaf], self.start[leaf + 1])
        return {int(self.feature[c]): self._passing(np.array([c]), self.feature[c])[0] for c in conditions}

    def allowed(self, feature: int) -> tuple[Ints, Mask]:
        """The leaves that test this feature, and for each the bins that pass."""
        conditions = np.flatnonzero(self.feature == feature)
        return self.leaf[conditions], self._passing(conditions, feature)

    def containing(self, bins: Ints) -> "Leaves":
        """The leaves that one row reaches, given its bin in each column."""
        condition = np.repeat(np.arange(len(self.feature)), np.diff(self.run_start))
        own = bins[self.feature[condition]]
        passed = np.bincount(self.leaf[condition[(self.low <= own) & (own <= self.high)]], minlength=len(self))
        return self.take(passed == np.diff(self.start))

    def testing(self, features: tuple[int, ...]) -> Ints:
        """How many of these features each leaf tests."""
        return np.bincount(self.leaf[np.isin(self.feature, features)], minlength=len(self))

    def take(self, chosen: Mask | Ints) -> "Leaves":
        kept = np.arange(len(self))[chosen]
        conditions, start = stretches(self.start, kept)
        runs, run_start = stretches(self.run_start, conditions)
        feature, low, high = self.feature[conditions], self.low[runs], self.high[runs]
        return Leaves(
            self.grid, self.value[kept], self.tree[kept], self.node[kept], start, feature, run_start, low, high
        )

    def _passing(self, conditions: Ints, feature: int) -> Mask:
        return table_of(self.run_start, self.low, self.high, conditions, self.grid.sizes[feature])
