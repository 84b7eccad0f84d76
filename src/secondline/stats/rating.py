"""Tests of a rating system, after the ECB's instructions for validation reporting (February 2019).

Small p-values are adverse. Grades are numbered from the best, 0, to the worst.
"""

import math

import numpy as np
from scipy.special import betainc, chdtrc, ndtr

from secondline.core.arrays import Floats, Ints
from secondline.stats.design import Design
from secondline.stats.metrics import Ranking


def jeffreys(rows: float, defaults: float, pd: float) -> float:
    """Against a true default rate of at most `pd`."""
    return float(betainc(defaults + 0.5, rows - defaults + 0.5, pd))


def binomial(rows: float, defaults: float, pd: float) -> float:
    """The chance of at least this many defaults."""
    return float(betainc(defaults, rows - defaults + 1, pd)) if defaults > 0 else 1.0


def hosmer_lemeshow(rows: Floats, defaults: Floats, pd: Floats) -> tuple[float, float]:
    """The statistic and its p-value. The probabilities were not fitted to these rows: a grade is one degree."""
    variance = rows * pd * (1 - pd)
    used = variance > 0
    statistic = float(((defaults - rows * pd)[used] ** 2 / variance[used]).sum())
    return statistic, float(chdtrc(used.sum(), statistic)) if used.any() else math.nan


def auc_with_variance(grades: Ints, defaulted: Floats, design: Design) -> tuple[float, float]:
    """The AUC of the grades, and the sum of the unbiased variances that each outcome's rows give it."""
    ranking = Ranking(defaulted, grades, design)
    auc = ranking.auc()
    if not ranking.defined:
        return auc.value, math.nan
    sides = ((defaulted == 1, ranking.event_rate), (defaulted == 0, ranking.other_rate))
    return auc.value, sum(design.take(rows).mean(auc.influence[rows] * rate).se ** 2 for rows, rate in sides)


def auc_fell(initial: float, auc: float, variance: float) -> float:
    return float(ndtr((auc - initial) / math.sqrt(variance))) if variance > 0 else math.nan


def variation(shares: Floats) -> float:
    """The coefficient of variation of the grades' shares."""
    return math.sqrt(len(shares) * ((shares - 1 / len(shares)) ** 2).sum())


def herfindahl(shares: Floats) -> float:
    """0 for an even spread, 1 when one grade holds everything."""
    return 1 + math.log((variation(shares) ** 2 + 1) / len(shares)) / math.log(len(shares))


def concentration_rose(initial_cv: float, cv: float, grades: int) -> float:
    if cv == 0:
        return 1.0
    return float(ndtr(-math.sqrt(grades - 1) * (cv - initial_cv) / math.sqrt(cv**2 * (0.5 + cv**2))))


def weighted_bandwidths(moves: Floats) -> tuple[float, float]:
    """How far the downgraded, then the upgraded, moved, as a share of the longest move from their grades."""
    start, end = np.indices(moves.shape)
    longest = np.maximum(len(moves) - 1 - start, start)

    def bandwidth(side: Floats) -> float:
        return float((np.abs(start - end) * side).sum() / (longest * side).sum()) if side.any() else math.nan

    return bandwidth(np.triu(moves, 1)), bandwidth(np.tril(moves, -1))


def migration_steps(shares: Floats, starters: Floats) -> tuple[Floats, Floats]:
    """How much rarer each move is than the next shorter one from its grade, and the z of that; NaN if undefined."""
    start, end = np.indices(shares.shape)
    nearer = shares[start, end + np.sign(start - end)]
    spread = shares * (1 - shares) + nearer * (1 - nearer) + 2 * shares * nearer
    with np.errstate(divide="ignore", invalid="ignore"):
        z = (nearer - shares) / np.sqrt(spread / starters[:, None])
    return nearer - shares, np.where((start != end) & np.isfinite(z), z, np.nan)
