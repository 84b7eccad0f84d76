"""Generalized degrees of freedom from refits: how far each fitted value follows its own outcome."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import polygamma, stdtrit

from secondline.checks.gdf.jitter import Jitter
from secondline.checks.gdf.linear_part import linear_responses
from secondline.core.arrays import Floats, Ints
from secondline.core.estimate import CONFIDENCE, Estimate
from secondline.core.schema import Schema

FEWEST_REFITS = 10
"""The spread between refits is never judged from fewer."""
FITTED_ROWS = 2_000_000
"""The default budget: as many refits as fit this many rows in all, within these two limits."""
BUDGET_LIMITS = (20, 500)


def default_budget(rows: int) -> int:
    return int(np.clip(FITTED_ROWS // rows, *BUDGET_LIMITS))


@dataclass(frozen=True, eq=False)
class Slopes:
    """Regressions of fitted values on their own outcomes, across refits."""

    changes: Floats
    """By refit and entry, centred, in the unit of each entry's noise."""
    responses: Floats
    """Likewise, less the linear part."""
    strata: Ints
    row_of: Ints
    linear: Floats
    """Each row's leverage from the linear part."""

    @classmethod
    def of(cls, jitter: Jitter, schema: Schema, responses: Floats) -> "Slopes":
        """`responses` holds the results of `jitter.response` for the numbers from 0."""
        changes = np.array([jitter.change(number) for number in range(len(responses))])
        # Centring over refits removes what jitter does on average, and the chance in the unperturbed fit.
        changes, responses = changes - changes.mean(axis=0), responses - responses.mean(axis=0, dtype=float)
        counted, linear = jitter.strata >= 0, np.zeros(len(jitter.sample))
        if len(responses) >= FEWEST_REFITS:
            mimics, diagonals = linear_responses(jitter, schema, changes)
            shares = np.linalg.lstsq(mimics.reshape(2, -1).T, responses.ravel(), rcond=1e-5)[0]
            responses -= np.tensordot(shares, mimics, 1)
            linear = (np.tensordot(shares, diagonals, 1) * counted).sum(axis=1)
        unit = np.sqrt(jitter.variance)
        strata = np.unique(jitter.strata[counted], return_inverse=True)[1]
        return cls((changes / unit)[:, counted], (responses / unit)[:, counted], strata, np.nonzero(counted)[0], linear)

    @property
    def refits(self) -> int:
        return len(self.changes)

    @cached_property
    def total(self) -> Estimate:
        slopes, reach = self._pooled
        value = float(self.linear.sum() + slopes.sum())
        influence = self.changes * (self.responses - slopes * self.changes) * reach
        if self.refits >= FEWEST_REFITS:
            se = math.sqrt((influence.sum(axis=1) ** 2).sum() * self.refits / (self.refits - 2))
            freedom = self.refits - 1
        else:
            # Rows are jittered independently. Two of them can at most double a term by answering each other.
            se, freedom = math.sqrt(2 * (influence.sum(axis=0) ** 2).sum()), len(slopes)
        half = se * float(stdtrit(freedom, (1 + CONFIDENCE) / 2))
        return Estimate(value, value - half, value + half, se)

    def refits_for(self, precision: float, most: int) -> int:
        """How many refits to have next: no more than now, once the standard error is that share of the total."""
        shortfall = (self.total.se / (precision * max(abs(self.total.value), 1))) ** 2
        if not shortfall > 1:
            return self.refits
        return max(self.refits, min(most, math.ceil(self.refits * min(1.1 * shortfall, 4))))

    def leverage(self) -> Floats:
        """Each row's slope, drawn toward that of rows whose fitted values vary as much, as far as it is unsure.

        A few refits say little about one row, whose label may never have been redrawn.
        """
        squares, products = self._sums
        moved = squares > 1e-12 * squares.max()
        own = np.divide(products, squares, out=np.zeros(len(squares)), where=moved)
        noise = _steadied(((self.responses**2).sum(axis=0) - own * products).clip(min=0), self.refits - 1 - moved)
        # For a projection, the variance that other rows cause in a fitted value is proportional to its leverage.
        clues = np.column_stack([self._pooled[0], np.ones(len(own)), np.sqrt(noise), noise])
        gram = (clues.T * squares) @ clues
        typical = clues @ np.linalg.lstsq(gram, clues.T @ products, rcond=1e-12)[0]
        doubt = np.divide(noise, squares, out=np.zeros(len(own)), where=moved)
        # Leverages differ more where they are larger.
        size = typical**2 + np.mean(typical**2) / 4
        spread = size * max(0, squares @ ((own - typical) ** 2 - doubt)) / max(squares @ size, 1e-300)
        trust = moved * spread / np.maximum(spread + doubt, 1e-300)
        by_row = self.linear + np.bincount(self.row_of, typical + trust * (own - typical), len(self.linear))
        return by_row + (self.total.value - by_row.sum()) / len(by_row)

    @cached_property
    def _sums(self) -> tuple[Floats, Floats]:
        return (self.changes**2).sum(axis=0), (self.changes * self.responses).sum(axis=0)

    @cached_property
    def _pooled(self) -> tuple[Floats, Floats]:
        """For each entry, its stratum's slope, and the stratum's size over its sum of squared changes."""
        groups = self.strata
        squares, products = (np.bincount(groups, each) for each in self._sums)
        inverse = np.divide(1, squares, out=np.zeros(len(squares)), where=squares > 0)
        return (products * inverse)[groups], (np.bincount(groups) * inverse)[groups]


def _steadied(sums_of_squares: Floats, freedom: Ints) -> Floats:
    """Variances, each drawn toward the others by as much of their spread as chance explains."""
    variances = sums_of_squares / freedom.clip(min=1)
    logs = np.log(variances + 1e-6 * variances.mean() + 1e-300)
    real = max(0.0, 1 - float(polygamma(1, max(freedom.mean(), 1) / 2)) / max(logs.var(), 1e-12))
    steadied = np.exp(real * (logs - logs.mean()))
    return steadied * variances.mean() / steadied.mean()
