"""A small least-squares tree whose nodes are regions."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from secondline.core.arrays import Floats, Ints, Mask
from secondline.core.schema import Column, Schema
from secondline.stats.binning import Bins
from secondline.stats.regions import Condition, Region

MOST_LEVELS = 64
"""A tree treats a category's rarer levels as one."""


@dataclass(frozen=True)
class Node:
    """A tree, or any part of it. Its figures come from the rows that it was grown on: test them on others."""

    region: Region
    value: float
    """The weighted mean."""
    share: float
    rows: int
    children: tuple["Node", ...] = ()

    def nodes(self) -> Iterator["Node"]:
        yield self
        for child in self.children:
            yield from child.nodes()

    @property
    def leaves(self) -> list["Node"]:
        return [node for node in self.nodes() if not node.children]

    def assign(self, X: Floats) -> Ints:
        """Each row's position in `leaves`."""
        found = np.zeros(len(X), dtype=np.intp)
        for position, leaf in enumerate(self.leaves):
            found[leaf.region.mask(X)] = position
        return found

    def predict(self, X: Floats) -> Floats:
        return np.array([leaf.value for leaf in self.leaves])[self.assign(X)]


def grow_tree(
    X: Floats,
    schema: Schema,
    values: Floats,
    weights: Floats | None = None,
    *,
    depth: int = 3,
    min_share: float = 0.02,
    min_rows: int = 20,
    min_gain: float = 0.0,
    bins: int = 32,
) -> Node:
    """A weighted least-squares tree, with cuts at the values that its rules print.

    A leaf holds at least `min_rows` rows and `min_share` of them. A split removes more than `min_gain` of
    the total sum of squares.
    """
    mass = np.ones(len(X)) if weights is None else weights / weights.mean()
    splitters = [Splitter.fit(schema[j], j, X[:, j], bins) for j in range(len(schema))]
    binned = [each.bins.assign(X[:, j]) for j, each in enumerate(splitters)]
    centred = values - mass @ values / len(X)
    least_gain = max(min_gain, 1e-12) * float(mass @ centred**2)
    fewest = max(min_rows, math.ceil(min_share * len(X)), 1)

    def grow(region: Region, rows: Ints, levels_left: int) -> Node:
        own = mass[rows]
        node = Node(region, float(own @ values[rows] / own.sum()), float(own.sum() / len(X)), len(rows))
        if not levels_left or len(rows) < 2 * fewest or not splitters:
            return node
        totals = own * centred[rows]
        splits = [each.best(codes[rows], totals, own, fewest) for each, codes in zip(splitters, binned, strict=True)]
        gain, condition = max(splits, key=lambda split: split[0])
        if condition is None or gain <= least_gain:
            return node
        passes = condition.mask(X)[rows]
        sides = ((condition, rows[passes]), (condition.opposite(), rows[~passes]))
        return replace(node, children=tuple(grow(region.narrowed(c), part, levels_left - 1) for c, part in sides))

    return grow(Region(), np.arange(len(X)), depth)


@dataclass(frozen=True)
class Splitter:
    """Finds the best way to part one column's bins in two."""

    bins: Bins
    position: int
    has_gaps: bool

    @classmethod
    def fit(cls, column: Column, position: int, values: Floats, count: int) -> "Splitter":
        bins = Bins.fit(column, values, MOST_LEVELS if column.categorical else count)
        if column.kind == "numeric" and not bins.single_valued and len(bins.cuts):
            bins = replace(bins, cuts=as_printed(bins.cuts))
        return cls(bins, position, bool(np.isnan(values).any()))

    def best(self, codes: Ints, totals: Floats, weights: Floats, fewest: int) -> tuple[float, Condition | None]:
        """The fall in the sum of squares and one side's condition, given each row's bin and weighted value."""
        size = len(self.bins)
        sums = np.stack([np.bincount(codes, each, minlength=size) for each in (totals, weights, None)])
        sides = self.sides(sums)
        left = sums @ sides.T
        right = sums.sum(axis=1, keepdims=True) - left
        allowed = (np.minimum(left[2], right[2]) >= fewest) & (np.minimum(left[1], right[1]) > 1e-9)
        if not allowed.any():
            return 0.0, None
        left, right, sides = left[:, allowed], right[:, allowed], sides[allowed]
        gains = (left[0] / left[1] - right[0] / right[1]) ** 2 * left[1] * right[1] / (left[1] + right[1])
        # Rounded, so that the scale of the weights does not break a tie.
        chosen = int(gains.astype(np.float32).argmax())
        return float(np.float32(gains[chosen])), self.condition(sides[chosen])

    def sides(self, sums: Floats) -> Mask:
        """One line for each candidate, which marks the bins on its first side."""
        size, ordinary = len(self.bins), self.bins.ordinary
        means = sums[0] / np.maximum(sums[1], 1e-300)
        if self.bins.column.categorical:
            return np.argsort(np.argsort(means, kind="stable")) <= np.arange(size - 1)[:, None]
        below = np.arange(size) < np.arange(ordinary + 1)[:, None]
        apart = [each for each in ordinary + np.argsort(means[ordinary:], kind="stable") if sums[2, each]]
        joining = [apart[:count] for count in range(len(apart) + 1)] + [apart[k:] for k in range(1, len(apart))]
        return np.concatenate([below | np.isin(np.arange(size), each) for each in joining])

    def condition(self, side: Mask) -> Condition:
        """What passes the marked bins. Those of a number must be next to each other."""
        column, ordinary = self.bins.column, self.bins.ordinary
        gaps = Condition(column, self.position, missing=bool(side[-1]), has_gaps=self.has_gaps)
        if column.categorical:
            levels = np.arange(len(column.levels), dtype=float)
            return replace(gaps, codes=frozenset(levels[side[self.bins.assign(levels)]].tolist()))
        ends, marked = [-math.inf, *self.bins.cuts[: ordinary - 1].tolist(), math.inf], np.flatnonzero(side[:ordinary])
        low, high = (ends[marked[0]], ends[marked[-1] + 1]) if len(marked) else (-math.inf, -math.inf)
        codes = frozenset(code for k, code in enumerate(column.special) if side[ordinary + k])
        return replace(gaps, low=low, high=high, codes=codes)


def as_printed(cuts: Floats) -> Floats:
    """Cuts with three significant digits, or whole, unless that would merge most of them."""
    short = np.unique([round(cut) if 100 <= abs(cut) < 1e15 else float(f"{cut:.3g}") for cut in cuts.tolist()])
    return short.astype(float) if 2 * len(short) > len(cuts) else cuts
