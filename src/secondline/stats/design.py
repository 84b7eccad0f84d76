"""Standard errors and tests that hold under weights, repeated rows of a group, and uneven noise.

Every statistic here is a value with each row's influence on it: to first order, its error is the
weighted mean of the influences. That gives intervals and paired differences without resampling.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import stdtr, stdtrit

from secondline.core.arrays import Floats, Ints, Rows, stable_order
from secondline.core.estimate import CONFIDENCE, Estimate


@dataclass(frozen=True)
class Statistic:
    value: float
    influence: Floats

    def __sub__(self, other: "Statistic") -> "Statistic":
        return Statistic(self.value - other.value, self.influence - other.influence)

    def __truediv__(self, other: "Statistic") -> "Statistic":
        if other.value == 0:
            return Statistic(math.nan, np.full_like(self.influence, np.nan))
        ratio = self.value / other.value
        return Statistic(ratio, (self.influence - ratio * other.influence) / other.value)

    def scaled(self, factor: float, shift: float = 0.0) -> "Statistic":
        return Statistic(self.value * factor + shift, self.influence * factor)


@dataclass(frozen=True)
class Design:
    """How the rows were sampled."""

    weights: Floats
    groups: Ints | None = None
    """Rows with one code are not independent of each other."""
    counts: bool = False
    """Whether a weight counts identical rows. Otherwise scaling the weights changes nothing."""

    @classmethod
    def simple(cls, rows: int) -> "Design":
        return cls(np.ones(rows))

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: Rows) -> "Design":
        return Design(self.weights[rows], None if self.groups is None else self.groups[rows], self.counts)

    @cached_property
    def shares(self) -> Floats:
        return self.weights / self.weights.sum()

    @cached_property
    def units(self) -> Ints:
        """For each row, its independent unit, numbered from 0."""
        return np.arange(len(self)) if self.groups is None else np.unique(self.groups, return_inverse=True)[1]

    @cached_property
    def is_simple(self) -> bool:
        """Whether the rows are independent and each counts once."""
        return self.groups is None and not self.counts and bool((self.weights == self.weights[:1]).all())

    @cached_property
    def unit_count(self) -> int:
        return len(self) if self.groups is None else int(self.units.max()) + 1

    @cached_property
    def effective_size(self) -> float:
        """The number of equally weighted independent units that would be as informative (Kish)."""
        if self.counts and self.groups is None:
            return float(self.weights.sum())
        return float(1 / (self._unit_totals(self.shares) ** 2).sum())

    def average(self, values: Floats) -> Statistic:
        value = _dot(self.shares, values)
        return Statistic(value, values - value)

    def mean(self, values: Floats) -> Estimate:
        return self.estimate(self.average(values))

    def estimate(self, statistic: Statistic) -> Estimate:
        if self.effective_size < 2:
            return Estimate(statistic.value)
        se = math.sqrt(self._moment(statistic, 2) * self.effective_size / (self.effective_size - 1))
        reach = se * float(stdtrit(self.effective_size - 1, (1 + CONFIDENCE) / 2))
        return Estimate(statistic.value, statistic.value - reach, statistic.value + reach, se)

    def known_error(self, variances: Floats) -> float:
        """The standard error of a mean of independent rows whose own variances are known."""
        per_row = self.shares / self.weights.sum() if self.counts else self.shares**2
        return math.sqrt(max(_dot(per_row, variances), 0.0))

    def p_above(self, statistic: Statistic, null: float = 0.0) -> float:
        """The one-sided p-value against a true value of at most `null`.

        Skewed influences make a t-test far too eager in one tail, so this is the more cautious of the
        plain test and Hall's (1992) correction for skewness.
        """
        se = self.estimate(statistic).se
        if not se > 0:
            return 0.0 if se == 0 and statistic.value > null else 1.0
        t = (statistic.value - null) / se
        skew = self._moment(statistic, 3) / se**3
        corrected = t + skew * t**2 / 3 + skew**2 * t**3 / 27 + skew / 6
        return float(stdtr(self.effective_size - 1, -min(t, corrected)))

    def p_differs(self, statistic: Statistic, null: float = 0.0) -> float:
        """The two-sided p-value."""
        return min(1.0, 2 * min(self.p_above(statistic, null), self.p_above(statistic.scaled(-1), -null)))

    def folds(self, count: int, rng: np.random.Generator, strata: Floats | None = None) -> Ints:
        """A random fold for each row. A group stays together; without groups, strata are spread evenly."""
        order = rng.permutation(self.unit_count)
        if strata is not None and self.groups is None:
            order = order[stable_order(strata[order])]
        fold_of_unit = np.empty(len(order), dtype=np.intp)
        fold_of_unit[order] = np.arange(len(order)) % count
        return fold_of_unit if self.groups is None else fold_of_unit[self.units]

    def _unit_totals(self, values: Floats) -> Floats:
        return values if self.groups is None else np.bincount(self.units, values)

    def _moment(self, statistic: Statistic, order: int) -> float:
        """The second or third central moment of the statistic."""
        if self.counts and self.groups is None:
            return _dot(self.shares, statistic.influence**order) / self.effective_size ** (order - 1)
        totals = self._unit_totals(self.shares * statistic.influence)
        return _dot(totals if order == 2 else totals * totals, totals)


def _dot(a: Floats, b: Floats) -> float:
    """Not through BLAS, whose idle threads would go on spinning on the cores that the tree engine needs."""
    return float((a * b).sum())
