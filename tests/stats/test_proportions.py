import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from secondline.stats.design import Design
from secondline.stats.proportions import Proportion, difference, ratio


def counted(marked, rows):
    return Proportion.of(np.arange(rows) < marked, Design.simple(rows))


@pytest.mark.parametrize("marked", [0, 3, 40])
def test_intervals_and_the_exact_test_match_other_libraries(marked):
    first, second = counted(marked, 40), counted(100, 200)
    assert (first.estimate.low, first.estimate.high) == pytest.approx(proportion_confint(marked, 40, method="wilson"))
    gap = difference(first.estimate, second.estimate)
    assert (gap.low, gap.high) == pytest.approx(confint_proportions_2indep(marked, 40, 100, 200, method="newcomb"))
    fisher = stats.fisher_exact([[marked, 40 - marked], [100, 100]], alternative="less").pvalue
    assert first.p_below(second) == pytest.approx(fisher)


def test_the_interval_of_a_ratio_covers_the_truth():
    rng = np.random.default_rng(0)
    found = [
        ratio(Proportion(a / 40, 40).estimate, Proportion(b / 90, 90).estimate)
        for a, b in zip(rng.binomial(40, 0.3, 3000), rng.binomial(90, 0.5, 3000), strict=True)
    ]
    assert 0.935 < np.mean([each.low <= 0.6 <= each.high for each in found]) < 0.965


def test_repeated_rows_of_a_group_add_no_information():
    marked = np.repeat(np.arange(50) < 10, 4)
    assert Proportion.of(marked, Design(np.full(200, 7.0), np.repeat(np.arange(50), 4))).size == pytest.approx(50)
