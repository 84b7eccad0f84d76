"""Partial dependence and individual conditional expectation (Friedman 2001; Goldstein and others 2013)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from secondline.core.arrays import Floats
from secondline.core.schema import Column
from secondline.explain.budget import PREDICTIONS, affordable
from secondline.explain.held import BATCH_CELLS, HeldRows
from secondline.explain.predictor import Predictor
from secondline.stats.binning import Bins, quantiles

TAIL = 0.01
"""The share of rows beyond each end of a grid. A curve says little where there are almost none."""


@dataclass(frozen=True)
class Dependence:
    curves: dict[int, Floats]
    rows: int


@dataclass(frozen=True)
class Surface:
    values: Floats
    rows: int


def grid_of(column: Column, values: Floats, count: int = 20, weights: Floats | None = None) -> Floats:
    """Up to `count` observed values or levels, then each special code and NaN, where they occur."""
    measured = column.measured(values)
    if column.categorical:
        points = Bins.fit(column, values, count, weights).cuts
    elif len(points := np.unique(values[measured & np.isfinite(values)])) > count:
        levels = np.linspace(TAIL, 1 - TAIL, count)
        found = quantiles(values[measured], levels, None if weights is None else weights[measured])
        inner = np.unique(found[np.isfinite(found)])
        # Where nearly all rows share one value, the few others are all that there is to show.
        points = inner if len(inner) > 2 else np.union1d(inner, quantiles(points, levels[:: max(1, count // 5)]))
    return np.append(points, np.unique(values[~measured]))


def partial_dependence(
    predictor: Predictor,
    X: Floats,
    grids: Mapping[int, Floats],
    weights: Floats | None = None,
    *,
    budget: float = PREDICTIONS,
    rng: np.random.Generator | None = None,
) -> Dependence:
    """For each feature, the mean output when every row is given each point of its grid."""
    ensemble = predictor.ensemble
    points = sum(map(len, grids.values()))
    X, shares = affordable(X, weights, np.inf if ensemble is not None else budget / max(points, 1), rng)
    if ensemble is None:
        curves = mean_outputs(predictor.hold(X), {(j,): grid[:, None] for j, grid in grids.items()}, shares)
        return Dependence(dict(zip(grids, curves, strict=True)), len(X))
    from secondline.trees.dependence import Background

    by_bin = Background(ensemble, X, shares).curves()
    return Dependence({j: by_bin[j][ensemble.grid.bins_of(j, grid)] for j, grid in grids.items()}, len(X))


def joint_dependence(
    predictor: Predictor,
    X: Floats,
    features: Sequence[int],
    grids: Sequence[Floats],
    weights: Floats | None = None,
    *,
    budget: float = PREDICTIONS,
    rng: np.random.Generator | None = None,
) -> Surface:
    """The same for every combination of the points of several features, with one axis a feature."""
    points = np.stack(np.meshgrid(*grids, indexing="ij"), axis=-1).reshape(-1, len(features))
    ensemble = predictor.ensemble
    X, shares = affordable(X, weights, np.inf if ensemble is not None else budget / len(points), rng)
    if ensemble is None:
        [values] = mean_outputs(predictor.hold(X), {tuple(features): points}, shares)
    else:
        from secondline.trees.dependence import Background

        values = Background(ensemble, X, shares).at(tuple(features), points)
    return Surface(values.reshape([len(grid) for grid in grids]), len(X))


def ice(predictor: Predictor, X: Floats, feature: int, points: Floats) -> Floats:
    """Each row's output (a line) at each point of one feature (a column)."""
    return predictor.hold(X).output([feature], points[:, None, None]).T


def mean_outputs(held: HeldRows, points: Mapping[tuple[int, ...], Floats], shares: Floats) -> list[Floats]:
    """The general path: for each set of features, the mean output of the held rows at each line of its points."""
    step = max(1, BATCH_CELLS // len(shares))
    batches = (
        (features, own[start : start + step, None, :])
        for features, own in points.items()
        for start in range(0, len(own), step)
    )
    means = np.concatenate([[], *(each @ shares for each in held.outputs(batches))])
    return np.split(means, np.cumsum([len(own) for own in points.values()], dtype=int))[:-1]
