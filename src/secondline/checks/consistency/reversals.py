"""Sweep one input over its range in every row, and find each row's largest move against a direction."""

from dataclasses import dataclass

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.core.schema import Column
from secondline.explain.dependence import ice
from secondline.explain.held import BATCH_CELLS
from secondline.explain.predictor import Predictor
from secondline.stats.binning import quantiles
from secondline.trees.sweep import FEWEST_POINTS, swept

GRID_POINTS = 64
TAIL = 0.005


@dataclass(frozen=True)
class Reversals:
    size: Floats
    """For each row, on the predictor's scale."""
    start: Ints
    end: Ints
    """The points of the sweep between which it happens."""
    inner_size: Floats
    """The same without the outermost values."""
    mean_curve: Floats


def has_order(column: Column) -> bool:
    return not column.categorical or len(column.levels) <= 2 or _level_ranks(column) is not None


def ranks(column: Column, values: Floats) -> Floats:
    """Numbers that rise as the column's values do, and NaN where there is no measurement."""
    measured, order = column.measured(values), _level_ranks(column) if column.categorical else None
    if order is not None:
        values = order[np.where(measured, values, 0).astype(np.intp)]
    return np.where(measured, values, np.nan)


def sweep_points(predictor: Predictor, feature: int, observed: Floats) -> tuple[Floats, bool]:
    """Rising values within the observed range, and whether the model can do nothing new between them."""
    column = predictor.schema[feature]
    observed = observed[column.measured(observed) & np.isfinite(observed)]
    values = np.unique(observed)
    if column.categorical or len(values) < 2:
        return values[np.argsort(ranks(column, values))], True
    if predictor.ensemble is not None:
        cuts = predictor.ensemble.grid.thresholds[feature]
        # One value a cell: a real one where there is any, so that a counterexample could occur.
        beside = np.append(np.floor(cuts), np.floor(cuts) + 1) if column.integer else cuts
        beside = beside[(values[0] <= beside) & (beside <= values[-1]) & column.measured(beside)]
        candidates = np.append(values, beside)
        return candidates[np.unique(np.searchsorted(cuts, candidates), return_index=True)[1]], True
    if column.integer and values[-1] - values[0] < 2 * GRID_POINTS:
        whole = np.arange(values[0], values[-1] + 1)
        return whole[column.measured(whole)], True
    levels = np.linspace(0, 1, GRID_POINTS)
    even = values[0] + levels * (values[-1] - values[0])
    points = np.union1d(quantiles(observed, levels), np.rint(even) if column.integer else even)
    return points[column.measured(points)], False


def find_reversals(
    predictor: Predictor, X: Floats, shares: Floats, feature: int, points: Floats, sign: int, observed: Floats
) -> Reversals:
    """`sign` is 1 where the output should never fall along the points, and -1 where it should never rise."""
    column = predictor.schema[feature]
    seen = ranks(column, observed)
    low, high = quantiles(seen[~np.isnan(seen)], np.array([TAIL, 1 - TAIL]))
    first, last = np.searchsorted(ranks(column, points), [low, high], side="right")
    inner = slice(max(first - 1, 0), max(last, 1))
    parts, mean_curve, step = [], np.zeros(len(points)), max(1, BATCH_CELLS // len(points))
    for rows in (slice(start, start + step) for start in range(0, len(X), step)):
        curves = sign * _curves(predictor, X[rows], feature, points)
        mean_curve += sign * shares[rows] @ curves
        falls = _falls(curves)
        end = falls.argmax(axis=1)
        # The last point at the height from which the fall starts.
        before = np.where(np.arange(len(points)) <= end[:, None], curves, -np.inf)
        start = len(points) - 1 - before[:, ::-1].argmax(axis=1)
        parts.append((falls[np.arange(len(end)), end], start, end, _falls(curves[:, inner]).max(axis=1)))
    size, start, end, inner_size = map(np.concatenate, zip(*parts, strict=True))
    return Reversals(size, start, end, inner_size, mean_curve)


def _curves(predictor: Predictor, X: Floats, feature: int, points: Floats) -> Floats:
    if predictor.ensemble is not None and len(points) >= FEWEST_POINTS:
        return swept(predictor.ensemble, X, feature, points)
    return ice(predictor, X, feature, points)


def _falls(curves: Floats) -> Floats:
    highest = np.maximum.accumulate(curves, axis=1)
    return np.subtract(highest, curves, out=highest)


def _level_ranks(column: Column) -> Floats | None:
    if getattr(column.dtype, "ordered", False):
        return column.dtype.categories.get_indexer(list(column.levels)).astype(float)
    numbers = all(isinstance(level, int | float) for level in column.levels)
    return np.array(column.levels, dtype=float) if numbers else None
