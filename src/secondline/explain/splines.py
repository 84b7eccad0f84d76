"""Linear splines."""

import numpy as np

from secondline.core.arrays import Floats
from secondline.stats.binning import quantiles


def knots_of(values: Floats, count: int, weights: Floats) -> Floats:
    """Evenly spaced quantiles from the least value to the greatest."""
    return np.unique(quantiles(values, np.linspace(0, 1, count), weights)) if len(values) else values


def hats(values: Floats, knots: Floats) -> Floats:
    """One column a knot. The coefficients of a fit are its heights at the knots, and it is flat beyond them."""
    return np.array([np.interp(values, knots, peak) for peak in np.eye(len(knots))]).reshape(len(knots), len(values)).T
