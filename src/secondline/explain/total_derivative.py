"""Accumulated total derivative effects, or ATDEV (Liu and others 2018).

When a feature rises, those that are correlated with it move too. Its total effect is its own accumulated local
effect plus what comes through each of the others.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from secondline.core.arrays import Floats
from secondline.explain.accumulated import Axis
from secondline.explain.held import HeldRows
from secondline.explain.splines import hats, knots_of

FEWEST_KNOTS, ROWS_A_KNOT = 6, 500
SLOPE_BINS = 50
"""A row's slope is the change across its quantile bin, which suits skewed features and counts a tree's step once."""


@dataclass(frozen=True)
class TotalEffect:
    feature: int
    points: Floats
    own: Floats
    through: dict[int, Floats]


def total_effects(held: HeldRows, shares: Floats, features: Sequence[int], bins: int = 20) -> Iterator[TotalEffect]:
    """For the numbers among these features."""
    schema, X = held.predictor.schema, held.X
    axes = [Axis.of(schema, X, shares, j, bins) for j, column in enumerate(schema) if not column.categorical]
    moving = {axis.feature: axis for axis in axes if len(axis.edges) > 1}
    slopes = _slopes([Axis.of(schema, X, shares, j, SLOPE_BINS) for j in moving], held)
    centred = {j: np.where(each.on, X[:, j] - np.median(each.edges), 0) for j, each in moving.items()}
    for axis in (moving[j] for j in features if j in moving):
        values = X[:, axis.feature]
        count = max(FEWEST_KNOTS, min(int(axis.on.sum()) // ROWS_A_KNOT, bins + 1))
        knots = knots_of(values[axis.on], count, shares[axis.on])
        basis, through = hats(np.where(axis.on, values, knots[0]), knots), {}
        steps_of_basis = np.diff(hats(axis.edges, knots), axis=0)
        weighted = basis.T * (shares * axis.on)
        gram = weighted @ basis
        for other in (each for each in moving.values() if each is not axis):
            of_both = gram if other.on.all() else (weighted * other.on) @ basis
            heights = np.linalg.lstsq(of_both, weighted @ centred[other.feature])[0]
            steps = axis.bin_means(slopes[other.feature], shares) * (steps_of_basis @ heights)
            through[other.feature] = axis.accumulate(steps, shares)
        own = axis.accumulate(axis.bin_means(axis.change_across_bin(held), shares), shares)
        yield TotalEffect(axis.feature, axis.edges, own, through)


def _slopes(axes: list[Axis], held: HeldRows) -> dict[int, Floats]:
    ends = zip(axes, held.outputs(axis.bin_edges() for axis in axes), strict=True)
    return {axis.feature: (above - below) * axis.on / np.diff(axis.edges)[axis.bin] for axis, (below, above) in ends}
