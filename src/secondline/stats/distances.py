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
    values, place = np.unique(np.append(first, second), return_inverse=True)
    signed = np.append(first_weights / first_weights.sum(), -second_weights / second_weights.sum())
    gaps = np.abs(np.cumsum(np.bincount(place, signed)))[:-1]
    return float(gaps.max(initial=0)), float(gaps @ np.diff(values))
