"""The conformal quantile, and how far coverage may stray by chance, under weights and groups."""

import math

import numpy as np
from scipy.special import betaln, gammaln

from secondline.core.arrays import Floats
from secondline.stats.binning import quantiles
from secondline.stats.design import Design
from secondline.stats.proportions import Proportion

MOST_UNITS = 1_000_000
"""Beyond this many, the exact sum gains nothing that a finding's size would let through."""


def conformal_quantile(scores: Floats, level: float, design: Design) -> float:
    """The ceil((n + 1) * level)-th smallest of n scores, which is infinite when there is none.

    With weights it is the weighted quantile at the same level, n being their effective number.
    """
    if not len(scores):
        return math.inf
    rows = Design(design.weights, None, design.counts).effective_size
    needed = level * (rows + 1) / rows
    return math.inf if needed > 1 + 1e-12 else float(quantiles(scores, np.array([min(needed, 1)]), design.weights)[0])


def p_undercovers(covered: Proportion, level: float, calibration_units: float) -> float:
    """The chance of so many misses if these rows and the calibration rows are exchangeable.

    The true coverage of one calibration set has a beta distribution, so the misses are beta-binomial.
    """
    units = max(1, round(min(covered.size, MOST_UNITS)))
    misses = np.arange(math.floor((1 - covered.value) * units + 1e-6), units + 1)
    a, b = (1 - level) * (calibration_units + 1), level * (calibration_units + 1)
    ways = gammaln(units + 1) - gammaln(misses + 1) - gammaln(units - misses + 1)
    return min(1.0, float(np.exp(ways + betaln(misses + a, units - misses + b) - betaln(a, b)).sum()))
