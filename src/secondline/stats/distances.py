"""Distances between two weighted samples of a number."""

import math

import numpy as np

from secondline.core.arrays import Floats


def ks_and_wasserstein(
    first: Floats, first_weights: Floats, second: Floats, second_weights: Floats
) -> tuple[float, float]:
    """The largest gap between the two distribution functions, and the area between them."""
    if not len(first) or not len(second):
        return math.nan, math.nan
    (first, rises), (second, falls) = _in_order(first, first_weights), _in_order(second, second_weights)
    values = np.append(first, second)
    # A stable sort only has to merge the two runs.
    order = np.argsort(values, kind="stable")
    gaps, widths = np.abs(np.cumsum(np.append(rises, -falls)[order]))[:-1], np.diff(values[order])
    return float((gaps * (widths > 0)).max()), float(gaps @ widths)


def _in_order(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The sorted values, and their shares."""
    if (weights == weights[0]).all():
        return np.sort(values), weights / weights.sum()
    order = np.argsort(values)
    return values[order], weights[order] / weights.sum()
