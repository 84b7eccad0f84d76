"""Corrections to predictions on the link scale, and the score test of a further correction."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtrc, gammaln

from secondline.core.arrays import Floats, Ints, Mask
from secondline.stats.bias.products import Dense, Tabled, Weighted, gram
from secondline.stats.design import Design
from secondline.stats.task import Task


def log_tail(statistic: float, df: int) -> float:
    """The log of a chi-squared p-value, also where that is too small for a float."""
    if df < 1 or not statistic > 0:
        return 0.0
    p_value = float(chdtrc(df, statistic))
    if p_value > 1e-290:
        return math.log(p_value)
    return -statistic / 2 + (df / 2 - 1) * math.log(statistic / 2) - float(gammaln(df / 2))


def safe_margin(task: Task, mean: Floats) -> Floats:
    """The link of the predictions. Those of exactly 0 or 1 move inwards, by far less than one expected event."""
    if task.classifies:
        floor = 0.01 / max(len(mean), 100)
        return task.link(np.clip(mean, floor, 1 - floor))
    return task.link(np.maximum(mean, 1e-6 * np.abs(mean).mean())) if task.log_link else mean


@dataclass(frozen=True)
class Problem:
    """Predictions of one number a row, to be corrected. Weights are sampling weights."""

    task: Task
    y: Floats
    margin: Floats
    design: Design
    lever: Floats | None = None
    """Multiplies every correction. A contrast of two samples here makes the corrections their differences."""
    spread: Floats | None = None
    """How much noisier than others each row is thought to be, as a ratio of standard deviations."""

    @cached_property
    def weights(self) -> Floats:
        return self.design.shares * len(self.y)

    def levered(self, columns: Floats) -> Floats:
        return columns if self.lever is None else columns * self.lever[:, None]

    def mean(self, margin: Floats) -> Floats:
        return self.task.inverse_link(np.clip(margin, -300, 300) if self.task.log_link else margin)

    def loss(self, margin: Floats) -> Floats:
        return self.task.loss(self.y, self.mean(margin))

    def deviance(self, margin: Floats) -> float:
        return float(self.weights @ self.loss(margin)) * (2 if self.task.classifies else 1)

    def slopes(self, margin: Floats) -> tuple[Floats, Floats]:
        """Each row's weighted score and information."""
        mean = self.task.bounded(self.mean(margin))
        if self.task.log_link:
            scale = self.weights * mean ** (1 - self.task.power)
            return scale * (self.y - mean), scale * mean
        return self.weights * (self.y - mean), self.weights * self.task.variance(mean)

    def unit_totals(self, values: Floats) -> Floats:
        return values if self.design.groups is None else self._membership @ values

    @cached_property
    def _membership(self) -> csr_array:
        return csr_array((np.ones(len(self.y)), (self.design.units, np.arange(len(self.y)))))


@dataclass(frozen=True)
class Verdict:
    """A score test."""

    statistic: float
    df: int
    direction: Floats
    """The first-order correction of each row's margin."""

    @property
    def log_p(self) -> float:
        return log_tail(self.statistic, self.df)


