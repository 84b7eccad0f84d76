"""How far predictions are from the mean outcome of the rows that share them."""

import numpy as np
from scipy.special import ndtr

from secondline.core.arrays import Floats, Ints
from secondline.stats.binning import quantiles
from secondline.stats.design import Design
from secondline.stats.task import Task


def calibration_basis(task: Task, mean: Floats, design: Design) -> Floats:
    """Orthonormal directions of miscalibration: the level, the slope on the link scale, and two bends."""
    margin = task.link(mean)
    low, high = quantiles(margin, np.array([0.005, 0.995]), design.weights)
    # Cut, so that a few extreme scores cannot steer the bends.
    inner = (np.clip(margin, low, high) - (low + high) / 2) / max(high - low, 1e-300)
    directions: list[Floats] = []
    for candidate in (np.ones(len(mean)), inner if task.classifies else margin, inner**2, inner**3):
        scale = np.sqrt(design.shares @ candidate**2)
        for direction in directions:
            candidate = candidate - direction * (design.shares @ (candidate * direction))
        if (length := np.sqrt(design.shares @ candidate**2)) > 1e-7 * scale:
            directions.append(candidate / length)
    return np.column_stack(directions)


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
        held = folds == fold
        shift = _fit_shift(task, y[~held], margin[~held], basis[~held], design.shares[~held])
        corrected[held] = task.inverse_link(margin[held] + basis[held] @ shift)
    return corrected


def _score(task: Task, y: Floats, mean: Floats) -> Floats:
    """Minus the loss's slope on the link scale, up to a factor."""
    return (y - mean) * task.bounded(mean) ** (1 - task.power) if task.log_link else y - mean


def _fit_shift(task: Task, y: Floats, margin: Floats, basis: Floats, weights: Floats) -> Floats:
    """Newton's method, with steps halved until they help."""
    shift = np.zeros(basis.shape[1])

    def loss(trial: Floats) -> float:
        with np.errstate(over="ignore", invalid="ignore"):
            return float(weights @ task.loss(y, task.inverse_link(margin + basis @ trial)))

    best = loss(shift)
    for _ in range(20):
        mean = task.inverse_link(margin + basis @ shift)
        curvature = task.bounded(mean) ** (2 - task.power) if task.log_link else task.variance(mean)
        hessian = basis.T @ (basis * (weights * curvature)[:, None])
        step = np.linalg.lstsq(hessian, basis.T @ (weights * _score(task, y, mean)), rcond=1e-10)[0]
        better = next((step / 2**k for k in range(12) if loss(shift + step / 2**k) < best * (1 - 1e-8)), None)
        if better is None:
            break
        shift = shift + better
        best = loss(shift)
    return shift
