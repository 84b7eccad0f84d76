"""Rows that are scored again and again with a few columns altered."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from secondline.core.arrays import Floats, Ints, Mask
from secondline.trees.ensemble import Ensemble

if TYPE_CHECKING:
    from secondline.explain.predictor import Predictor

BATCH_CELLS, KEPT_CELLS = 2_000_000, 10_000_000
STACK_CELLS = 500_000
"""Enough to spread the cost of a call. More would push a model's own arrays out of the cache."""


class HeldRows:
    """`values` broadcast to (repeats, rows, columns), and results have the shape (repeats, rows).

    The engine bins only the altered columns, and revisits only the trees that test them. A network or a linear
    model computes only their part of its first layer.
    """

    def __init__(self, predictor: "Predictor", X: Floats) -> None:
        self.predictor, self.X = predictor, X
        self._unaltered: dict[Ensemble, Floats] = {}

    def predict(self, columns: Sequence[int], values: Floats) -> Floats:
        """Means, with a last axis of classes for multiclass."""
        forest = self.predictor.forest
        if network := self.predictor.perceptron:
            return network.means(network.altered(self.X, self._first_layer, list(columns), _by_repeat(values)))
        if forest is None:
            return self._stacked(self.predictor.predict, columns, values)
        return forest.response(np.stack([self._sums(each, columns, values) for each in forest.ensembles], axis=-1))

    def output(self, columns: Sequence[int], values: Floats) -> Floats:
        predictor = self.predictor
        if predictor.ensemble is not None:
            return self._sums(predictor.ensemble, columns, values)
        if network := predictor.perceptron:
            return predictor.of_scores(network.altered(self.X, self._first_layer, list(columns), _by_repeat(values)))
        if predictor.forest:
            return predictor.output_of(self.predict(columns, values))
        return self._stacked(predictor.output, columns, values)

    def _stacked(self, score: Callable[[Floats], Floats], columns: Sequence[int], values: Floats) -> Floats:
        values = _by_repeat(values)
        rows, width = self.X.shape
        step = max(1, STACK_CELLS // self.X.size)
        scores = []
        for start in range(0, len(values), step):
            batch = values[start : start + step]
            # Column by column in memory, as a DataFrame wants it.
            stack = np.empty((width, len(batch), rows))
            stack[:] = self._by_column[:, None, :]
            stack[list(columns)] = np.moveaxis(batch, -1, 0)
            scored = score(stack.reshape(width, -1).T)
            scores.append(scored.reshape(len(batch), rows, *scored.shape[1:]))
        return np.concatenate(scores)

    def _sums(self, ensemble: Ensemble, columns: Sequence[int], values: Floats) -> Floats:
        values, columns, bins = _by_repeat(values), list(columns), self._bins
        values = np.broadcast_to(values, (*values.shape[:2], len(columns)))
        touched = np.logical_or.reduce(ensemble.uses[columns])
        trees = np.flatnonzero(touched)
        sums = np.tile(self._sum_of_others(ensemble, touched), (len(values), 1))
        if not len(trees):
            return sums
        altered = [ensemble.grid.bins_of(column, values[..., place]) for place, column in enumerate(columns)]
        if 1 < len(sums) <= STACK_CELLS // bins.size:
            # One long pass shares out between threads better than several short ones.
            stack = np.tile(bins, len(sums))
            for column, new in zip(columns, altered, strict=True):
                stack[column] = np.broadcast_to(new, sums.shape).ravel()
            return sums + ensemble.sum_of_trees(stack, trees).reshape(sums.shape)
        original = bins[columns]
        try:
            for repeat, total in enumerate(sums):
                for column, new in zip(columns, altered, strict=True):
                    bins[column] = new[repeat]
                total += ensemble.sum_of_trees(bins, trees)
        finally:
            bins[columns] = original
        return sums

    def _sum_of_others(self, ensemble: Ensemble, touched: Mask) -> Floats:
        if touched.mean() > 0.5:
            return ensemble.base + ensemble.sum_of_trees(self._bins, np.flatnonzero(~touched))
        if ensemble not in self._unaltered:
            self._unaltered[ensemble] = ensemble.base + ensemble.sum_of_trees(self._bins)
        return self._unaltered[ensemble] - ensemble.sum_of_trees(self._bins, np.flatnonzero(touched))

    @cached_property
    def _bins(self) -> Ints:
        assert self.predictor.forest is not None
        return self.predictor.forest.grid.assign(self.X)

    @cached_property
    def _first_layer(self) -> Floats | None:
        network = self.predictor.perceptron
        assert network is not None
        return network.first_layer(self.X) if len(self.X) * len(network.first.constant) <= KEPT_CELLS else None

    @cached_property
    def _by_column(self) -> Floats:
        return np.ascontiguousarray(self.X.T)


def _by_repeat(values: Floats) -> Floats:
    return np.array(values, dtype=float, copy=None, ndmin=3)
