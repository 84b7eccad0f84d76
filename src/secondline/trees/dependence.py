"""Exact partial dependence of an ensemble over all rows.

A leaf's share of a partial dependence is its value times the weight of the rows that pass its conditions
on the *other* features, wherever its conditions on the features in question hold.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import combinations

import numpy as np

from secondline.core.arrays import Floats, Ints, Mask
from secondline.trees.ensemble import Ensemble
from secondline.trees.kernels import dependence as kernels
from secondline.trees.leaves import Leaves
from secondline.trees.runs import offsets, stretches
from secondline.trees.threads import in_ranges

Features = tuple[int, ...]
WEIGHT_BITS = 30
"""Uneven weights are rounded to this many bits of the largest: finer than float32."""
MOST_BLOCK_WORDS, MOST_TABLE_WORDS = 128, 2**24
MOST_PAIR_MASSES = 2**24


@dataclass(frozen=True)
class Masses:
    """The share of the rows' weight that passes all of a leaf's conditions, or all but one or two."""

    inside: Floats
    without_one: Floats
    without_two: Floats


class Background:
    """The rows over which an ensemble's partial dependences are averaged."""

    def __init__(self, ensemble: Ensemble, X: Floats, shares: Floats) -> None:
        self.ensemble, self.grid, self.leaves = ensemble, ensemble.grid, ensemble.leaves
        self.bins = self.grid.assign(X)
        self.weights = _whole_numbers(shares)
        self.main = cache(self._main)
        self._singles: Masses | None = None

    def curves(self) -> list[Floats]:
        """For each feature, its partial dependence at each of its bins."""
        leaves = self.leaves
        masses = self._singles = self._singles or self._masses(leaves, singles=True)
        inside = leaves.value * masses.inside
        elsewhere = self.ensemble.base + inside.sum() - np.bincount(leaves.feature, inside[leaves.leaf], len(self.bins))
        condition = np.repeat(np.arange(len(leaves.feature), dtype=np.int32), np.diff(leaves.run_start))
        amounts = (leaves.value[leaves.leaf] * masses.without_one)[condition]
        line, lines = self._first_line[leaves.feature[condition]], self._first_line[-1]
        steps = np.bincount(line + leaves.low, amounts, lines) - np.bincount(line + leaves.high + 1, amounts, lines)
        each = np.split(steps, self._first_line[1:-1])
        return [np.cumsum(own[:-1]) + constant for own, constant in zip(each, elsewhere, strict=True)]

    def at(self, features: Features, points: Floats) -> Floats:
        """The joint partial dependence at points with one column for each of the features."""
        bins = np.stack([self.grid.bins_of(feature, points[:, place]) for place, feature in enumerate(features)])
        return self.ensemble.base + self._dependence(self.leaves, features, bins)

    def pairs(self, pairs: Sequence[Features]) -> Iterator[tuple[Features, Floats | None]]:
        """At the rows, what each pair adds to its main effects. Only leaves that test both features count."""
        leaves, partners = self.leaves, defaultdict(list)
        for first, second in pairs:
            partners[first].append(second)
        later = (leaves.start[1:][leaves.leaf] - 1 - np.arange(len(leaves.feature))).astype(np.int32)
        pair_counts = np.bincount(leaves.feature, later, len(self.bins))
        firsts = np.array(list(partners), dtype=int)
        batch_of = np.cumsum(pair_counts[firsts]) // MOST_PAIR_MASSES
        for batch in np.unique(batch_of):
            pair_start = offsets(later * np.isin(leaves.feature, firsts[batch_of == batch]))
            masses = self._singles = self._masses(leaves, singles=True, pair_start=pair_start)
            for first in firsts[batch_of == batch].tolist():
                yield from self._pairs_of(first, partners[first], masses, pair_start)

    def triple(self, features: Features) -> Floats:
        """The same for a triple, by inclusion and exclusion on the leaves that test all three."""
        leaves = self.leaves.take(self.leaves.testing(features) == len(features))
        subsets = (subset for size in (1, 2, 3) for subset in combinations(features, size))
        terms = [(-1) ** (3 - len(each)) * self._dependence(leaves, each, self.bins[list(each)]) for each in subsets]
        return np.sum(terms, axis=0)

    def _main(self, feature: int) -> Floats:
        return self._curves[feature][self.bins[feature]]

    @cached_property
    def _curves(self) -> list[Floats]:
        return self.curves()

    @cached_property
    def _first_line(self) -> Ints:
        return offsets(self.grid.sizes + 1)

    def _pairs_of(
        self, first: int, seconds: list[int], masses: Masses, pair_start: Ints
    ) -> Iterator[tuple[Features, Floats | None]]:
        leaves, sizes = self.leaves, self.grid.sizes
        conditions = np.flatnonzero(leaves.feature == first)
        slots, packed = stretches(pair_start, conditions)
        across = np.repeat(conditions, np.diff(packed))
        along = across + 1 + slots - pair_start[across]
        partner = leaves.feature[along].astype(np.min_scalar_type(len(sizes)))
        by_partner, starts = np.argsort(partner, kind="stable"), offsets(np.bincount(partner, minlength=len(sizes)))
        order = np.argsort(self.bins[first], kind="stable")
        row_start = offsets(np.bincount(self.bins[first], minlength=sizes[first]))
        for second in seconds:
            items = by_partner[starts[second] : starts[second + 1]]
            if not len(items):
                yield (first, second), None
                continue
            a, b = across[items], along[items]
            value = leaves.value[leaves.leaf[a]]
            amounts = value * masses.without_two[slots[items]]
            pure = kernels.sweep(leaves.boxes, a, b, amounts, self.bins[second], order, row_start, sizes[second])
            for feature, own in ((first, a), (second, b)):
                pure -= self._by_bin(feature, own, value * masses.without_one[own]).take(self.bins[feature])
            yield (first, second), pure

    def _by_bin(self, feature: int, conditions: Ints, amounts: Floats) -> Floats:
        """At each bin, the sum of the amounts whose conditions it passes."""
        runs, packed = stretches(self.leaves.run_start, conditions)
        amounts, size = np.repeat(amounts, np.diff(packed)), self.grid.sizes[feature] + 1
        low, high = self.leaves.low[runs], self.leaves.high[runs]
        return np.cumsum(np.bincount(low, amounts, size) - np.bincount(high + 1, amounts, size))

    def _dependence(self, leaves: Leaves, features: Features, points: Ints) -> Floats:
        place = np.full(len(self.bins), -1)
        place[list(features)] = np.arange(len(features))
        amounts = leaves.value * self._masses(leaves, ignored=place >= 0).inside
        total = np.zeros(points.shape[1])
        in_ranges(partial(kernels.paint, leaves.boxes, amounts, place, points, total), len(total), len(leaves) / 4)
        return total

    def _masses(
        self, leaves: Leaves, *, ignored: Mask | None = None, singles: bool = False, pair_start: Ints | None = None
    ) -> Masses:
        ignored = np.zeros(len(self.bins), bool) if ignored is None else ignored
        pair_start = np.zeros(1, np.int64) if pair_start is None else pair_start
        sums = [np.zeros(count) for count in (len(leaves), len(leaves.feature) * singles, pair_start[-1])]
        for below, planes in self._blocks():
            weigh = partial(kernels.masses, leaves.boxes, below, self._first_line, planes, ignored, pair_start, *sums)  # type: ignore[arg-type]
            in_ranges(weigh, len(leaves), planes.size + 30)
        for each in sums:
            each /= self.weights.sum()
        return Masses(*sums)

    def _blocks(self) -> Iterator[tuple[Ints, Ints]]:
        """For blocks of rows: the bitsets of the bins, and of each bit of the weights."""
        rows, lines = len(self.weights), self._first_line[-1]
        blocks = -(-rows // (64 * int(np.clip(MOST_TABLE_WORDS // lines, 1, MOST_BLOCK_WORDS))))
        words = -(-rows // (64 * blocks))
        # Whole vectors leave no slow remainder in the loops over words.
        words += -words % 32 if words > 16 else 0
        bits = np.arange(int(self.weights.max()).bit_length(), dtype=np.int32)[:, None]
        for first in range(0, rows, 64 * words):
            stop = min(first + 64 * words, rows)
            below, planes = np.zeros((lines, words), np.uint64), np.zeros((len(bits), 64 * words), bool)
            kernels.bitsets(self.bins, self._first_line, first, stop, below)
            planes[:, : stop - first] = self.weights[first:stop] >> bits & 1
            yield below, np.packbits(planes, axis=1, bitorder="little").view("<u8")


def _whole_numbers(shares: Floats) -> Ints:
    """Weights in the same proportions, with as few bits as will do."""
    multiples = shares / shares[shares > 0].min()
    if multiples.max() > 2**WEIGHT_BITS or np.abs(multiples - np.rint(multiples)).max() > 1e-9:
        multiples = shares / shares.max() * (2**WEIGHT_BITS - 1)
    return np.rint(multiples).astype(np.int32)
