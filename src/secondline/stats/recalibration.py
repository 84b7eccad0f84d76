"""How far predictions are from the mean outcome of the rows that share them."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

from secondline.core.arrays import Floats, Ints
from secondline.core.schema import Column
from secondline.stats.binning import Bins, quantiles
from secondline.stats.by_group import by_group
from secondline.stats.design import Design
from secondline.stats.task import Task


def calibration_table(task: Task, y: Floats, mean: Floats, design: Design, count: int) -> pd.DataFrame:
    """For each of `count` bins of the prediction: `rows`, `share`, `predicted`, and `observed` with its interval."""
    bins = Bins.fit(Column("prediction", "numeric"), mean, count, design.weights)
    table = by_group(bins.assign(mean), bins.labels, y, design, predicted=mean).rename(columns={"value": "observed"})
    if task.classifies:
        table[["low", "high"]] = table[["low", "high"]].clip(0, 1)
    return table[["rows", "share", "predicted", "observed", "low", "high"]]


def calibration_basis(task: Task, mean: Floats, design: Design) -> Floats:
    """Orthonormal directions of miscalibration: the level, the slope on the link scale, and two bends."""
    margin = task.link(mean)
    low, high = quantiles(margin, np.array([0.005, 0.995]), design.weights)
    # Cut, so that a few extreme scores cannot steer the bends.
    inner = (np.clip(margin, low, high) - (low + high) / 2) / max(high - low, 1e-300)
    directions: list[Floats] = []
    for candidate in (np.ones(len(mean)), inner if task.classifies else margin, inner**2, inner**2 * inner):
        scale = np.sqrt(design.shares @ candidate**2)
        for direction in directions:
            candidate = candidate - direction * (design.shares @ (candidate * direction))
        if (length := np.sqrt(design.shares @ candidate**2)) > 1e-7 * scale:
            directions.append(candidate / length)
    return np.array(directions).T


def miscalibration_p_value(task: Task, y: Floats, mean: Floats, basis: Floats, design: Design) -> float:
    """Whether the residuals lean along any direction, corrected for the number of directions."""
    score = _score(task, y, mean)
    p_values = []
    for direction in basis.T:
        lean = design.average(score * direction)
        p_value = design.p_differs(lean)
        if task.classifies:
            # With few events the observed spread can be far too small; the model's own is known.
            spread = design.known_error(task.variance(mean) * direction**2)
            p_value = max(p_value, 2 * float(ndtr(-abs(lean.value) / spread)) if spread > 0 else 1.0)
        p_values.append(p_value)
    return min(1.0, min(p_values) * len(p_values))


def recalibrated(task: Task, y: Floats, mean: Floats, basis: Floats, design: Design, folds: Ints) -> Floats:
    """Predictions corrected along the basis, each by a fit on the other folds."""
    margin, corrected = task.link(mean), mean.copy()
    for fold in np.unique(folds):
        held, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        shift = _fit_shift(task, y[rest], margin[rest], basis.T.take(rest, axis=1).T, design.shares[rest])
        corrected[held] = task.inverse_link(margin[held] + basis[held] @ shift)
    return corrected


def _score(task: Task, y: Floats, mean: Floats) -> Floats:
    """Minus the loss's slope on the link scale, up to a factor."""
    return (y - mean) * task.bounded(mean) ** (1 - task.power) if task.log_link else y - mean


def _fit_shift(task: Task, y: Floats, margin: Floats, basis: Floats, weights: Floats) -> Floats:
    """Newton's method, with steps halved until they help."""

    def tried(trial: Floats) -> tuple[float, Floats, Floats]:
        with np.errstate(over="ignore", invalid="ignore"):
            mean = task.inverse_link(margin + basis @ trial)
            return float(weights @ task.loss(y, mean)), trial, mean

    loss, shift, mean = tried(np.zeros(basis.shape[1]))
    for _ in range(20):
        curvature = task.bounded(mean) ** (2 - task.power) if task.log_link else task.variance(mean)
        hessian, slope = basis.T @ (basis * (weights * curvature)[:, None]), basis.T @ (weights * _score(task, y, mean))
        step, enough = np.linalg.lstsq(hessian, slope, rcond=1e-10)[0], loss * (1 - 1e-8)
        # To first order, no part of this step gains more than twice its product with the slope.
        trials = (tried(shift + step / 2**k) for k in range(12) if loss - 2 * (step @ slope) / 2**k < enough)
        if (better := next((each for each in trials if each[0] < enough), None)) is None:
            break
        loss, shift, mean = better
    return shift
