"""The corrections that are tried, and a quick screen of all of them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.stats.bias.boxes import Box, BoxSearch
from secondline.stats.bias.fit import log_tail
from secondline.stats.bias.grid import Grid, by_row
from secondline.stats.bias.products import Tabled, gram, summed_by_block

SHARES = {1: 0.35, 2: 0.35, 3: 0.05}
"""Of the chance of a false alarm, by the number of columns in a term. Boxes have the rest."""
BOX_SHARE = 1 - sum(SHARES.values())
MOST_PAIRED, MOST_SHAPES = 40, 48
FEWEST_TABLED = 6
"""Fewer columns are tested sooner row by row."""
CLEAR, MOST_CLEAR = math.log(1e-5), 12
"""Up to so many columns below this rough log p-value are tested each round, so that they can be runners-up."""


@dataclass(frozen=True, eq=False)
class Term:
    """Every product of one shape from each column's table."""

    positions: tuple[int, ...]
    form: str
    tables: tuple[Floats, ...]
    tries: float
    """One over its part of the false alarms that its columns are allowed."""

    @classmethod
    def of_box(cls, box: Box, form: str, tries: float) -> "Term":
        positions = tuple(sorted(box))
        return cls(positions, form, tuple(box[each].astype(float)[:, None] for each in positions), tries)

    @property
    def key(self) -> tuple[object, ...]:
        return self.positions, self.form, *(table.tobytes() for table in self.tables)

    @property
    def box(self) -> Box:
        """The conditions of a step or a box."""
        return {position: table[:, 0] > 0 for position, table in zip(self.positions, self.tables, strict=True)}

    def columns(self, codes: Ints) -> Floats:
        product, *others = (by_row(t, codes[:, j]).T for j, t in zip(self.positions, self.tables, strict=True))
        for other in others:
            product = (product[:, None] * other).reshape(-1, len(codes))
        return product.T

    def to_test(self, codes: Ints) -> Floats | Tabled:
        """The same columns, in the form whose test is quicker."""
        bins, shapes = zip(*(table.shape for table in self.tables), strict=True)
        if math.prod(shapes) < FEWEST_TABLED or 3 * math.prod(bins) > len(codes):
            return self.columns(codes)
        cells = np.ravel_multi_index([codes[:, j] for j in self.positions], bins).astype(np.int32)
        return Tabled(cells, reduce(np.kron, self.tables))


def surfaces(grid: Grid, pair: tuple[int, ...]) -> list[Term]:
    """A coarse surface over two columns and, where they have more to give, a fine one."""
    first, second = (grid.shapes[position] for position in pair)
    coarse = Term(pair, "surface", (first.smooth[:, : first.coarse], second.smooth[:, : second.coarse]), 5)
    sizes = [first.smooth.shape[1], second.smooth.shape[1]]
    while sizes[0] * sizes[1] > MOST_SHAPES:
        sizes[int(sizes[1] > sizes[0])] -= 1
    fine = Term(pair, "fine surface", (first.smooth[:, : sizes[0]], second.smooth[:, : sizes[1]]), 10)
    return [coarse, fine] if sizes[0] * sizes[1] > first.coarse * second.coarse else [coarse]


def slopes(grid: Grid, sloped: int, by: int) -> Term:
    """A line in one column, whose slope depends on another."""
    other = grid.shapes[by]
    varying = np.column_stack([np.ones(len(other.shares)), other.smooth[:, : other.coarse if other.ordered else 24]])
    tables = {sloped: grid.shapes[sloped].factors[:, :1], by: varying}
    return Term(tuple(sorted(tables)), "slopes", tuple(tables[position] for position in sorted(tables)), 10)


