"""Rows that are scored again and again with a few columns altered."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from secondline.core.arrays import Floats, Ints, Mask
from secondline.core.cores import side_by_side
from secondline.trees.ensemble import Ensemble
from secondline.trees.runs import offsets

if TYPE_CHECKING:
    from secondline.explain.perceptron import Perceptron
    from secondline.explain.predictor import Predictor

BATCH_CELLS, KEPT_CELLS = 2_000_000, 10_000_000
STACK_CELLS = 1_000_000
"""Enough to spread the cost of a call. More would push a model's own arrays out of the cache."""
GROUP_PREDICTIONS = 500_000
"""Changes are taken until they ask for so many, which bounds the values and scores in memory."""
Change = tuple[Sequence[int], Floats]
"""Some columns, and the values that they are given."""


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
        return next(self.predictions([(columns, values)]))

    def output(self, columns: Sequence[int], values: Floats) -> Floats:
        return next(self.outputs([(columns, values)]))

    def predictions(self, changes: Iterable[Change]) -> Iterator[Floats]:
        """`predict` of each change. Asked for together, small ones share the calls of a model's own code."""
        if network := self.predictor.perceptron:
            return map(network.means, self._scores(network, changes))
        if forest := self.predictor.forest:
            sums = (np.stack([self._sums(each, *change) for each in forest.ensembles], axis=-1) for change in changes)
            return map(forest.response, sums)
        return self._stacked(self.predictor.predict, changes)

    def outputs(self, changes: Iterable[Change]) -> Iterator[Floats]:
        predictor = self.predictor
        if (ensemble := predictor.ensemble) is not None:
            return (self._sums(ensemble, *change) for change in changes)
        if network := predictor.perceptron:
            return map(predictor.of_scores, self._scores(network, changes))
        if predictor.forest:
            return map(predictor.output_of, self.predictions(changes))
        return self._stacked(predictor.output, changes)

    def _grouped(self, changes: Iterable[Change]) -> Iterator[list[tuple[list[int], Floats]]]:
        group, predictions = [], 0
        for columns, values in changes:
            group.append((list(columns), _by_repeat(values)))
            predictions += len(group[-1][1]) * len(self.X)
            if predictions >= GROUP_PREDICTIONS:
                yield group
                group, predictions = [], 0
        if group:
            yield group

    def _scores(self, network: "Perceptron", changes: Iterable[Change]) -> Iterator[Floats]:
        first_layer = self._first_layer
        for group in self._grouped(changes):
            # Without a hidden layer there is too little to share. Some values go through the model's preprocessing.
            shared = len(group) > 1 and bool(network.later) and network.model.thread_safe
            yield from side_by_side(lambda change: network.altered(self.X, first_layer, *change), group, safe=shared)

    def _stacked(self, score: Callable[[Floats], Floats], changes: Iterable[Change]) -> Iterator[Floats]:
        rows, width = self.X.shape
        step = max(1, STACK_CELLS // self.X.size)
        for group in self._grouped(changes):
            firsts, scores = offsets(np.array([len(values) for _, values in group])).tolist(), []
            for start in range(0, firsts[-1], step):
                # Column by column in memory, as a DataFrame wants it.
                stack = np.empty((width, min(step, firsts[-1] - start), rows))
                stack[:] = self._by_column[:, None, :]
                for (columns, values), first in zip(group, firsts, strict=False):
                    if len(own := values[max(start - first, 0) : max(start + step - first, 0)]):
                        place = max(first - start, 0)
                        stack[columns, place : place + len(own)] = np.moveaxis(own, -1, 0)
                scored = score(stack.reshape(width, -1).T)
                scores.append(scored.reshape(-1, rows, *scored.shape[1:]))
            yield from np.split(np.concatenate(scores), firsts[1:-1])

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
