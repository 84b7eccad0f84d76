"""Regions of rows as rules that a reader can follow, and the small tree that finds them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from secondline.core.arrays import Floats, Ints, Mask
from secondline.core.schema import Column, Schema
from secondline.core.words import listed
from secondline.stats.binning import Bins

MOST_LEVELS = 64
"""A tree treats a category's rarer levels as one."""


@dataclass(frozen=True)
class Condition:
    """What passes in one column: numbers in (low, high], the listed levels or special codes, and maybe gaps."""

    column: Column
    position: int
    low: float = -math.inf
    high: float = math.inf
    codes: frozenset[float] = frozenset()
    """The levels of a category, or the special codes of a number, that pass."""
    missing: bool = False
    has_gaps: bool = True
    """Whether any value was missing. If not, the rule does not speak of it."""

    def mask(self, X: Floats) -> Mask:
        values = X[:, self.position]
        passes = np.isin(values, list(self.codes)) if self.codes else np.zeros(len(values), dtype=bool)
        if not self.column.categorical:
            above = (values > self.low) | (self.low == -math.inf)
            passes |= above & (values <= self.high) & self.column.measured(values) & (self.low < self.high)
        return passes | np.isnan(values) if self.missing else passes

    def opposite(self) -> "Condition":
        """The other side of a split. The interval must be open at one end, or empty."""
        every = range(len(self.column.levels)) if self.column.categorical else self.column.special
        low, high = (self.high, math.inf) if self.low == -math.inf else (-math.inf, self.low)
        return replace(self, low=low, high=high, codes=frozenset(every) - self.codes, missing=not self.missing)

    def __and__(self, other: "Condition") -> "Condition":
        ends = max(self.low, other.low), min(self.high, other.high)
        both = self.codes & other.codes, self.missing and other.missing
        return Condition(self.column, self.position, *ends, *both, self.has_gaps or other.has_gaps)

    @property
    def rule(self) -> str:
        name, gaps = self.column.name, self.missing and self.has_gaps
        apart = [self.column.spell(code) for code in sorted(self.codes)] + ["missing"] * gaps
        if self.column.categorical:
            others = [str(level) for code, level in enumerate(self.column.levels) if code not in self.codes]
            others += ["missing"] * (self.has_gaps and not gaps)
            if len(apart) > max(len(others), 2) and others:
                return f"{name} is not {_either(others)}"
            return f"{name} is {_either(apart or ['missing'])}"
        if not self.low < self.high:
            return f"{name} is {_either(apart or ['missing'])}"
        if math.isinf(self.low) and math.isinf(self.high):
            others = [self.column.spell(code) for code in self.column.special if code not in self.codes]
            return f"{name} is not {_either(others + ['missing'] * (self.has_gaps and not gaps) or ['missing'])}"
        return f"({self._interval()} or is {_either(apart)})" if apart else self._interval()

    @property
    def bare_rule(self) -> str:
        """Without the brackets that an alternative needs beside other conditions."""
        bounded = (
            not self.column.categorical and self.low < self.high and (self.low, self.high) != (-math.inf, math.inf)
        )
        return self.rule[1:-1] if bounded and (self.codes or (self.missing and self.has_gaps)) else self.rule

    def _interval(self) -> str:
        name, spell = self.column.name, self.column.spell
        if self.high == math.inf:
            return f"{name} > {spell(self.low)}"
        if self.low == -math.inf:
            return f"{name} ≤ {spell(self.high)}"
        if self.column.integer and math.floor(self.high) - math.floor(self.low) == 1:
            return f"{name} = {spell(math.floor(self.high))}"
        return f"{spell(self.low)} < {name} ≤ {spell(self.high)}"


def _either(words: Sequence[str]) -> str:
    return words[0] if len(words) == 1 else " or ".join(listed(words).rsplit(" and ", 1))


@dataclass(frozen=True)
class Region:
    """Rows that meet every condition. There is at most one condition a column."""

    conditions: tuple[Condition, ...] = ()

    def narrowed(self, condition: Condition) -> "Region":
        by_position = {each.position: each for each in self.conditions}
        known = by_position.get(condition.position)
        by_position[condition.position] = known & condition if known else condition
        return Region(tuple(by_position.values()))

    def without(self, condition: Condition) -> "Region":
        return Region(tuple(each for each in self.conditions if each.position != condition.position))

    def mask(self, X: Floats) -> Mask:
        """`X` is coded by the schema that the region was made for."""
        inside = np.ones(len(X), dtype=bool)
        for condition in self.conditions:
            inside &= condition.mask(X)
        return inside

    def recoded(self, schema: Schema) -> "Region":
        """The same region, for rows that are coded by another schema."""
        return Region(tuple(replace(each, position=schema.index(each.column.name)) for each in self.conditions))

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(each.column.name for each in self._in_order)

    @property
    def rule(self) -> str:
        """'x1 > 1.2 and x4 ≤ −0.8'."""
        if len(self.conditions) == 1:
            return self.conditions[0].bare_rule
        return " and ".join(each.rule for each in self._in_order) or "all rows"

    @property
    def _in_order(self) -> list[Condition]:
        return sorted(self.conditions, key=lambda each: each.position)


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
