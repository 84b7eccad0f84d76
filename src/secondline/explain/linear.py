"""The weights of a linear model, in the units of the data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtr, ndtri

from secondline.core.arrays import Floats
from secondline.core.errors import NotApplicable
from secondline.core.estimate import CONFIDENCE
from secondline.data.sample import Sample
from secondline.explain.budget import sampling_error
from secondline.explain.predictor import Predictor
from secondline.explain.sandwich import standard_errors
from secondline.explain.score_scale import ScoreScale
from secondline.explain.terms import Terms
from secondline.models.model import Model
from secondline.models.wrappers import is_a, library_of, unwrap

INTERCEPT = "(intercept)"
MOST_CELLS = 30_000_000


@dataclass(frozen=True)
class Weights:
    table: pd.DataFrame
    note: str
    """Where the standard errors come from, or why there are none."""


def require_linear(model: Model) -> None:
    if not _is_statsmodels(model) and not _members(unwrap(model.source)[1]):
        raise NotApplicable("The model has no linear weights that can be read.")


def linear_weights(
    predictor: Predictor, sample: Sample, rng: np.random.Generator, *, most_rows: float = np.inf, fitted: bool
) -> Weights:
    """`fitted` says that the model was fitted on these rows and their outcomes, which standard errors need."""
    require_linear(predictor.model)
    if _is_statsmodels(predictor.model):
        return _of_statsmodels(predictor)
    coefficients, intercept = _coefficients(unwrap(predictor.model.source)[1], predictor)
    some = _whole_units(sample, min(most_rows, MOST_CELLS / len(coefficients)), rng)
    X, shares = some.matrix(predictor.schema), some.design.shares
    terms = Terms.of(predictor, X)
    raw = terms.in_own_units(X)
    own, constant = coefficients * terms.slope, intercept + coefficients @ terms.shift
    scale = ScoreScale.of(predictor, X, raw @ own + constant)
    weights = np.append(scale.factor * constant + scale.shift, scale.factor * own)
    se, note = np.full(len(weights), np.nan), "Standard errors need the training rows and their outcomes."
    if fitted:
        se, note = standard_errors(terms, scale.name, weights, raw, some, sample)
    if len(some) < len(sample):
        note += f" Spreads and errors are estimated from a random {len(some):,} of the {len(sample):,} rows."
        note += f" {sampling_error(some.design.effective_size)}"
    spread = np.sqrt(shares @ (raw - shares @ raw) ** 2)
    names, features = [INTERCEPT, *terms.names], ["", *terms.features]
    table = _table(names, features, weights, np.append(np.nan, spread), se, scale.name)
    return Weights(table.assign(coefficient=np.append(intercept, coefficients), rows=len(X)), note)


def _whole_units(sample: Sample, most: float, rng: np.random.Generator) -> Sample:
    """About `most` random rows. Parting a group would hide how alike its rows are."""
    if len(sample) <= most:
        return sample
    count = sample.design.unit_count
    return sample.take((rng.permutation(count) < max(2, count * most / len(sample)))[sample.design.units])


def _table(
    names: list[str], features: list[str], weights: Floats, spread: Floats, se: Floats, scale: str
) -> pd.DataFrame:
    reach = ndtri((1 + CONFIDENCE) / 2) * se
    with np.errstate(all="ignore"):
        odds_ratio = np.exp(weights) if scale == "log-odds" else np.nan
        p_value = 2 * ndtr(-np.abs(weights / se))
    cells = {"term": names, "feature": features, "weight": weights, "low": weights - reach, "high": weights + reach}
    more = {"normalised": weights * spread, "odds_ratio": odds_ratio, "se": se, "p_value": p_value, "scale": scale}
    return pd.DataFrame(cells | more)


def _members(estimator: Any) -> list[Any]:
    """The linear estimators that make up the model, or none."""
    if is_a(estimator, "TransformedTargetRegressor"):
        return _members(estimator.regressor_)
    if is_a(estimator, "CalibratedClassifierCV"):
        members = [each.estimator for each in estimator.calibrated_classifiers_]
        return members if all(map(_members, members)) else []
    # An SVC of several classes has a line of weights for each pair of them.
    one_against_one = is_a(estimator, "BaseSVC") and len(estimator.classes_) > 2
    linear = library_of(estimator) == "sklearn" and hasattr(estimator, "coef_") and hasattr(estimator, "intercept_")
    return [estimator] if linear and not one_against_one else []


def _coefficients(estimator: Any, predictor: Predictor) -> tuple[Floats, float]:
    members = _members(estimator)
    lines = np.mean([np.atleast_2d(m.coef_.toarray() if sparse.issparse(m.coef_) else m.coef_) for m in members], 0)
    intercepts = np.mean([np.resize(each.intercept_, len(lines)) for each in members], axis=0)
    line = predictor.model.class_positions[predictor.position] if len(lines) > 1 else 0
    return lines[line].astype(float), float(intercepts[line])


def _is_statsmodels(model: Model) -> bool:
    results = model.source
    if library_of(results) != "statsmodels" or not hasattr(results, "params"):
        return False
    return np.ndim(results.params) == 1 and len(results.params) == len(results.model.exog_names)


def _of_statsmodels(predictor: Predictor) -> Weights:
    """Its own figures, on its own design matrix."""
    results, schema = predictor.model.source, predictor.schema
    model, names = results.model, [str(name) for name in results.model.exog_names]
    link = type(getattr(getattr(model, "family", None), "link", model)).__name__.lower()
    scales = {"logit": "log-odds", "log": "log of the prediction", "poisson": "log of the prediction"}
    scale = scales.get(link, "prediction" if link in ("identity", "ols", "wls", "gls") else "linear predictor")
    sign = -1 if predictor.model.class_positions == (1, 0) else 1
    weights = np.asarray(results.params, float)
    se = np.asarray(getattr(results, "bse", weights * np.nan), float)
    spread = (
        weights * np.nan if model.exog is None else np.where(np.ptp(model.exog, axis=0), model.exog.std(axis=0), np.nan)
    )
    features = [max((each for each in schema.names if each in name), key=len, default="") for name in names]
    features = ["" if name in ("Intercept", "const") else each for name, each in zip(names, features, strict=True)]
    table = _table(names, features, sign * weights, spread, se, scale)
    if hasattr(results, "pvalues"):
        low, high = np.sort(sign * np.asarray(results.conf_int(1 - CONFIDENCE)), axis=1).T
        table = table.assign(p_value=np.asarray(results.pvalues), low=low, high=high)
    rows = 0 if model.exog is None else len(model.exog)
    return Weights(table.assign(coefficient=weights, rows=rows), "Standard errors are the fit's own.")
