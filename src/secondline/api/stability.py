"""How steady a model is: against changes to its inputs, and to its training outcomes."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from secondline.api.inputs import as_model
from secondline.checks.gdf.estimation import FEWEST_REFITS, Slopes, default_budget
from secondline.checks.gdf.jitter import Jitter, task_to_jitter
from secondline.checks.robustness.changes import rppv_of_rows
from secondline.core.cores import one_blas_thread, side_by_side
from secondline.core.errors import BadInput
from secondline.data.sample import Sample
from secondline.explain.predictor import Predictor
from secondline.stats.design import Design
from secondline.stats.level_moves import Transitions
from secondline.stats.perturbation import Levels, Noise, Perturber


def perturbation_stability(
    model: Any,
    X: pd.DataFrame,
    budget: float = 0.02,
    repeats: int = 100,
    noise: Noise = "independent",
    *,
    features: str | Sequence[str] | None = None,
    levels: Levels = "marginal",
    transitions: Mapping[str, Transitions] | None = None,
    reference: pd.DataFrame | None = None,
    seed: int = 0,
) -> pd.Series:
    """Each row's rPPV: the root mean square change in its prediction under small changes. Their mean is the ArPPV.

    Gaussian noise has `budget` times each number's standard deviation, and a category is redrawn with that
    chance. Scales and frequencies come from `reference`, by default X. A classifier's changes are in probability.
    """
    if not 0 <= budget < np.inf or repeats < 1:
        raise BadInput("`budget` must not be negative, and `repeats` must be at least 1.")
    adapted, coded, _ = as_model(model, X, others=() if reference is None else [reference])
    known = coded if reference is None else adapted.schema.encode(reference)
    predictor = Predictor(adapted, coded)
    perturber = Perturber(
        adapted.schema,
        known,
        noise=noise,
        levels=levels,
        features=[features] if isinstance(features, str) else features and [str(name) for name in features],
        transitions=transitions,
        response=predictor.predict(known) if levels == "joint" else None,
    )
    values = rppv_of_rows(predictor, perturber, coded, budget, repeats, np.random.default_rng(seed))
    return pd.Series(values, index=pd.DataFrame(X).index, name="rppv")


@dataclass(frozen=True)
class GeneralizedDF:
    total: float
    standard_error: float
    refits: int
    leverage: pd.Series = field(repr=False)
    """By row of X. They add up to `total`."""


def generalized_df(
    estimator: Any,
    X: pd.DataFrame,
    y: Any,
    *,
    weights: Any = None,
    precision: float = 0.03,
    most_refits: int | None = None,
    seed: int = 0,
) -> GeneralizedDF:
    """Generalized degrees of freedom: how far, in sum, the fitted values follow their own outcomes.

    Clones of the estimator, which may be fitted or not, are refitted until the standard error is `precision`
    times the total, or `most_refits` are spent: by default 2,000,000 over the rows, from 20 to 500.
    """
    if not precision > 0 or (most_refits is not None and most_refits < FEWEST_REFITS):
        raise BadInput(f"`precision` must be positive, and `most_refits` at least {FEWEST_REFITS}.")
    if y is None or len(y) != len(X):
        raise BadInput(f"y must hold one outcome for each of X's {len(X):,} rows.")
    model, coded, outcomes = as_model(_fitted(estimator, X, y), X, y)
    mass = np.ones(len(coded)) if weights is None else np.asarray(weights, dtype=float)
    if mass.shape != (len(coded),) or not (np.isfinite(mass).all() and mass.min() > 0):
        raise BadInput("`weights` must hold one positive number for each row.")
    if outcomes is None or np.ptp(outcomes) == 0:
        raise BadInput("y is constant, so there is nothing to fit.")
    if model.cannot_refit:
        raise BadInput(model.cannot_refit)
    sample = Sample("train", model.schema, coded, outcomes, Design(mass))
    jitter = Jitter(task_to_jitter(model, sample), sample, model.refit(sample).score(sample), seed)

    def response(number: int) -> np.ndarray:
        return jitter.response(model.refit(jitter.jittered(number)))

    responses, wanted = list[np.ndarray](), FEWEST_REFITS
    while len(responses) < wanted:
        with one_blas_thread():
            responses += side_by_side(response, range(len(responses), wanted), safe=model.thread_safe)
        slopes = Slopes.of(jitter, model.schema, np.array(responses))
        wanted = slopes.refits_for(precision, most_refits or default_budget(len(sample)))
    leverage = pd.Series(slopes.leverage(), index=pd.DataFrame(X).index, name="leverage")
    return GeneralizedDF(slopes.total.value, slopes.total.se, slopes.refits, leverage)


def _fitted(estimator: Any, X: pd.DataFrame, y: Any) -> Any:
    """Only a fitted estimator tells its inputs and classes."""
    from sklearn.base import BaseEstimator, clone
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        if isinstance(estimator, BaseEstimator):
            check_is_fitted(estimator)
    except NotFittedError:
        with warnings.catch_warnings(action="ignore"):
            return clone(estimator).fit(X, y)
    return estimator
