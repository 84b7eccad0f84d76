"""Search for the box, of up to three conditions, in which scores lean furthest one way."""

import math
from collections.abc import Sequence

import numpy as np

from secondline.core.arrays import Floats, Ints, Mask
from secondline.stats.bias.grid import Grid
from secondline.stats.regions import Region

Box = dict[int, Mask]
"""For each column that it restricts, the bins that pass."""

MOST_COLUMNS, BEAM, SMALLEST_SHARE, FEWEST_ROWS = 3, 5, 0.01, 15


def inside(box: Box, codes: Ints) -> Mask:
    passes = np.ones(len(codes), dtype=bool)
    for position, bins in box.items():
        passes &= bins[codes[:, position]]
    return passes


def as_region(box: Box, grid: Grid) -> Region:
    return Region(tuple(grid.shapes[position].splitter.condition(bins) for position, bins in box.items()))


class BoxSearch:
    """A beam search, and then each condition chosen again given the others."""

    def __init__(
        self, grid: Grid, among: Sequence[int], score: Floats, variance: Floats, rows: Mask | None = None
    ) -> None:
        chosen = slice(None) if rows is None else rows
        self.grid, self.among, self.codes = grid, list(among), grid.codes[chosen]
        self.variance = variance[chosen]
        self.total = float(self.variance.sum()) or 1.0
        self.score = score[chosen] - self.variance * score[chosen].sum() / self.total
        self.fewest = max(FEWEST_ROWS, SMALLEST_SHARE * len(self.score))
        shapes = [grid.shapes[position] for position in among]
        self.width = max(len(each.shares) for each in shapes)
        self.cells = np.ascontiguousarray(self.codes[:, self.among]) + np.arange(len(shapes)) * self.width
        self.ordered = np.array([each.ordered for each in shapes])[:, None]
        ordinary = np.array([each.splitter.bins.ordinary for each in shapes])[:, None]
        bins = np.broadcast_to(np.arange(self.width), (len(shapes), self.width))
        # Special codes and gaps may go with either end.
        self.orders = np.stack([bins, (bins + ordinary) % self.width])
        self.price = 2 * math.log(15 * len(grid))
        """What one more condition must add to the statistic: about what the best of a blind search would."""

    def best(self, price: float | None = None) -> tuple[float, Box]:
        """The box with the highest statistic less the price of its conditions."""
        price = self.price if price is None else price

        def merit(found: tuple[float, Box]) -> float:
            return found[0] - price * sum(self._conditions(position, bins) for position, bins in found[1].items())

        beam = self.narrowings({})[:BEAM]
        leaders = beam[:1]
        for _ in range(MOST_COLUMNS - 1):
            grown = sorted((each for _, box in beam for each in self.narrowings(box)[:2]), key=lambda each: -each[0])
            beam = list({frozenset(box): (value, box) for value, box in reversed(grown)}.values())
            beam = sorted(beam, key=lambda each: -each[0])[:2]
            leaders += [self._polished(*each) for each in beam[:1]]
        return max(leaders, key=merit, default=(0.0, {}))

    def narrowings(self, box: Box) -> list[tuple[float, Box]]:
        """For each column, the best further condition on it. The best come first."""
        rows = np.flatnonzero(inside(box, self.codes))
        cells, count = self.cells[rows].ravel(), len(self.among)
        amounts = (np.repeat(self.score[rows], count), np.repeat(self.variance[rows], count), None)
        sums = np.stack([np.bincount(cells, each, count * self.width) for each in amounts]).reshape(3, count, -1)
        by_mean = np.argsort(sums[0] / np.maximum(sums[1], 1e-300), axis=1, kind="stable")
        orders = np.where(self.ordered, self.orders, by_mean)
        first = np.cumsum(np.take_along_axis(sums[:, None], orders[None], axis=3), axis=3)
        score, variance, size = np.concatenate([first, first[..., -1:] - first], axis=1)
        allowed = (size >= self.fewest) & (size < len(rows)) & (size <= len(self.score) - self.fewest)
        spread = np.maximum(variance * (1 - variance / self.total), 1e-9 * self.total)
        # In single precision, so that rounding in the weights' scale does not break ties.
        values = np.where(allowed, score**2 / spread, 0).astype(np.float32).transpose(1, 0, 2).reshape(count, -1)
        found = []
        for column in np.argsort(-values.max(axis=1), kind="stable")[: 2 * BEAM]:
            way, cut = divmod(int(values[column].argmax()), self.width)
            position = self.among[column]
            passes = np.zeros(self.width, dtype=bool)
            passes[orders[way % 2, column, : cut + 1]] = True
            bins = (passes if way < 2 else ~passes)[: len(self.grid.shapes[position].shares)]
            if values[column].max() > 0:
                found.append((float(values[column].max()), box | {position: bins & box.get(position, True)}))
        return found

    def _polished(self, value: float, box: Box) -> tuple[float, Box]:
        for position in list(box) if len(box) > 1 else ():
            others = {each: bins for each, bins in box.items() if each != position}
            value, box = max([(value, box), *self.narrowings(others)[:1]], key=lambda each: each[0])
        return value, box

    def _conditions(self, position: int, bins: Mask) -> float:
        """An interval closed at both ends took two choices, and a choice among many levels took more than one."""
        shapes = self.grid.shapes[position]
        if not shapes.ordered:
            return max(1.0, (shapes.shares > 0).sum() / 10)
        ordinary = bins[: shapes.splitter.bins.ordinary]
        return 1.6 if ordinary.any() and not ordinary[0] and not ordinary[-1] else 1.0
