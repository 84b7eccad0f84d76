"""Rows' outputs at very many values of one feature."""

from functools import partial

import numpy as np

from secondline.core.arrays import Floats
from secondline.trees.ensemble import Ensemble
from secondline.trees.threads import in_ranges

FEWEST_POINTS = 150
"""With fewer, scoring the rows at each point is as fast."""


def swept(ensemble: Ensemble, X: Floats, feature: int, points: Floats) -> Floats:
    """Each row's output (a line) at each point (a column), up to rounding."""
    from secondline.trees.kernels.sweep import add_steps

    steps = np.zeros((len(X), ensemble.grid.sizes[feature] + 1))
    steps[:, 0] = ensemble.base
    add = partial(add_steps, ensemble.nodes, ensemble.depth, ensemble.grid.assign(X), feature, steps)
    in_ranges(add, len(X), len(ensemble) * FEWEST_POINTS)
    return np.cumsum(steps, axis=1, out=steps).take(ensemble.grid.bins_of(feature, points), axis=1)
