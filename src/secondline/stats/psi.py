"""The population stability index."""

import numpy as np

from secondline.core.arrays import Floats, Ints


def bin_shares(bins: Ints, count: int, weights: Floats) -> Floats:
    return np.bincount(bins, weights, minlength=count) / weights.sum()


def psi(expected: Floats, actual: Floats, expected_rows: float, actual_rows: float) -> float:
    """PSI between two vectors of bin shares.

    A bin that is empty on one side counts as half a row there (at most the other side's share), which
    keeps the index finite.
    """
    used = (expected > 0) | (actual > 0)
    expected, actual = expected[used], actual[used]
    before = np.where(expected > 0, expected, np.minimum(0.5 / expected_rows, actual))
    after = np.where(actual > 0, actual, np.minimum(0.5 / actual_rows, expected))
    return float((after - before) @ np.log(after / before))
