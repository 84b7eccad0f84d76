"""Bounded, complete inputs for the fully connected networks."""

from dataclasses import dataclass

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.core.schema import MISSING, Column
from secondline.models.interpretable.problem import Problem
from secondline.stats.binning import Bins, quantiles

MOST_DUMMIES = 60
RANK_KNOTS = 33
BLOCK = 16_384


@dataclass(frozen=True)
class Scaling:
    """A rising map of one number that is flat outside the training range, or dummies for one category."""

    knots: Floats
    """Values of the number, or the codes of the levels that have a dummy."""
    heights: Floats | None
    flags_missing: bool

    def columns(self, values: Floats) -> list[Floats]:
        missing = np.isnan(values)
        if self.heights is None:
            found = [values == code for code in self.knots]
        else:
            found = [np.where(missing, 0.0, np.interp(values, self.knots, self.heights))]
        return [*found, missing] if self.flags_missing else found

    def bounds(self) -> list[tuple[float, float]]:
        own = [(0.0, 1.0)] * len(self.knots) if self.heights is None else [(self.heights[0], self.heights[-1])]
        return own + [(0.0, 1.0)] * self.flags_missing

    def names(self, column: Column) -> list[str]:
        levels = [column.spell(code) for code in self.knots] if self.heights is None else []
        own = [] if self.heights is None else [column.name]
        return own + [f"{column.name} = {level}" for level in levels + [MISSING] * self.flags_missing]


@dataclass(frozen=True)
class DenseInputs:
    scalings: tuple[Scaling, ...]

    @classmethod
    def fit(cls, problem: Problem, ranks: bool) -> "DenseInputs":
        """Numbers get mean 0 and variance 1; with `ranks`, after a map to their quantiles, which tames skew."""
        return cls(
            tuple(_scaling(column, problem.X[:, j], problem.weights, ranks) for j, column in enumerate(problem.schema))
        )

    @property
    def box(self) -> Floats:
        """The least and greatest value of each input, whatever the row."""
        return np.array([ends for scaling in self.scalings for ends in scaling.bounds()]).reshape(-1, 2).T

    @property
    def first_inputs(self) -> Ints:
        """For each feature, the position of its first input."""
        return np.cumsum([0, *(len(scaling.bounds()) for scaling in self.scalings)])[:-1]

    def transform(self, X: Floats, dtype: type = float) -> Floats:
        dense: Floats = np.empty((len(X), self.box.shape[1]), dtype)
        for rows in blocks(len(X)):
            columns = [each for j, scaling in enumerate(self.scalings) for each in scaling.columns(X[rows, j])]
            dense[rows] = np.array(columns, dtype).T
        return dense


def blocks(rows: int) -> list[slice]:
    """Pieces small enough that a layer's activations stay in the cache."""
    return [slice(start, start + BLOCK) for start in range(0, rows, BLOCK)]


def _scaling(column: Column, values: Floats, weights: Floats, ranks: bool) -> Scaling:
    present = ~np.isnan(values)
    flags_missing = not present.all()
    if column.categorical:
        return Scaling(Bins.fit(column, values, MOST_DUMMIES, weights).cuts, None, flags_missing)
    if not present.any():
        return Scaling(np.zeros(1), np.zeros(1), flags_missing)
    values, weights = values[present], weights[present]
    levels = np.linspace(0, 1, RANK_KNOTS if ranks else 2)
    knots, which = np.unique(quantiles(values, levels, weights), return_inverse=True)
    heights = np.bincount(which, levels) / np.bincount(which)
    if ranks and len(distinct := np.unique(values)) > len(knots):
        # Where most rows share one value, quantiles of the rows alone would squash all the others.
        spread = quantiles(distinct, levels)
        both = np.union1d(knots, spread)
        knots, heights = both, np.interp(both, knots, heights) + np.searchsorted(distinct, both) / len(distinct)
    mapped = np.interp(values, knots, heights)
    centre = np.average(mapped, weights=weights)
    deviation = np.sqrt(np.average((mapped - centre) ** 2, weights=weights))
    return Scaling(knots, (heights - centre) / (deviation or 1.0), flags_missing)
