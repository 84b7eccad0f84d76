"""A fitted statsmodels regression as a model."""

import copy
import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from secondline.core.arrays import Floats
from secondline.core.errors import BadInput
from secondline.core.schema import Schema
from secondline.data.sample import Sample
from secondline.data.typing import Known, holds
from secondline.models.model import Model, fitting_weights
from secondline.models.signature import Signature
from secondline.models.wrappers import is_a
from secondline.stats.task import Task, TaskName

_CONSTANTS = ("const", "Intercept", "intercept")
_TERM = re.compile(r"""Q\(\s*["'](.+?)["']\s*\)|`(.+?)`|"[^"]*"|'[^']*'|(?<![\w.])([^\W\d]\w*)\b(?!\s*[(.]|\s*=[^=])""")
_TASKS: dict[str, TaskName] = {
    "Poisson": "poisson",
    "NegativeBinomial": "poisson",
    "Gamma": "gamma",
    "Tweedie": "tweedie",
}


def signature(results: Any) -> Signature:
    model = results.model
    kind = type(getattr(model, "family", model)).__name__
    count = model.J if is_a(model, "MNLogit") else 2 * (is_a(model, "BinaryModel") or kind == "Binomial")
    classes, task = tuple(range(count)), _TASKS.get(kind)
    if not getattr(model, "formula", None):
        names = tuple(map(str, _exog_names(results)))
        bare = all(re.fullmatch(r"x\d+", name) for name in names) and not is_a(model.data, "PandasData")
        return Signature(None if bare else names, len(names) if bare else None, {}, classes, task)
    left, _, right = str(model.formula).partition("~")
    if not count and "(" in re.sub(r"Q\(.*?\)", "", left):
        raise BadInput(
            f"The model predicts {left.strip()}, not the target itself. Name a function in `model.function` "
            "that turns its predictions back."
        )
    frame = model.data.frame
    terms = dict.fromkeys(name for groups in _TERM.findall(right) for name in groups if name)
    names = tuple(name for name in terms if frame is None or name in frame)
    coded = [name for name in names if frame is not None and _is_factor(frame[name], name, right)]
    return Signature(names, None, {name: _levels(frame[name]) for name in coded}, classes, task)


def _exog_names(results: Any) -> list[str]:
    names = results.model.exog_names[: len(results.params) - getattr(results.model, "k_extra", 0)]
    return [name for name in names if name not in _CONSTANTS]


def _is_factor(series: pd.Series, name: str, formula: str) -> bool:
    wrapped = re.search(rf"C\(\s*(Q\(.|`)?{re.escape(name)}(.\)|`)?\s*[,)]", formula)
    return bool(wrapped) or holds(series) == "text" or isinstance(series.dtype, pd.CategoricalDtype)


def _levels(series: pd.Series) -> Known:
    if isinstance(series.dtype, pd.CategoricalDtype):
        return Known(tuple(series.dtype.categories.tolist()), as_category=True)
    return Known(tuple(series.dropna().unique().tolist()))


class StatsmodelsModel(Model):
    """Predictions leave out any offset or exposure of the fit: the Case's own takes its place."""

    def __init__(self, results: Any, schema: Schema, task: Task) -> None:
        self.source = self._original = results
        self.schema, self.task = schema, task
        model, fit = results.model, getattr(results, "_results", results)
        known_kind = any(is_a(model, kind) for kind in ("GLM", "WLS", "Logit", "Probit", "Poisson"))
        plain = not is_a(fit, "RegularizedResults") and not type(fit).__name__.startswith("L1")
        special = any(is_a(model, kind) for kind in ("GEE", "GLMGam"))
        if known_kind and plain and not special:
            self.cannot_refit = ""
        else:
            self.cannot_refit = (
                "Of statsmodels, only unpenalised OLS, WLS, GLM, Logit, Probit and Poisson are refitted."
            )

    @property
    def description(self) -> str:
        return f"statsmodels {type(self._original.model).__name__}"

    def predict(self, X: Floats) -> Floats:
        return self._as_means(self.source.predict(self._design(X), transform=False), len(X))

    def refit(self, sample: Sample, seed: int | None = None) -> Model:
        """On the original design matrix, so that levels, knots and centres stay where they were."""
        from statsmodels.genmod import families
        from statsmodels.genmod.generalized_linear_model import GLM
        from statsmodels.regression.linear_model import WLS

        if self.cannot_refit:
            return super().refit(sample, seed)
        model, weights = self._original.model, fitting_weights(sample)
        y, design = self._fitting_target(sample), self._design(sample.matrix(self.schema))
        as_glm = {
            "Logit": families.Binomial(),
            "Probit": families.Binomial(families.links.Probit()),
            "Poisson": families.Poisson(),
        }
        refitted = copy.copy(self)
        with warnings.catch_warnings(action="ignore"):
            if is_a(model, "WLS"):
                refitted.source = WLS(y, design, weights=1.0 if weights is None else weights).fit()
            else:
                family = next((each for kind, each in as_glm.items() if is_a(model, kind)), None) or model.family
                refitted.source = GLM(y, design, family=copy.deepcopy(family), var_weights=weights).fit()
        return refitted

    def _design(self, X: Floats) -> Floats:
        model = self._original.model
        if getattr(model, "formula", None):
            return np.asarray(self._original._transform_predict_exog(self.schema.decode(X))[0], dtype=float)
        design = np.asarray(self.schema.decode_array(X), dtype=float)
        for position, name in enumerate(model.exog_names):
            if name in _CONSTANTS:
                design = np.insert(design, position, 1.0, axis=1)
        return design
