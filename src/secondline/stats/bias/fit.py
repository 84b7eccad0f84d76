"""Corrections to predictions on the link scale, and the score test of a further correction."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.special import chdtrc, gammaln

from secondline.core.arrays import Floats, Ints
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
    """A constant and the given blocks of columns, fitted on top of the predictions by Newton's method."""

    def __init__(self, problem: Problem, blocks: Sequence[Floats] = (), *, constant: bool = True) -> None:
        self.problem = problem
        self.plain = np.column_stack([np.ones((len(problem.y), int(constant))), *blocks])
        self.columns = problem.levered(self.plain)
        ends = np.cumsum([int(constant), *(block.shape[1] for block in blocks)])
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
        self.margin = self.problem.margin + self.columns @ coefficients
        self.score, self.information = self.problem.slopes(self.margin)

    def _descend(self) -> None:
        cost = self.problem.deviance(self.margin)
        for _ in range(25):
            self._gram = _gram(self.columns, self.information)
            pull = self.columns.T @ self.score - self._ridge @ self.coefficients
            step = np.linalg.solve(self._gram + self._ridge, pull)
            if step @ pull <= 1e-3 * cost / len(self.margin):
                return
            for length in 0.5 ** np.arange(20):
                trial = self.coefficients + length * step
                margin = self.problem.margin + self.columns @ trial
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
            rows = folds == fold
            rest = self._gram - _gram(self.columns[rows], self.information[rows]) + self._ridge
            without = self.coefficients - np.linalg.lstsq(rest, self.columns[rows].T @ self.score[rows])[0]
            correction[rows] = self.plain[rows] @ without
        return correction

    @cached_property
    def dispersion(self) -> float:
        """The fall in deviance that fitting one useless column brings, on average."""
        return float(self.score @ self.score / self.information.sum()) or 1.0

    def gain(self, direction: Floats) -> float:
        """The most that the deviance falls along a direction, on the scale of a chi-squared statistic."""
        start = self.problem.deviance(self.margin)
        lengths = (1.0,) if self.problem.task.name == "regression" else (0.1, 0.3, 0.55, 0.8, 1.0, 1.4)
        best = min(self.problem.deviance(self.margin + length * direction) for length in lengths)
        return max(start - best, 0.0) / self.dispersion

    def worth(self, block: int) -> tuple[float, int]:
        """Wald's statistic for dropping a block, on the scale of `gain`, and its degrees of freedom."""
        span = self.spans[block]
        own = self.coefficients[span]
        return float(own @ np.linalg.solve(self._covariance[span, span], own)) / self.dispersion, len(own)

    def test(self, plain: Floats, given: Floats | None = None) -> Verdict:
        """Whether these columns would improve the fit, beyond the `given` ones.

        With skewed noise or rare events, a variance taken from the residuals is too eager in one tail and
        the expected variance in the other. Two parts expected to one part observed cancels both errors, as
        in Bernstein's inequality. Only a 0/1 outcome has a known expected variance, and only row by row:
        for the rest, the observed variance must agree.
        """
        raw = self.problem.levered(plain)
        columns = self._beyond_fit(raw)
        if given is not None:
            others = self._beyond_fit(self.problem.levered(given))
            crossed = others.T @ (self.information[:, None] * columns)
            columns = columns - others @ np.linalg.lstsq(_gram(others, self.information), crossed, rcond=1e-9)[0]
        scale = 1 / np.sqrt(np.maximum(self.information @ raw**2, 1e-300))
        sizes, axes = np.linalg.eigh(_gram(columns, self.information) * np.outer(scale, scale))
        new = sizes > 1e-4
        if not new.any():
            return Verdict(0.0, 0, np.zeros(len(raw)))
        columns = columns @ (scale[:, None] * axes[:, new] / np.sqrt(sizes[new]))
        parts = columns * self.score[:, None]
        units, expected = self.problem.unit_totals(parts), _gram(columns, self._expected_variance)
        total, observed = units.sum(axis=0), units.T @ units
        known = self.problem.task.classifies
        variances = [observed + 2 / 3 * (expected - parts.T @ parts) if known else observed]
        if self.problem.design.groups is not None:
            together = self.problem.unit_totals(columns * np.sqrt(self._expected_variance)[:, None])
            expected = expected + self._likeness * (together.T @ together - expected)
        statistic = max(0.0, min(_quadratic(total, each) for each in [*variances, (2 * expected + observed) / 3]))
        return Verdict(statistic * max(0.0, 1 - len(self.coefficients) / len(raw)), int(new.sum()), columns @ total)

    def working(self) -> tuple[Floats, Floats]:
        """Each row's levered score and a variance for it, so that sum(score)² / sum(variance) ranks regions."""
        lever = 1.0 if self.problem.lever is None else self.problem.lever
        score, expected = self.score * lever, self.information * lever**2
        observed = score**2 / np.maximum(self.problem.weights, 1e-300)
        blend = (2 * expected / (expected.sum() or 1) + observed / (observed.sum() or 1)) / 3
        return score, blend * float(score @ score)

    def _beyond_fit(self, columns: Floats) -> Floats:
        return columns - self.columns @ (self._inverse @ (self.columns.T @ (self.information[:, None] * columns)))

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


def _gram(columns: Floats, weights: Floats) -> Floats:
    rooted = columns * np.sqrt(weights)[:, None]
    return rooted.T @ rooted


def _quadratic(total: Floats, variance: Floats) -> float:
    return float(total @ np.linalg.lstsq(variance, total, rcond=1e-12)[0])
