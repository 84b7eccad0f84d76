import numpy as np
import pytest
from scipy import stats
from statsmodels.api import WLS
from statsmodels.stats.multitest import multipletests

from secondline.core.schema import Column
from secondline.stats.binning import Bins, quantiles
from secondline.stats.by_group import by_group
from secondline.stats.design import Design
from secondline.stats.multiple import holm
from secondline.stats.psi import psi


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_an_unweighted_interval_is_students(rng):
    values = rng.normal(size=25)
    estimate = Design.simple(25).mean(values)
    assert (estimate.low, estimate.high) == pytest.approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))


def test_groups_give_the_cluster_robust_error(rng):
    groups = np.repeat(np.arange(40), 5)
    values = rng.normal(size=40)[groups] + rng.normal(size=200)
    reference = WLS(values, np.ones(200)).fit(cov_type="cluster", cov_kwds={"groups": groups})
    assert Design(np.ones(200), groups).mean(values).se == pytest.approx(reference.bse[0])


def test_counts_equal_repeated_rows_and_sampling_weights_have_no_scale(rng):
    values, counts = rng.exponential(size=50), rng.integers(1, 5, 50)
    repeated = Design.simple(counts.sum()).mean(np.repeat(values, counts))
    assert Design(counts.astype(float), counts=True).mean(values).se == pytest.approx(repeated.se)
    assert Design(counts * 1000.0).mean(values).se == pytest.approx(Design(counts * 1.0).mean(values).se)


def test_skewed_noise_is_not_accused_more_than_promised(rng):
    design, ours, students = Design.simple(200), 0, 0
    for values in 1 - rng.exponential(size=(4000, 200)):
        ours += design.p_above(design.average(values)) < 0.01
        students += values.mean() / values.std(ddof=1) * 200**0.5 > 2.345
    assert ours / 4000 < 0.014 < students / 4000


def test_folds_keep_groups_together_and_spread_rare_events(rng):
    groups = rng.integers(0, 30, 300)
    folds = Design(np.ones(300), groups).folds(5, rng)
    assert all(len(set(folds[groups == group])) == 1 for group in set(groups))
    events = (np.arange(300) < 10).astype(float)
    assert np.bincount(Design.simple(300).folds(5, rng, events), events).tolist() == [2] * 5


def test_holm_equals_statsmodels(rng):
    p_values = rng.random(12) ** 4
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_weighted_quantiles_equal_those_of_repeated_rows(rng):
    values, counts, levels = rng.normal(size=40), rng.integers(1, 5, 40), np.arange(1, 10) / 10
    assert quantiles(values, levels, counts * 0.1).tolist() == quantiles(np.repeat(values, counts), levels).tolist()


def test_special_codes_and_missing_values_get_bins_of_their_own():
    values = np.array([*range(1, 21), -9, np.nan])
    bins = Bins.fit(Column("x", "numeric", special=(-9.0,)), values, 2)
    table = by_group(bins.assign(values), bins.labels, np.arange(22.0), Design.simple(22))
    assert table["group"].tolist() == ["≤ 10", "> 10", "(code −9)", "(missing)"]
    assert table["value"].tolist() == pytest.approx([4.5, 14.5, 20, 21])


def test_psi_has_its_closed_form_and_stays_finite():
    assert psi(np.array([0.5, 0.5]), np.array([0.25, 0.75]), 100, 100) == pytest.approx(0.25 * np.log(3))
    assert 1 < psi(np.array([1.0, 0.0]), np.array([0.5, 0.5]), 100, 100) < 5
