import numpy as np
import pytest
from scipy import stats

from secondline.stats import rating
from secondline.stats.design import Design


def test_jeffreys_and_binomial_match_known_values():
    assert rating.jeffreys(1000, 15, 0.01) == pytest.approx(0.063228, abs=1e-6)
    for defaults in (0, 1, 15):
        exact = stats.binomtest(defaults, 1000, 0.01, alternative="greater").pvalue
        assert rating.binomial(1000, defaults, 0.01) == pytest.approx(exact)


def test_hosmer_lemeshow_is_pearsons_statistic_with_a_degree_for_each_grade():
    rows, defaults, pd = np.array([500, 300, 200.0]), np.array([8, 12, 30.0]), np.array([0.01, 0.05, 0.12])
    pearson = stats.chisquare([*defaults, *(rows - defaults)], [*(rows * pd), *(rows * (1 - pd))], ddof=2)
    assert rating.hosmer_lemeshow(rows, defaults, pd) == pytest.approx(tuple(pearson))


def test_auc_matches_known_values():
    grades, defaulted = np.array([2, 3, 4, 1, 1, 2, 3]), np.array([1, 1, 1, 0, 0, 0, 0.0])
    auc, variance = rating.auc_with_variance(grades, defaulted, Design.simple(7))
    assert (auc, variance, rating.auc_fell(0.9, auc, variance)) == pytest.approx(
        (0.833333, 0.026042, 0.33976), abs=1e-6
    )


def test_concentration_matches_known_values():
    shares = np.array([0.1, 0.2, 0.4, 0.2, 0.1])
    cv = rating.variation(shares)
    found = cv, rating.herfindahl(shares), rating.concentration_rose(0.4, cv, 5)
    assert found == pytest.approx((0.547723, 0.163016, 0.273229), abs=1e-6)


def test_migration_matches_known_values():
    moves = np.array([[80, 15, 5], [10, 70, 20], [2, 18, 80.0]])
    assert rating.weighted_bandwidths(moves) == pytest.approx((0.75, 0.64))
    z = rating.migration_steps(moves / 100, np.full(3, 100))[1]
    assert z[0, 2] == pytest.approx(2.294157, abs=1e-6)
    assert np.isnan(np.diag(z)).all()
    assert np.isnan(rating.migration_steps(np.eye(3), np.full(3, 100))[1][0, 2])
