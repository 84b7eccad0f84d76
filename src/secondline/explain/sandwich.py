"""Sandwich standard errors of a linear model's weights."""

import numpy as np
from scipy.special import expit

from secondline.core.arrays import Floats
from secondline.data.sample import Sample
from secondline.explain.terms import Terms
from secondline.stats.design import Statistic

MOST_SHRINKAGE = 0.5
"""Standard errors apply while no weight is further than this many of them from the unpenalised fit."""
_VARIANCE_POWER = {"PoissonRegressor": 1.0, "GammaRegressor": 2.0}


def standard_errors(
    terms: Terms, scale: str, weights: Floats, raw: Floats, some: Sample, every: Sample
) -> tuple[Floats, str]:
    """For the intercept and each term, if the weights solve the likelihood equations on `every` row, and a note.

    `raw` holds the terms of `some` of those rows, from which the errors are estimated.
    """
    estimator, model, design = terms.preprocessing.estimator, terms.preprocessing.model, some.design
    unknown = np.full(len(weights), np.nan)
    if scale not in ("log-odds", "log of the prediction") and (scale != "prediction" or model.task.classifies):
        return unknown, f"Standard errors do not apply to a {scale}."
    power = _VARIANCE_POWER.get(type(estimator).__name__, getattr(estimator, "power", 0.0))
    # Standardised terms keep the matrix well conditioned, and `back` returns to the data's units.
    centre, fitted = design.shares @ raw, int(getattr(estimator, "fit_intercept", True))
    spread = np.sqrt(design.shares @ (raw - centre) ** 2)
    spread[spread == 0] = 1
    back = np.diag(np.append(1, 1 / spread))
    back[0, 1:] = -fitted * centre / spread

    def derivatives(values: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
        standard = np.column_stack([np.full(len(y), fitted), (values - fitted * centre) / spread])
        return standard, *_pull_and_curvature(scale, power, y, values @ weights[1:] + weights[0])

    def gradient(block: Sample) -> Floats:
        standard, pull, _ = derivatives(terms.in_own_units(block.matrix(model.schema)), block.y)
        return block.weights * pull @ standard

    standard, pull, curvature = derivatives(raw, some.y)
    information = (standard.T * (design.shares * curvature)) @ standard
    inverse = back @ np.linalg.pinv(information, rcond=1e-10, hermitian=True)
    determined = np.linalg.norm(inverse @ information - back, axis=1) <= 1e-5 * np.linalg.norm(back, axis=1)
    se = np.where(
        determined, [design.estimate(Statistic(0.0, each * pull)).se for each in inverse @ standard.T], np.nan
    )
    total = some.weights * pull @ standard
    if len(some) < len(every):
        se *= np.sqrt(design.effective_size / every.design.effective_size)
        step = max(1, len(some) // 2)
        total = sum(gradient(every.take(slice(start, start + step))) for start in range(0, len(every), step))
    if (np.abs(inverse @ total / every.weights.sum()) > MOST_SHRINKAGE * se + 1e-12 * np.abs(weights)).any():
        return unknown, "Standard errors do not apply: the weights are penalised, or were not fitted to these rows."
    collinear = "" if determined.all() else " Terms that add up to others, such as a full set of dummies, have none."
    return se, f"Standard errors are sandwich estimates from the training rows.{collinear}"


def _pull_and_curvature(scale: str, power: float, y: Floats, score: Floats) -> tuple[Floats, Floats]:
    """The first derivative of each row's log-likelihood in its score, and minus the expected second."""
    if scale == "log-odds":
        return y - expit(score), expit(score) * expit(-score)
    if scale == "prediction":
        return y - score, np.ones(len(y))
    return (y - np.exp(score)) * np.exp(score * (1 - power)), np.exp(score * (2 - power))
