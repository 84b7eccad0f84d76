"""One margin to fit: the rows, the loss with its derivatives, and the rows held out for early stopping."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from secondline.core.arrays import Floats, Ints, Rows
from secondline.core.schema import Schema
from secondline.stats.design import Design
from secondline.stats.task import Task

FEWEST_TO_HOLD_OUT = 21
"""With fewer distinct rows none is held out: identical ones are merged, and a weight counts rows."""
FOLDS = 5
MOST_HELD_OUT = 50_000
ROWS_OVER_BAGS = 250_000
"""Bagging gains little on large tables, so by default the bags together hold about this many rows at most."""
WIDEST_MARGIN, MOST_NEWTON_STEPS = 30.0, 30


@dataclass(frozen=True)
class Split:
    fitting: Ints
    held: Ints


@dataclass(frozen=True)
class Problem:
    """`y` is standardised, so that step sizes suit any unit. A margin for it maps to `shift + unit * margin`."""

    schema: Schema
    X: Floats
    y: Floats
    weights: Floats
    task: Task
    rng: np.random.Generator
    groups: Ints | None
    shift: float
    unit: float

    @classmethod
    def pose(
        cls, schema: Schema, X: Floats, y: Floats, weights: Floats, groups: Ints | None, task: Task, seed: int
    ) -> "Problem":
        if _few_distinct(X, y):
            first, merged = _distinct(X, y)
            X, y, weights, groups = X[first], y[first], np.bincount(merged, weights), None
            weights = weights / min(1.0, weights.mean())
        else:
            weights = weights / weights.mean()
        mean, shift, unit = float(np.average(y, weights=weights)), 0.0, 1.0
        if task.log_link:
            y, shift = y / mean, float(np.log(mean))
        elif not task.classifies:
            shift, unit = mean, float(np.sqrt(np.average((y - mean) ** 2, weights=weights))) or 1.0
            y = (y - shift) / unit
        return cls(schema, X, y, weights, task, np.random.default_rng(seed), groups, shift, unit)

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def start(self) -> float:
        """The best constant margin."""
        return float(self.task.link(np.average(self.y, weights=self.weights)))

    def splits(self, bags: int | None = 1) -> list[Split]:
        """Each bag holds out another fifth of the rows, so five bags validate on every row once."""
        everything = np.arange(len(self))
        if len(self) < FEWEST_TO_HOLD_OUT:
            return [Split(everything, everything)]
        bags = bags or int(np.clip(ROWS_OVER_BAGS // len(self), 1, FOLDS))
        count = max(FOLDS, len(self) // MOST_HELD_OUT)
        enough_groups = self.groups is not None and len(np.unique(self.groups)) >= count
        design = Design(self.weights, self.groups if enough_groups else None)
        splits = []
        for bag in range(bags):
            if bag % count == 0:
                folds = design.folds(count, self.rng, self.y)
            held = folds == bag % count
            splits.append(Split(everything[~held], everything[held]))
        return splits

    def loss(self, margin: Floats, rows: Rows) -> float:
        """The weighted mean loss of these rows, whose margins are given."""
        weights = self.weights[rows]
        return float(weights @ self.task.loss(self.y[rows], self._mean(margin)) / weights.sum())

    def derivatives(self, margin: Floats, rows: Rows) -> tuple[Floats, Floats]:
        """Each row's weighted gradient and expected curvature of the negative log-likelihood."""
        weights, mean = self.weights[rows], self._mean(margin)
        gradient = weights * (mean - self.y[rows])
        if self.task.classifies:
            return gradient, weights * np.maximum(mean * (1 - mean), 1e-6)
        if self.task.log_link:
            factor = mean ** (1 - self.task.power)
            return gradient * factor, weights * mean * factor
        return gradient, weights

    def level(self, margin: Floats) -> float:
        """The constant that, added to every row's margin, gives the least loss."""
        shift = 0.0
        for _ in range(MOST_NEWTON_STEPS):
            gradient, curvature = self.derivatives(margin + shift, slice(None))
            step = float(np.clip(gradient.sum() / curvature.sum(), -1, 1))
            shift -= step
            if abs(step) < 1e-8:
                break
        return shift

    def repeats(self, rows: Rows) -> Floats | float:
        """How many identical rows each of these stands for."""
        return self.weights[rows] if len(self) < FEWEST_TO_HOLD_OUT else 1.0

    def noise(self, gradient: Floats, curvature: Floats, rows: Rows) -> float:
        """The fall in squared error that one useless parameter brings by chance."""
        return float((gradient / self.repeats(rows)) @ gradient / curvature.sum())

    def _mean(self, margin: Floats) -> Floats:
        margin = np.asarray(margin, dtype=float)
        if self.task.name == "regression":
            return margin
        odds = np.exp(margin.clip(-WIDEST_MARGIN, WIDEST_MARGIN))
        return odds / (1 + odds) if self.task.classifies else odds


def _distinct(X: Floats, y: Floats) -> tuple[Ints, Ints]:
    rows = np.nan_to_num(np.column_stack([X, y]), nan=np.inf)
    return np.unique(rows, axis=0, return_index=True, return_inverse=True)[1:]


def _few_distinct(X: Floats, y: Floats) -> bool:
    """The first rows nearly always settle it, without a sort of the whole table."""
    return all(len(_distinct(X[:rows], y[:rows])[0]) < FEWEST_TO_HOLD_OUT for rows in (100, 10_000, len(y)))
