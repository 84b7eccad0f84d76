"""Search for the box, of up to three conditions, in which scores lean furthest one way."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from scipy.sparse import csc_array

from secondline.core.arrays import Floats, Ints, Mask
from secondline.stats.bias.grid import Grid, Shapes
from secondline.stats.regions import Region

Box = dict[int, Mask]
"""For each column that it restricts, the bins that pass."""
Ranking = Callable[[list[tuple[float, Box]]], list[tuple[float, Box]]]

MOST_COLUMNS, BEAM, SMALLEST_SHARE, FEWEST_ROWS = 3, 8, 0.01, 15
KEPT = 0.88
"""A box without one of its conditions is preferred if it keeps this share of the statistic."""


def inside(box: Box, codes: Ints) -> Mask:
    passes = np.ones(len(codes), dtype=bool)
    for position, bins in box.items():
        passes &= bins.take(codes[:, position])
    return passes


def as_region(box: Box, grid: Grid) -> Region:
    return Region(tuple(grid.shapes[position].splitter.condition(bins) for position, bins in box.items()))


def ways_to_draw(box: Box, grid: Grid) -> float:
    """How many clearly different boxes of this sort its columns allow."""
    ways = 1.0
    for position, bins in box.items():
        shapes = grid.shapes[position]
        filled = np.count_nonzero(shapes.shares)
        ways *= min(2.0 * filled, 25.0) * (8 if _two_ended(bins, shapes) else 1) if shapes.ordered else 1.8**filled
    return ways


def _key(box: Box) -> object:
    return tuple((position, bins.tobytes()) for position, bins in box.items())


def _two_ended(bins: Mask, shapes: Shapes) -> bool:
    ordinary = bins[: shapes.splitter.bins.ordinary]
    return bool(shapes.ordered and ordinary.any() and not ordinary[0] and not ordinary[-1])


class BoxSearch:
    """A beam search, and then each condition chosen again given the others."""

    def __init__(
        self,
        grid: Grid,
        among: Sequence[int],
        score: Floats,
        variance: Floats,
        rows: Mask | None = None,
        *,
        above: bool = False,
    ) -> None:
        """`above` admits only boxes whose scores are above the mean."""
        self.above = above
        chosen = slice(None) if rows is None else rows
        self.grid, self.among, self.codes = grid, list(among), (grid if rows is None else grid.take(rows)).codes
        self.variance = variance[chosen]
        self.total = float(self.variance.sum()) or 1.0
        self.score = score[chosen] - self.variance * score[chosen].sum() / self.total
        self.fewest = max(FEWEST_ROWS, SMALLEST_SHARE * len(self.score))
        shapes = [grid.shapes[position] for position in among]
        self.width = max(len(each.shares) for each in shapes)
        self.cells = np.add(self.codes[:, self.among], np.arange(len(shapes), dtype=np.int32) * self.width, order="C")
        self._amounts = np.column_stack([self.score, self.variance, np.ones(len(self.score))])
        self._ones = np.ones(self.cells.size)
        self._prices: dict[object, float] = {}
        self._narrowed: dict[object, list[tuple[float, Box]]] = {}
        self.ordered = np.array([each.ordered for each in shapes])[:, None]
        ordinary = np.array([each.splitter.bins.ordinary for each in shapes])[:, None]
        bins = np.broadcast_to(np.arange(self.width), (len(shapes), self.width))
        # Special codes and gaps may go with either end.
        self.orders = np.stack([bins, (bins + ordinary) % self.width])

    def best(self, thrift: float = 1.0) -> tuple[float, Box]:
        """The box with the most merit, which is its statistic less `thrift` times the price of its conditions."""

        def ranked(found: Iterable[tuple[float, Box]]) -> list[tuple[float, Box]]:
            return sorted(found, key=lambda each: thrift * self.price(each[1]) - each[0] * KEPT ** len(each[1]))

        # One condition fits as well as its opposite, but only one of them holds the box.
        splits = [(value, *next(iter(box.items()))) for value, box in ranked(self.narrowings({}))[:BEAM]]
        sides = [sorted([bins, ~bins], key=self.grid.shapes[j].shares.__matmul__) for _, j, bins in splits]
        beam = [(value, {j: smaller}) for (value, j, _), (smaller, _) in zip(splits, sides, strict=True)]
        leaders = [(value, {j: bins}) for value, j, bins in splits[:1]] if self.above else beam[:1]
        beam += [(value, {j: larger}) for (value, j, _), (_, larger) in zip(splits[: BEAM // 2], sides, strict=False)]
        for _ in range(MOST_COLUMNS - 1):
            grown = ranked(each for _, box in beam for each in self.narrowings(box)[:3])
            beam = ranked({frozenset(box): (value, box) for value, box in reversed(grown)}.values())[: BEAM - 2]
            beam = ranked(self._polished(each, ranked) for each in beam)
            leaders += beam[:1]
        value, box = next(iter(ranked(self._closed(each, ranked) for each in leaders)), (0.0, {}))
        return value - thrift * self.price(box), box

    def redrawn(self, box: Box) -> Box:
        """The same columns, with each condition chosen again on these rows, given the others."""
        for position in list(box):
            others = {each: bins for each, bins in box.items() if each != position}
            for _ in range(1 + _two_ended(box[position], self.grid.shapes[position])):
                others = next((each for _, each in self.narrowings(others, position)), box)
            box = others
        return box

    def price(self, box: Box) -> float:
        """About the statistic that a blind search would reach with such conditions."""
        if (key := _key(box)) not in self._prices:
            self._prices[key] = 2 * math.log(ways_to_draw(box, self.grid) * len(self.grid) ** len(box))
        return self._prices[key]

    def narrowings(self, box: Box, *only: int) -> list[tuple[float, Box]]:
        """For each column, or `only` those, the best further condition on it. The best come first."""
        key = _key(box), only
        if key not in self._narrowed:
            self._narrowed[key] = self._narrowings(box, only)
        return self._narrowed[key]

    def _sums(self, rows: Ints) -> Floats:
        """The score, variance and number of these rows, by column and bin."""
        cells, count = self.cells.take(rows, axis=0).ravel(), len(self.among)
        starts = np.arange(0, len(cells) + 1, count, dtype=np.int32)
        members = csc_array((self._ones[: len(cells)], cells, starts), shape=(count * self.width, len(rows)))
        return (members @ self._amounts.take(rows, axis=0)).T.reshape(3, count, -1)

    def _narrowings(self, box: Box, only: tuple[int, ...]) -> list[tuple[float, Box]]:
        rows = np.flatnonzero(inside(box, self.codes))
        sums, count = self._sums(rows), len(self.among)
        by_mean = np.argsort(sums[0] / np.maximum(sums[1], 1e-300), axis=1, kind="stable")
        orders = np.where(self.ordered, self.orders, by_mean)
        first = np.cumsum(sums.reshape(3, -1).take(orders + self.width * np.arange(count)[:, None], axis=1), axis=3)
        score, variance, size = np.concatenate([first, first[..., -1:] - first], axis=1)
        allowed = (size >= self.fewest) & (size < len(rows)) & (size <= len(self.score) - self.fewest)
        allowed &= (score > 0) | (not self.above)
        spread = np.maximum(variance * (1 - variance / self.total), 1e-9 * self.total)
        # In single precision, so that rounding in the weights' scale does not break ties.
        values = np.where(allowed, score**2 / spread, 0).astype(np.float32).transpose(1, 0, 2).reshape(count, -1)
        if only:
            values[~np.isin(self.among, only)] = 0
        found, best = [], values.max(axis=1)
        for column in np.argsort(-best, kind="stable")[: min(2 * BEAM, np.count_nonzero(best))]:
            way, cut = divmod(int(values[column].argmax()), self.width)
            position = self.among[column]
            passes = np.zeros(self.width, dtype=bool)
            passes[orders[way % 2, column, : cut + 1]] = True
            bins = (passes if way < 2 else ~passes)[: len(self.grid.shapes[position].shares)]
            found.append((float(best[column]), box | {position: bins & box.get(position, True)}))
        return found

    def _closed(self, found: tuple[float, Box], ranked: Ranking) -> tuple[float, Box]:
        """The beam makes three cuts, and a box in the middle of the data has two for each column."""
        for _ in range(len(found[1]) if len(found[1]) > 1 else 0):
            best = ranked([found, *self.narrowings(found[1], *found[1])])[0]
            if best is found:
                break
            found = best
        return found

    def _polished(self, found: tuple[float, Box], ranked: Ranking) -> tuple[float, Box]:
        for position in list(found[1]) if len(found[1]) > 1 else ():
            others = {each: bins for each, bins in found[1].items() if each != position}
            found = ranked([found, *self.narrowings(others)[:3]])[0]
        return found
