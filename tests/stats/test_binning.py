import numpy as np
import pytest

from secondline.core.arrays import stable_order
from secondline.core.schema import Column
from secondline.stats.binning import Bins, quantiles
from secondline.stats.by_group import rows_by_group


@pytest.mark.parametrize("rows", [1, 7, 100, 1001])
def test_quantiles_invert_the_distribution_function(rows):
    rng = np.random.default_rng(rows)
    values, weights, levels = rng.normal(size=rows), rng.integers(1, 4, rows), np.array([0, 0.25, 0.5, 0.875, 1])
    assert np.array_equal(quantiles(values, levels), np.quantile(values, levels, method="inverted_cdf"))
    repeated = np.quantile(np.repeat(values, weights), levels, method="inverted_cdf")
    assert np.array_equal(quantiles(values, levels, weights * 0.1), repeated)


@pytest.mark.parametrize("digits", [0, 1, 9])
def test_a_row_gets_the_same_bin_among_few_rows_and_many(digits):
    values = np.random.default_rng(0).normal(size=10_000).round(digits)
    values[:4] = np.nan, np.inf, -np.inf, -9
    bins = Bins.fit(Column("x", "numeric", special=(-9.0,)), values[4:], 12)
    assigned = bins.assign(values)
    assert assigned[:4].tolist() == [len(bins) - 1, bins.ordinary - 1, 0, bins.ordinary]
    assert np.array_equal(assigned, np.concatenate([bins.assign(part) for part in np.split(values, 10)]))


def test_many_rows_at_the_largest_value_get_a_bin_of_their_own():
    bins = Bins.fit(Column("x", "numeric"), np.minimum(np.arange(100.0), 45), 4)
    assert bins.cuts.tolist() == [24, 44]


@pytest.mark.parametrize("scale", [1, 0.5, 40_000])
def test_codes_are_ordered_and_grouped_whatever_their_size(scale):
    codes = np.random.default_rng(0).integers(-2, 5, 300) * scale
    assert stable_order(codes).tolist() == sorted(range(300), key=codes.__getitem__)
    expected = [(code, np.flatnonzero(codes == code).tolist()) for code in np.unique(codes)]
    assert [(code, rows.tolist()) for code, rows in rows_by_group(codes)] == expected
    assert not list(rows_by_group(codes[:0]))
