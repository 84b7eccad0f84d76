import numpy as np
import pytest
from scipy.stats import betabinom

from secondline.stats.conformal import conformal_quantile, p_undercovers
from secondline.stats.design import Design
from secondline.stats.proportions import Proportion


@pytest.mark.parametrize(("count", "expected"), [(19, 18), (9, 9), (8, np.inf), (100, 91), (0, np.inf)])
def test_the_quantile_is_the_conformal_rank(count, expected):
    assert conformal_quantile(np.arange(count, 0.0, -1), 0.9, Design.simple(count)) == expected


def test_counts_act_as_repeated_rows():
    rng = np.random.default_rng(0)
    scores, counts = rng.normal(size=50), rng.integers(1, 5, 50)
    repeated = conformal_quantile(np.repeat(scores, counts), 0.9, Design.simple(counts.sum()))
    assert conformal_quantile(scores, 0.9, Design(counts * 1.0, counts=True)) == repeated


def test_misses_are_beta_binomial():
    assert p_undercovers(Proportion(0.85, 400), 0.9, 199) == pytest.approx(betabinom.sf(59, 400, 20, 180))


@pytest.mark.parametrize("kind", ["plain", "weights", "groups"])
def test_exchangeable_rows_are_accused_no_more_often_than_stated(kind):
    """A small calibration set beside many new rows, where a binomial test would accuse a third of the runs."""
    rng = np.random.default_rng(1)

    def rows(count):
        groups = np.arange(count) // 5
        if kind == "groups":
            return rng.normal(size=count)[groups] + 0.3 * rng.normal(size=count), Design(np.ones(count), groups)
        scores = rng.normal(size=count)
        return scores, Design(
            np.exp(0.4 * scores + 0.4 * rng.normal(size=count)) if kind == "weights" else np.ones(count)
        )

    p_values = []
    for _ in range(400):
        (known, calibration), (new, design) = rows(300), rows(3000)
        limit = conformal_quantile(known, 0.9, calibration)
        units = Proportion.of(known <= limit, calibration).size
        p_values.append(p_undercovers(Proportion.of(new <= limit, design), 0.9, units))
    assert 0.005 < np.mean(np.array(p_values) < 0.05) < 0.08
