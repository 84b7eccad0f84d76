"""A quick, flexible estimate of a conditional mean: smooth additive effects, then boosting on what is left."""

import warnings
from typing import Any

import numpy as np

from secondline.core.arrays import Floats, Ints, Mask
from secondline.core.cores import side_by_side, threads
from secondline.core.schema import Schema
from secondline.stats.bias.fit import Fit, Problem, safe_margin
from secondline.stats.bias.grid import Grid, by_row
from secondline.stats.design import Design
from secondline.stats.task import Task

MOST_ADDITIVE, MOST_CURVES = 40, 12
LARGEST_STEP = 3.0
"""One Newton step on a log or logit scale is trusted this far."""


def boost_residuals(
    problem: Problem, X: Floats, schema: Schema, rng: np.random.Generator, rate: float = 0.1, most_trees: int = 300
) -> Any:
    """A LightGBM regressor of the correction to the margin, stopped early on a fifth of the rows."""
    import lightgbm

    score, information = problem.slopes(problem.margin)
    information = np.maximum(information, 1e-6 * information.mean() + 1e-300)
    step, weights = score / information, information / information.mean()
    stopping = problem.design.folds(5, rng, problem.y) == 0
    booster = lightgbm.LGBMRegressor(
        n_estimators=most_trees,
        learning_rate=rate,
        num_leaves=12,
        min_child_samples=15,
        min_child_weight=10,
        reg_lambda=10,
        max_bin=63,
        # Sorting every row to place so few bins takes longer than the boosting.
        subsample_for_bin=8000,
        deterministic=True,
        force_col_wise=True,
        n_jobs=threads(),
        random_state=int(rng.integers(2**31)),
        verbose=-1,
    )
    with warnings.catch_warnings(action="ignore"):
        return booster.fit(
            X[~stopping],
            step[~stopping],
            sample_weight=weights[~stopping],
            eval_set=[(X[stopping], step[stopping])],
            eval_sample_weight=[weights[stopping]],
            categorical_feature=schema.categorical,
            callbacks=[lightgbm.early_stopping(12, verbose=False)],
        )


def boosted_correction(booster: Any, task: Task, X: Floats) -> Floats:
    step = booster.booster_.predict(X, num_threads=threads())
    return step if task.name == "regression" else np.clip(step, -LARGEST_STEP, LARGEST_STEP)


class Learner:
    """Fits any outcome to some of the rows of one table, and gives the margin of every row."""

    def __init__(self, X: Floats, schema: Schema, design: Design) -> None:
        self.X, self.schema, self.design, self.grid = X, schema, design, Grid.of(X, schema)

    def cross_fitted(
        self,
        task: Task,
        y: Floats,
        folds: Ints,
        rng: np.random.Generator,
        start: Floats | None = None,
        *,
        boosted: bool = True,
    ) -> Floats:
        """Each row's margin, from the other folds."""
        margin, names = np.empty(len(y)), np.unique(folds)
        streams = dict(zip(names, rng.spawn(len(names)), strict=True))

        def fill(fold: int) -> None:
            own = folds == fold
            margin[own] = self.margin(task, y, ~own, streams[fold], start, boosted=boosted, of=own)

        side_by_side(fill, names)
        return margin

    def margin(
        self,
        task: Task,
        y: Floats,
        rows: Mask,
        rng: np.random.Generator,
        start: Floats | None = None,
        *,
        boosted: bool = True,
        of: Mask | slice = slice(None),
    ) -> Floats:
        """`of` some rows, or all. Fitted to the marked `rows`, on top of the margin `start` if there is one."""
        design = self.design.take(rows)
        if start is None:
            start = safe_margin(task, np.full(len(y), design.shares @ y[rows] or 1e-12))
        margin = start + self._additive(Problem(task, y[rows], start[rows], design), rows)
        if boosted and len(self.grid) and design.unit_count > 20:
            booster = boost_residuals(
                Problem(task, y[rows], margin[rows], design), self.X[rows], self.schema, rng, 0.15, 150
            )
            return margin[of] + boosted_correction(booster, task, self.X[of])
        return margin[of]

    def _additive(self, problem: Problem, rows: Mask) -> Floats:
        """A line for each leading column, and a curve for those that clearly need one."""
        room = max(1, min(MOST_ADDITIVE, int(problem.design.effective_size / 15)))
        grid = self.grid.take(rows)
        lines = {j: each.forms["line"] for j, each in enumerate(grid.shapes) if each.ordered}
        curves = {j: each.curve for j, each in enumerate(grid.shapes)}

        def fitted(tables: dict[int, Floats]) -> Fit:
            return Fit(problem, [by_row(table, grid.codes[:, j]) for j, table in tables.items()])

        tables = {j: lines[j] for j in _needed(Fit(problem), grid, lines, 0.0)[:room]}
        fit = fitted(tables)
        if curved := _needed(fit, grid, curves, 2.5)[: min(room, MOST_CURVES)]:
            tables |= {j: curves[j] for j in curved}
            fit = fitted(tables)
        effects = zip(tables.items(), fit.spans, strict=True)
        pieces = ((table @ fit.coefficients[span]).take(self.grid.codes[:, j]) for (j, table), span in effects)
        return sum(pieces, np.full(len(self.X), fit.coefficients[0]))


def _needed(fit: Fit, grid: Grid, tables: dict[int, Floats], price: float) -> list[int]:
    """Columns whose rough statistic exceeds the price of their shapes, the strongest first."""
    (score, variance), merit = fit.working(), {}
    for j, table in tables.items():
        ratios = (grid.totals(j, score) @ table) ** 2 / (grid.totals(j, variance) @ table**2 + 1e-300)
        merit[j] = float((ratios - price).sum()) - price
    return sorted((j for j in merit if merit[j] > 0), key=lambda j: -merit[j])
