"""The one correction for many tests."""

from collections.abc import Sequence

import numpy as np

from secondline.core.arrays import Floats


def holm(p_values: Sequence[float] | Floats) -> Floats:
    """Adjusted p-values that bound the chance of any false alarm, whatever the tests' dependence."""
    given = np.nan_to_num(np.asarray(p_values, dtype=float), nan=1.0)
    order = np.argsort(given)
    adjusted = np.empty(len(given))
    adjusted[order] = np.maximum.accumulate(given[order] * np.arange(len(given), 0, -1))
    return np.minimum(adjusted, 1.0)
