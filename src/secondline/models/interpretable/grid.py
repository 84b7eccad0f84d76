"""Training rows placed on the features' axes, so that effects can be fitted as tables."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from secondline.core.arrays import Floats, Ints, draw_rows
from secondline.models.interpretable import kernels
from secondline.models.interpretable.axes import Axis, nested_axes
from secondline.models.interpretable.effects import Additive, Effect, Term
from secondline.models.interpretable.problem import Problem

FINE_NODES = 256
MOST_PLACING_ROWS = 200_000


class Layout:
    """Several tables, end to end in one flat array."""

    def __init__(self, grid: "Grid", terms: Sequence[Term], fine: bool = True) -> None:
        """Pairs lie on the coarse axes. Main effects lie on the fine ones, unless told otherwise."""
        self.terms = list(terms)
        features = len(grid.problem.schema)
        columns = [[j + features * (fine and len(term) == 1) for j in term] for term in terms]
        self.axes = [tuple(grid.axes[column] for column in each) for each in columns]
        self.shapes = [tuple(grid.sizes[column] for column in each) for each in columns]
        self.starts = np.cumsum([0, *(shape[0] * (*shape, 1)[1] for shape in self.shapes)])
        lines = [
            [*(*each, -1)[:2], start, shape[-1]]
            for each, start, shape in zip(columns, self.starts, self.shapes, strict=False)
        ]
        self.lines = np.array(lines, dtype=np.int64).reshape(-1, 4)
        self.size = int(self.starts[-1] + self.lines[:, 3].max(initial=0) + 2)

    def margin(self, flat: Floats, places: Floats) -> Floats:
        totals = np.zeros(places.shape[1])
        kernels.look_up(flat, self.lines, places, totals)
        return totals

    def totals(self, values: Floats, places: Floats) -> Floats:
        """The sum of the rows' values at each cell, flat."""
        flat = np.zeros(self.size)
        kernels.spread(values, self.lines, places, flat)
        return flat

    def tables(self, flat: Floats) -> list[Floats]:
        return [
            flat[a:b].reshape(shape) for a, b, shape in zip(self.starts, self.starts[1:], self.shapes, strict=False)
        ]

    def effects(self, flat: Floats) -> list[Effect]:
        return [Effect(*each) for each in zip(self.terms, self.axes, self.tables(flat.copy()), strict=True)]

    def flatten(self, tables: Sequence[Floats]) -> Floats:
        return np.concatenate([*(table.ravel() for table in tables), np.zeros(self.size - self.starts[-1])])


class Grid:
    def __init__(self, problem: Problem, nodes: int) -> None:
        self.problem = problem
        rows = self.sample(MOST_PLACING_ROWS)
        nested = [
            nested_axes(column, problem.X[rows, j], problem.weights[rows], FINE_NODES, nodes)
            for j, column in enumerate(problem.schema)
        ]
        self.fine: list[Axis] = [fine for fine, _ in nested]
        self.coarse: list[Axis] = [coarse for _, coarse in nested]
        self.axes = self.coarse + self.fine
        self.sizes = [len(axis) for axis in self.axes]
        self.all_places = np.empty((len(self.axes), len(problem)), np.float32)
        for column, axis in enumerate(self.axes):
            self.all_places[column] = axis.place(problem.X[:, column % len(nested)])
        self._masses: dict[tuple[Term, bool], Floats] = {}
        self.mains: list[Term] = [(j,) for j in range(len(nested)) if np.ptp(self.all_places[len(nested) + j]) > 0]
        """The features that vary."""

    def sample(self, most: int) -> Ints:
        rows = len(self.problem)
        return draw_rows(rows, most, self.problem.rng)

    def places(self, rows: Ints) -> Floats:
        return self.all_places.take(rows, axis=1)

    def coarse_places(self, rows: Ints) -> Floats:
        """Quick for rows in random order, such as a batch."""
        return np.ascontiguousarray(self._coarse_by_row.take(rows, axis=0).T)

    @cached_property
    def _coarse_by_row(self) -> Floats:
        return np.ascontiguousarray(self.all_places[: len(self.coarse)].T)

    def mass(self, term: Term, fine: bool = True) -> Floats:
        """The training weight on each cell."""
        if (term, fine) not in self._masses:
            layout = Layout(self, [term], fine)
            self._masses[term, fine] = layout.tables(layout.totals(self.problem.weights, self.all_places))[0]
        return self._masses[term, fine]

    def purified(self, model: Additive) -> Additive:
        """Purified on the training rows, with every main effect on its fine axis."""
        zeros = [Effect((j,), (self.fine[j],), np.zeros(len(self.fine[j]))) for j in set().union(*model.effects)]
        whole = Additive.of(model.intercept, [*zeros, *model.effects.values()])
        return whole.purified(lambda effect: self.mass(effect.term))

    def margin(self, model: Additive, places: Floats) -> Floats:
        """Of a model whose main effects lie on the fine axes."""
        layout = Layout(self, list(model.effects))
        return model.intercept + layout.margin(layout.flatten([e.table for e in model.effects.values()]), places)
