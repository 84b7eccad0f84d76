"""What every interpretable estimator shares: scikit-learn's conventions around one fitted margin."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, fields, replace
from functools import cache
from typing import Any, Self, TypeVar, cast, dataclass_transform

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, assert_all_finite, check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from secondline.core.arrays import Floats, Ints
from secondline.core.errors import BadInput
from secondline.core.schema import Schema
from secondline.models.interpretable import inputs
from secondline.models.interpretable.problem import Problem
from secondline.stats.task import Task

LOSSES = {
    "squared_error": Task("regression"),
    "poisson": Task("poisson"),
    "gamma": Task("gamma"),
    "tweedie": Task("tweedie"),
}


T = TypeVar("T")


@dataclass_transform(eq_default=False, kw_only_default=True)
def parameters(cls: type[T]) -> type[T]:
    """Make a class's annotated fields its keyword parameters. `fit` checks them against their types."""
    return dataclass(cls, eq=False, repr=False, kw_only=True)


@cache
def _validator(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation)


@parameters
class InterpretableEstimator(BaseEstimator, ABC):
    """`margins_` holds one function of the coded matrix or, for three or more classes, one for each."""

    categorical: Any = None
    """Names or positions of features to treat as categories, beyond those that hold text or pandas categories."""
    random_state: Any = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rows that share a value of `groups` are held out together for early stopping."""
        self.__dict__.pop("margins_", None)
        self._check_parameters()
        frame = inputs.as_frame(X, self.categorical is not None)
        validate_data(self, X if hasattr(X, "columns") else frame.to_numpy(), y, skip_check_array=True)
        y = column_or_1d(y, warn=True)
        check_consistent_length(frame, y, groups)
        assert_all_finite(y, input_name="y")
        weights = _check_sample_weight(sample_weight, y, dtype=float, ensure_non_negative=True)
        if not weights.any():
            raise BadInput("Every sample weight is zero.")
        units = None if groups is None else pd.factorize(np.asarray(groups))[0][weights > 0]
        if not weights.all():
            frame, y, weights = frame[weights > 0], y[weights > 0], weights[weights > 0]
        self.schema_ = inputs.describe(frame, self.categorical)
        matrix = inputs.encode(frame, self.schema_)
        self.task_, targets = self._targets(y)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        self.margins_ = [
            self._fit_margin(Problem.pose(self.schema_, matrix, target, weights, units, self.task_, seed))
            for target in targets
        ]
        return self

    @abstractmethod
    def _targets(self, y: Any) -> tuple[Task, list[Floats]]: ...

    @abstractmethod
    def _fit_margin(self, problem: Problem) -> Any:
        """An object whose `margin(matrix)` needs NumPy alone."""

    def _check_parameters(self) -> None:
        for field in fields(self):
            value, annotation = getattr(self, field.name), cast(Hashable, field.type)
            try:
                if isinstance(_validator(annotation).validate_python(value), int | float) and isinstance(value, str):
                    raise BadInput(f"{field.name}={value!r}: give a number, not text.")
            except ValidationError as error:
                raise BadInput(f"{field.name}={value!r}: {error.errors()[0]['msg']}.") from None

    def _coded(self, X: Any) -> Floats:
        check_is_fitted(self, "margins_")
        frame = inputs.as_frame(X, bool(self.schema_.categorical))
        validate_data(self, X if hasattr(X, "columns") else frame.to_numpy(), reset=False, skip_check_array=True)
        return inputs.encode(frame, self.schema_)

    def _margins(self, X: Any) -> Floats:
        matrix = self._coded(X)
        return np.column_stack([each.margin(matrix) for each in self.margins_])

    def _margin_for(self, label: Any = None) -> Any:
        """The only margin, or that of one class against the rest."""
        check_is_fitted(self, "margins_")
        if len(self.margins_) == 1:
            return self.margins_[0]
        classes = self.classes_.tolist()
        if label not in classes:
            raise BadInput(f"Each class has its own effects. Give `label`, one of {classes}.")
        return self.margins_[classes.index(label)]

    def _signs(self, monotone: Any) -> Ints:
        signs = inputs.signs_of(monotone, self.schema_.names)
        for column, sign in zip(self.schema_, signs, strict=True):
            if sign and column.categorical:
                raise BadInput(f"'{column.name}' is categorical, so it has no direction to be monotone in.")
        if signs.any() and len(getattr(self, "classes_", ())) > 2:
            raise BadInput("Monotone features have no meaning for three or more classes.")
        return signs

    def __getstate__(self) -> dict[str, Any]:
        """Without the pandas indexes that columns cache, which skops cannot store."""
        state = dict(super().__getstate__())
        if "schema_" in state:
            state["schema_"] = Schema(tuple(replace(column) for column in state["schema_"]))
        return state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "margins_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@parameters
class Regressor(RegressorMixin, InterpretableEstimator):
    """`loss` is "squared_error" or, with a log link, "poisson", "gamma", "tweedie" or a Tweedie power."""

    loss: str | float = "squared_error"

    def predict(self, X: Any) -> Floats:
        margin = self._margins(X)[:, 0]
        return self.task_.inverse_link(margin)

    def _targets(self, y: Any) -> tuple[Task, list[Floats]]:
        y = y.astype(float)
        assert_all_finite(y, input_name="y")
        if isinstance(self.loss, float) and 1 < self.loss < 2:
            task = Task("tweedie", tweedie_power=self.loss)
        elif self.loss in LOSSES:
            task = LOSSES[str(self.loss)]
        else:
            raise BadInput(f"loss must be one of {', '.join(LOSSES)}, or a Tweedie power between 1 and 2.")
        if task.log_link and (y.min() < 0 or y.max() == 0 or (task.name == "gamma" and y.min() == 0)):
            needed = "positive" if task.name == "gamma" else "non-negative, and not all zero"
            raise BadInput(f"For the {task.name} loss, y must be {needed}.")
        return task, [y]


class Classifier(ClassifierMixin, InterpretableEstimator):
    """Three or more classes are each fitted against the rest, and their probabilities scaled to add up to one."""

    def decision_function(self, X: Any) -> Floats:
        """Log-odds."""
        margins = self._margins(X)
        return margins[:, 0] if len(self.margins_) == 1 else margins

    def predict_proba(self, X: Any) -> Floats:
        chances = expit(self._margins(X))
        if len(self.margins_) == 1:
            return np.hstack([1 - chances, chances])
        return chances / chances.sum(axis=1, keepdims=True)

    def predict(self, X: Any) -> Any:
        chosen = self.predict_proba(X).argmax(axis=1)
        return self.classes_[chosen]

    def _targets(self, y: Any) -> tuple[Task, list[Floats]]:
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise BadInput("y holds only one class: a classifier needs two or more.")
        events = range(len(self.classes_)) if len(self.classes_) > 2 else [1]
        return Task("binary"), [(codes == event).astype(float) for event in events]
