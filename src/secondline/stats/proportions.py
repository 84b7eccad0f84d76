"""Shares of rows, and comparisons of two groups' shares, that hold near 0 and 1 and in small groups."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from secondline.core.arrays import Floats, Mask
from secondline.core.estimate import CONFIDENCE, Estimate
from secondline.stats.design import Design

_Z = float(ndtri((1 + CONFIDENCE) / 2))


@dataclass(frozen=True)
class Proportion:
    value: float
    size: float
    """How many independent, equally weighted rows it is worth: for a simple sample, its rows."""

    @classmethod
    def of(cls, marked: Mask | Floats, design: Design) -> "Proportion":
        if not len(design):
            return cls(math.nan, 0.0)
        marked, size = marked.astype(float), design.effective_size
        if marked.min() == marked.max():
            return cls(float(marked[0]), size)
        mean = design.mean(marked)
        if size >= 2 and mean.se > 0:
            # Weights that go with the mark can cost more than their spread alone shows.
            size = min(size, mean.value * (1 - mean.value) / mean.se**2 * size / (size - 1))
        return cls(mean.value, size)

    @property
    def count(self) -> float:
        return self.value * self.size

    @property
    def estimate(self) -> Estimate:
        """With Wilson's interval."""
        if not self.size:
            return Estimate(math.nan)
        variance, pull = self.value * (1 - self.value) / self.size, _Z**2 / self.size
        centre = (self.value + pull / 2) / (1 + pull)
        reach = _Z * math.sqrt(variance + pull / (4 * self.size)) / (1 + pull)
        low, high = min(centre - reach, self.value), max(centre + reach, self.value)
        return Estimate(self.value, low, high, math.sqrt(variance)).within(0.0, 1.0)

    def p_below(self, other: "Proportion") -> float:
        """Fisher's one-sided exact test against a share at least as large as the other's."""
        from scipy.stats import hypergeom

        rows, other_rows = round(self.size), round(other.size)
        if not (rows and other_rows):
            return 1.0
        count, other_count = round(self.value * rows), round(other.value * other_rows)
        return float(hypergeom.cdf(count, rows + other_rows, count + other_count, rows))


def difference(first: Estimate, second: Estimate) -> Estimate:
    """`first - second` for independent estimates, with an interval built from theirs (Newcombe)."""
    value = first.value - second.value
    low = value - math.hypot(first.value - first.low, second.high - second.value)
    high = value + math.hypot(first.high - first.value, second.value - second.low)
    return Estimate(value, low, high, math.hypot(first.se, second.se))


def ratio(first: Estimate, second: Estimate) -> Estimate:
    """`first / second` for independent positive estimates: the ratios r at which `first - r * second` may be 0."""
    if not second.value > 0:
        return Estimate(math.nan)
    product = first.value * second.value

    def root(above: float, below: float) -> tuple[float, float, float]:
        top, bottom = above * (2 * first.value - above), below * (2 * second.value - below)
        return top, bottom, product + math.sqrt(np.maximum(product**2 - top * bottom, 0))

    top, _, low_root = root(first.low, second.high)
    _, bottom, high_root = root(first.high, second.low)
    low, high = top / low_root if low_root else 0.0, high_root / bottom if bottom else math.inf
    return Estimate(first.value / second.value, low, high)


def p_nonzero(estimate: Estimate) -> float:
    """The two-sided normal p-value. Without a standard error there is no evidence."""
    return 2 * float(ndtr(-abs(estimate.value) / estimate.se)) if estimate.se > 0 else 1.0
