"""The weights of a linear model, in the units of the data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import expit, ndtr, ndtri

from secondline.core.arrays import Floats
from secondline.core.errors import NotApplicable
from secondline.core.estimate import CONFIDENCE
from secondline.explain.predictor import Predictor
from secondline.explain.preprocessing import Preprocessing
from secondline.explain.score_scale import ScoreScale
from secondline.explain.terms import Terms
from secondline.models.model import Model
from secondline.models.wrappers import is_a, library_of, unwrap
from secondline.stats.design import Design, Statistic

INTERCEPT = "(intercept)"
MOST_CELLS = 30_000_000
MOST_SHRINKAGE = 0.5
"""Standard errors apply while no weight is further than this many of them from the unpenalised fit."""
_VARIANCE_POWER = {"PoissonRegressor": 1.0, "GammaRegressor": 2.0}


@dataclass(frozen=True)
class Weights:
    table: pd.DataFrame
    note: str
    """Where the standard errors come from, or why there are none."""


def require_linear(model: Model) -> None:
    if not _is_statsmodels(model) and not _members(unwrap(model.source)[1]):
        raise NotApplicable("The model has no linear weights that can be read.")


def linear_weights(predictor: Predictor, X: Floats, y: Floats | None, design: Design) -> Weights:
    """`y` holds the outcomes if these are the rows that the model was fitted on, which standard errors need."""
    require_linear(predictor.model)
    if _is_statsmodels(predictor.model):
        return _of_statsmodels(predictor)
    terms = Terms.of(Preprocessing(predictor.model), X)
    coefficients, intercept = _coefficients(terms.preprocessing.estimator, predictor)
    step = -(-len(X) * len(coefficients) // MOST_CELLS)
    X, design = X[::step], design.take(slice(None, None, step))
    values = terms.matrix(X)
    scale = ScoreScale.of(predictor, X, values @ coefficients + intercept)
    raw = (values - terms.shift) / terms.slope
    constant = scale.factor * (intercept + coefficients @ terms.shift) + scale.shift
    weights = np.append(constant, scale.factor * coefficients * terms.slope)
    se, note = np.full(len(weights), np.nan), "Standard errors need the training rows and their outcomes."
    if step > 1:
        note = f"Standard errors are left out above {MOST_CELLS:,} rows times terms. Spreads come from {len(X):,} rows."
    elif y is not None:
        se, note = _standard_errors(predictor, terms.preprocessing.estimator, scale.name, raw, weights, y, design)
    spread = np.sqrt(design.shares @ (raw - design.shares @ raw) ** 2)
    names, features = [INTERCEPT, *terms.names], ["", *terms.features]
    table = _table(names, features, weights, np.append(np.nan, spread), se, scale.name)
    return Weights(table.assign(coefficient=np.append(intercept, coefficients), rows=len(X)), note)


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


def _standard_errors(
    predictor: Predictor, estimator: Any, scale: str, raw: Floats, weights: Floats, y: Floats, design: Design
) -> tuple[Floats, str]:
    """Sandwich estimates, if the weights solve the likelihood equations on these rows."""
    unknown, centre = np.full(len(weights), np.nan), design.shares @ raw
    score, spread = raw @ weights[1:] + weights[0], np.sqrt(design.shares @ (raw - centre) ** 2)
    power = _VARIANCE_POWER.get(type(estimator).__name__, getattr(estimator, "power", 0.0))
    if scale == "log-odds":
        pull, curvature = y - expit(score), expit(score) * expit(-score)
    elif scale == "log of the prediction":
        pull, curvature = (y - np.exp(score)) * np.exp(score * (1 - power)), np.exp(score * (2 - power))
    elif scale == "prediction" and not predictor.task.classifies:
        pull, curvature = y - score, np.ones(len(y))
    else:
        return unknown, f"Standard errors do not apply to a {scale}."
    # Standardised terms keep the matrix well conditioned, and `back` returns to the data's units.
    spread[spread == 0] = 1
    fitted = int(getattr(estimator, "fit_intercept", True))
    standard = np.column_stack([np.full(len(y), fitted), (raw - fitted * centre) / spread])
    back = np.diag(np.append(1, 1 / spread))
    back[0, 1:] = -fitted * centre / spread
    information = (standard.T * (design.shares * curvature)) @ standard
    inverse = np.linalg.pinv(information, rcond=1e-10, hermitian=True)
    determined = np.linalg.norm(back @ inverse @ information - back, axis=1) <= 1e-5 * np.linalg.norm(back, axis=1)
    influence = (back @ inverse @ standard.T) * pull
    se = np.where(determined, [design.estimate(Statistic(0.0, each)).se for each in influence], np.nan)
    if (np.abs(influence @ design.shares) > MOST_SHRINKAGE * se + 1e-12 * np.abs(weights)).any():
        return unknown, "Standard errors do not apply: the weights are penalised, or were not fitted to these rows."
    collinear = "" if determined.all() else " Terms that add up to others, such as a full set of dummies, have none."
    return se, f"Standard errors are sandwich estimates from the training rows.{collinear}"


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
