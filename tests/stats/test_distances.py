import numpy as np
import pytest
from scipy import stats

from secondline.stats.distances import ks_and_wasserstein


def test_whole_weights_give_scipys_distances_for_repeated_rows():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=300).round(1), rng.gamma(2, size=200).round(1)
    counts = rng.integers(1, 4, 300), rng.integers(1, 4, 200)
    repeated = np.repeat(first, counts[0]), np.repeat(second, counts[1])
    expected = stats.ks_2samp(*repeated).statistic, stats.wasserstein_distance(*repeated)
    assert ks_and_wasserstein(first, counts[0], second, counts[1]) == pytest.approx(expected)