class Screen:
    """Rough statistics for every term at once, from sums by bin and a few matrix products.

    They only choose which terms get the exact test. Every term that could be chosen counts as tried.
    """

    def __init__(self, grid: Grid, score: Floats, variance: Floats) -> None:
        self.grid, self.variance = grid, variance
        self.paired = self._most_promising(score)
        shapes = [grid.shapes[position] for position in self.paired]
        self.factors = _Products(grid, self.paired, [each.factors for each in shapes], variance)
        self.smooth = _Products(grid, self.paired, [each.smooth[:, : each.coarse] for each in shapes], variance)
        self.lines = self.factors.matrix[:, self.factors.starts]
        self.triple_variances = _triples(self.lines**2, variance)

    def candidates(self, score: Floats, variance: Floats, boxes: BoxSearch) -> list[Term]:
        alone = sorted(self._alone(score, variance), key=lambda each: each[0])
        found = [term for _, term in alone[:8]]
        # The first eight may all be forms of two columns, so each clearly biased column adds its best.
        clear = {term.positions: term for log_p, term in reversed(alone) if log_p < CLEAR}
        found += [term for _, term in alone if clear.get(term.positions) is term][:MOST_CLEAR]
        steps = boxes.narrowings({})
        for _, box in [each for each in steps if self.grid.shapes[min(each[1])].ordered][:2]:
            found.append(Term.of_box(box, "step", self._tries(min(box)) * 2 * len(box[min(box)])))
        if len(self.paired) > 1:
            found += [*self._products(score), *self._surfaces(score)]
        if len(self.paired) > 2:
            ratios = _triples(self.lines, score) ** 2 / np.maximum(self.triple_variances, 1e-30)
            triple = tuple(self.paired[k] for k in np.unravel_index(ratios.argmax(), ratios.shape))
            if len(set(triple)) == 3:
                found.append(Term(triple, "product", tuple(self.grid.shapes[j].factors[:, :1] for j in triple), 1))
        return found

    def _tries(self, position: int) -> int:
        """The forms of one column, with a step and a single bin."""
        return len(self.grid.shapes[position].forms) + 1 + self.grid.shapes[position].ordered

    def _alone(self, score: Floats, variance: Floats) -> Iterator[tuple[float, Term]]:
        for position, shapes in enumerate(self.grid.shapes):
            sums, spread = self.grid.totals(position, score), self.grid.totals(position, variance) + 1e-300
            tries = self._tries(position)
            for form, table in shapes.forms.items():
                statistic = float(((sums @ table) ** 2 / (spread @ table**2)).sum())
                yield log_tail(statistic, table.shape[1]), Term((position,), form, (table,), tries)
            apart = np.flatnonzero(shapes.shares > 0)
            apart = apart[apart >= shapes.splitter.bins.ordinary] if shapes.ordered else apart
            if len(apart):
                ratios = sums[apart] ** 2 / spread[apart]
                single = np.eye(len(sums))[:, apart[[ratios.argmax()]]]
                yield log_tail(float(ratios.max()), 1), Term((position,), "level", (single,), tries * len(apart))

    def _products(self, score: Floats) -> Iterator[Term]:
        ratios = self.factors.ratios(score)
        for a, b in self.factors.leading(np.maximum, ratios, 4):
            block = ratios[self.factors.span(a), self.factors.span(b)]
            pair = self.paired[a], self.paired[b]
            first, second = (self.grid.shapes[position].factors for position in pair)
            for i, j in {(0, 0), divmod(int(block.argmax()), block.shape[1])}:
                # The plain product is the commonest interaction, so it has a part to itself.
                yield Term(pair, "product", (first[:, [i]], second[:, [j]]), 4 if i == j == 0 else 4 * block.size)

    def _surfaces(self, score: Floats) -> Iterator[Term]:
        excess = self.smooth.ratios(score) - 1.5
        for a, b in self.smooth.leading(np.add, excess, 3):
            yield from surfaces(self.grid, (self.paired[a], self.paired[b]))
        sloping = np.add.reduceat(excess[self.smooth.starts], self.smooth.starts, axis=1)
        sloping[[not self.grid.shapes[position].ordered for position in self.paired]] = -np.inf
        np.fill_diagonal(sloping, -np.inf)
        for cell in np.argsort(-sloping, axis=None, kind="stable")[:3]:
            if np.isfinite(sloping.flat[cell]):
                yield slopes(self.grid, *(self.paired[each] for each in divmod(cell, len(sloping))))

    def _most_promising(self, score: Floats) -> list[int]:
        """In a wide table, the columns with the strongest effect alone or in a plain product."""
        every = list(range(len(self.grid)))
        if len(every) <= MOST_PAIRED:
            return every
        lines = _Products(self.grid, every, [each.factors[:, :1] for each in self.grid.shapes], self.variance)
        ratios = lines.ratios(score)
        np.fill_diagonal(ratios, 0)
        promise = ratios.max(axis=1) - 2 * math.log(len(every))
        for log_p, term in self._alone(score, self.variance):
            promise[term.positions[0]] = max(promise[term.positions[0]], -2 * log_p)
        return sorted(np.argsort(-promise, kind="stable")[:MOST_PAIRED].tolist())


class _Products:
    """Squared scores over variances, for the product of every two shapes."""

    def __init__(self, grid: Grid, positions: Sequence[int], tables: Sequence[Floats], variance: Floats) -> None:
        parts = [
            by_row(table.astype(np.float32), grid.codes[:, j]).T for j, table in zip(positions, tables, strict=True)
        ]
        self.matrix = np.concatenate(parts).T
        self.ends = np.cumsum([table.shape[1] for table in tables])
        self.starts = np.append(0, self.ends[:-1])
        self.total = float(variance.sum()) or 1.0
        shares = variance / self.total
        squares, means = gram(self.matrix**2, shares.astype(np.float32)), _crossed(self.matrix, shares)
        self.variances = np.maximum(squares - means**2, 1e-3 * squares + 1e-9)

    def span(self, column: int) -> slice:
        return slice(self.starts[column], self.ends[column])

    def ratios(self, score: Floats) -> Floats:
        return _crossed(self.matrix, score / math.sqrt(self.total)) ** 2 / self.variances

    def leading(self, gather: np.ufunc, ratios: Floats, count: int) -> list[tuple[int, int]]:
        by_pair = gather.reduceat(gather.reduceat(ratios, self.starts, axis=0), self.starts, axis=1)
        return sorted(combinations(range(len(self.starts)), 2), key=lambda pair: -by_pair[pair])[:count]


def _crossed(matrix: Floats, weights: Floats) -> Floats:
    """As `gram`, in single precision and for weights of either sign."""
    weights = weights.astype(np.float32)[:, None]
    return summed_by_block(matrix, lambda rows: matrix[rows].T @ (matrix[rows] * weights[rows]))


def _triples(lines: Floats, weights: Floats) -> Floats:
    """The weighted sum of the product of columns i < j < k, up to a common factor, and 0 elsewhere."""
    count, scaled = lines.shape[1], weights / (np.abs(weights).max() or 1)
    sums = np.zeros((count, count, count))
    for i in range(count - 2):
        sums[i, i + 1 :, i + 1 :] = np.triu(_crossed(lines[:, i + 1 :], scaled * lines[:, i]), 1)
    return sums