class Fit:
    """A constant and the given blocks of columns, fitted on top of the predictions by Newton's method.

    Matrices here are tall and narrow, so they lie column by column in memory: weighting their rows is then fast.
    """

    def __init__(self, problem: Problem, blocks: Sequence[Floats] = (), *, constant: bool = True) -> None:
        self.problem = problem
        ends = np.cumsum([int(constant), *(block.shape[1] for block in blocks)])
        self.plain = np.empty((len(problem.y), ends[-1]), order="F")
        np.concatenate([np.ones((len(problem.y), int(constant))), *blocks], axis=1, out=self.plain)
        self.columns = problem.levered(self.plain)
        self.spans = [slice(start, end) for start, end in pairwise(ends)]
        self.coefficients = np.zeros(self.columns.shape[1])
        self._move_to(self.coefficients)
        # A weak prior keeps a level without events from running away.
        strength = 0.25 if problem.task.classifies else 0.05 * self.information.mean()
        self._ridge = strength * np.eye(len(self.coefficients))
        self._ridge[: int(constant), : int(constant)] *= 1e-6
        self._descend()

    def _move_to(self, coefficients: Floats) -> None:
        self.coefficients = coefficients
        self.margin = self.problem.margin + np.dot(self.columns, coefficients)
        self.score, self.information = self.problem.slopes(self.margin)

    def _descend(self) -> None:
        cost = self.problem.deviance(self.margin)
        for _ in range(25):
            self._gram = gram(self.columns, self.information)
            pull = self.columns.T @ self.score - self._ridge @ self.coefficients
            step = np.linalg.solve(self._gram + self._ridge, pull)
            if step @ pull <= 1e-3 * cost / len(self.margin):
                return
            for length in 0.5 ** np.arange(20):
                trial = self.coefficients + length * step
                margin = self.problem.margin + np.dot(self.columns, trial)
                if (trial_cost := self.problem.deviance(margin) + trial @ self._ridge @ trial) < cost:
                    break
            else:
                return
            cost = trial_cost
            self._move_to(trial)
            if self.problem.task.name == "regression":
                return

    def piece(self, block: int) -> Floats:
        """What one block adds to each row's margin, before the lever."""
        return self.plain[:, self.spans[block]] @ self.coefficients[self.spans[block]]

    def held_out(self, folds: Ints) -> Floats:
        """Each row's correction, before the lever, from one Newton step away from its own fold."""
        correction = np.empty(len(folds))
        for fold in np.unique(folds):
            rows = np.flatnonzero(folds == fold)
            columns = self.columns.T.take(rows, axis=1).T
            rest = self._gram - gram(columns, self.information[rows]) + self._ridge
            without = self.coefficients - np.linalg.lstsq(rest, columns.T @ self.score[rows])[0]
            correction[rows] = (columns if self.problem.lever is None else self.plain[rows]) @ without
        return correction

    @cached_property
    def dispersion(self) -> float:
        """The fall in deviance that fitting one useless column brings, on average."""
        return float(self.score @ self.score / self.information.sum()) or 1.0

    def gain(self, direction: Floats) -> float:
        """The most that the deviance falls along a direction, on the scale of a chi-squared statistic."""
        best = math.inf
        for length in (1.0,) if self.problem.task.name == "regression" else (1.4, 1.0, 0.8, 0.55, 0.3, 0.1):
            # The deviance has one minimum along a line.
            if (deviance := self.problem.deviance(self.margin + length * direction)) > best:
                break
            best = min(best, deviance)
        return max(self._deviance - best, 0.0) / self.dispersion

    @cached_property
    def _deviance(self) -> float:
        return self.problem.deviance(self.margin)

    def worth(self, block: int) -> tuple[float, int]:
        """Wald's statistic for dropping a block, on the scale of `gain`, and its degrees of freedom."""
        span = self.spans[block]
        own = self.coefficients[span]
        return float(own @ np.linalg.solve(self._covariance[span, span], own)) / self.dispersion, len(own)

    def test(self, plain: Floats | Mask | Tabled) -> Verdict:
        """Whether these columns would improve the fit.

        With skewed noise or rare events, a variance taken from the residuals is too eager in one tail and
        the expected variance in the other. Two parts expected to one part observed cancels both errors, as
        in Bernstein's inequality. Only a 0/1 outcome has a known expected variance, and only row by row:
        for the rest, the observed variance must agree.
        """
        own = plain if isinstance(plain, Tabled) else Dense(np.asfortranarray(plain, dtype=float))
        rows, size = len(self.score), len(self.coefficients)
        products = self._weightings["information"].products(own)
        # Each column of `beyond` gives one of the new columns, less what the fit's columns can do in its place.
        beyond = np.vstack([-self._inverse @ products[:size, size:], np.eye(len(products) - size)])
        beyond /= np.sqrt(np.maximum(np.diag(products)[size:], 1e-300))
        sizes, axes = np.linalg.eigh(beyond.T @ products @ beyond)
        new = sizes > 1e-4
        if not new.any():
            return Verdict(0.0, 0, np.zeros(rows))
        basis, score = beyond @ axes[:, new] / np.sqrt(sizes[new]), self.score * self._lever
        total = np.append(score @ self.plain, own.totals(score)) @ basis
        statistic = min(_quadratic(total, basis.T @ each @ basis) for each in self._variances(own, products))
        step = basis @ total
        direction = (np.dot(self.plain, step[:size]) + own.combined(step[size:])) * self._lever
        return Verdict(max(0.0, statistic) * max(0.0, 1 - size / rows), int(new.sum()), direction)

    def _variances(self, own: Dense | Tabled, information: Floats) -> tuple[Floats, Floats]:
        """Two variances of the total scores of the fit's columns and these. A test must pass under both."""
        ways = self._weightings
        observed = by_row = ways["observed"].products(own)
        expected = apart = ways["expected"].products(own) if "expected" in ways else information
        if self.problem.design.groups is not None:
            both = self.problem.levered(np.column_stack([self.plain, own.by_row]))
            spreads = (self.score, np.sqrt(self._expected_variance))
            units, together = (self.problem.unit_totals(both * each[:, None]) for each in spreads)
            observed, expected = units.T @ units, apart + self._likeness * (together.T @ together - apart)
        known = observed + 2 / 3 * (apart - by_row) if self.problem.task.classifies else observed
        return known, (2 * expected + observed) / 3

    def working(self) -> tuple[Floats, Floats]:
        """Each row's levered score and a variance for it, so that sum(score)² / sum(variance) ranks regions."""
        score, expected = self.score * self._lever, self.information * self._lever**2
        observed = score**2 / np.maximum(self.problem.weights, 1e-300)
        blend = (2 * expected / (expected.sum() or 1) + observed / (observed.sum() or 1)) / 3
        return score, blend * float(score @ score)

    @property
    def _lever(self) -> Floats | float:
        return 1.0 if self.problem.lever is None else self.problem.lever

    @cached_property
    def _weightings(self) -> dict[str, Weighted]:
        """The fit's columns under each way to weight the rows, all levered."""
        ways = {"information": self.information, "observed": self.score**2}
        # For a 0/1 outcome without weights the two are one.
        if not np.allclose(self._expected_variance, self.information, rtol=1e-9, atol=0):
            ways["expected"] = self._expected_variance
        return {name: Weighted(self.plain, each * self._lever**2) for name, each in ways.items()}

    @cached_property
    def _inverse(self) -> Floats:
        return np.linalg.pinv(self._gram, rcond=1e-11, hermitian=True)

    @cached_property
    def _covariance(self) -> Floats:
        return np.linalg.inv(self._gram + self._ridge)

    @cached_property
    def _likeness(self) -> float:
        """The correlation of two residuals of one group."""
        totals, spread = self.problem.unit_totals, np.sqrt(self._expected_variance)
        seen, full = ((totals(each) ** 2).sum() - each @ each for each in (self.score, spread))
        return float(np.clip(seen / full, 0, 1)) if full > 1e-9 * (spread @ spread) else 0.0

    @cached_property
    def _expected_variance(self) -> Floats:
        problem, weights = self.problem, self.problem.weights
        if problem.task.classifies:
            # Weights often depend on the outcome, as when non-events were thinned out.
            event = problem.y == 1
            of_event, of_other = (weights[rows].mean() if weights[rows].any() else 1.0 for rows in (event, ~event))
            mean = problem.mean(self.margin)
            typical = of_event * (1 - mean) + of_other * mean
            return self.information * weights / np.where(event, of_event, of_other) * typical
        even = self.information * weights
        uneven = even if problem.spread is None else even * problem.spread**2
        return np.maximum(even / even.sum(), uneven / uneven.sum()) * (self.score @ self.score)


def _quadratic(total: Floats, variance: Floats) -> float:
    return float(total @ np.linalg.lstsq(variance, total, rcond=1e-12)[0])
