"""A scikit-learn-style estimator as a model."""

import copy
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from secondline.core.arrays import Floats
from secondline.core.cores import threads
from secondline.core.errors import NotApplicable
from secondline.core.schema import Schema
from secondline.data.sample import Sample
from secondline.models.model import Model, fitting_weights
from secondline.models.recipe import final_prefix, recipe, weight_arguments
from secondline.models.thread_safety import is_thread_safe
from secondline.models.wrappers import is_a, library_of, unwrap
from secondline.stats.task import Task

_THREADED = ("LGBMModel", "XGBModel", "BaseForest")
"""For these `n_jobs` means threads. For most others it starts processes."""


class EstimatorModel(Model):
    fitted_on: Sequence[str] = ()
    """All the columns that it was fitted on, where the data lacks some that it drops anyway."""

    def __init__(
        self,
        estimator: Any,
        schema: Schema,
        task: Task,
        labels: Sequence[Any] = (),
        *,
        coded: bool = False,
        fit_arguments: dict[str, Any] | None = None,
    ) -> None:
        """`labels` are the estimator's classes in the task's order. A `coded` one takes the matrix itself."""
        self.source, self.schema, self.task = estimator, schema, task
        self.labels = np.asarray(labels)
        self.coded = coded
        self.fit_arguments = fit_arguments or {}
        refittable = hasattr(estimator, "get_params") and hasattr(estimator, "fit")
        self.cannot_refit = "" if refittable else f"A {self.description} has no `get_params` and `fit` to refit it by."

    @property
    def description(self) -> str:
        steps, final = unwrap(self.source)
        return f"Pipeline ending in {type(final).__name__}" if steps else type(final).__name__

    @property
    def class_positions(self) -> tuple[int, ...]:  # type: ignore[override]
        classes = np.asarray(getattr(self.source, "classes_", np.sort(self.labels))).tolist()
        return tuple(classes.index(label) for label in self.labels.tolist() if label in classes)

    @property
    def cannot_weigh(self) -> str:
        """Why weighted rows cannot be refitted, if they cannot."""
        if weight_arguments(self.source):
            return ""
        return f"The rows are weighted, and the model ({self.description}) takes no weights, so it is not refitted."

    @property
    def thread_safe(self) -> bool:
        return is_thread_safe(self.source)

    def inputs(self, X: Floats) -> Any:
        if self.coded:
            return without_infinities(X)
        if library_of(self.source) == "secondline":
            X = without_infinities(X)
        return super().inputs(X).reindex(columns=self.fitted_on) if self.fitted_on else super().inputs(X)

    def predict(self, X: Floats) -> Floats:
        probabilities = self.task.classifies and hasattr(self.source, "predict_proba")
        with warnings.catch_warnings():
            # LightGBM invents names for a bare matrix, and scikit-learn then misses them.
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            outputs = (self.source.predict_proba if probabilities else self.source.predict)(self.inputs(X))
        if not (probabilities and hasattr(self.source, "classes_")):
            return self._as_means(outputs, len(X))
        # A refit may have seen only some of the classes.
        is_label = np.asarray(self.source.classes_)[:, None] == self.labels
        outputs = np.asarray(outputs, dtype=float)[:, : len(is_label)]
        return outputs @ (is_label[:, 1] if self.task.name == "binary" else is_label)

    def refit(self, sample: Sample, seed: int | None = None) -> "EstimatorModel":
        weights = fitting_weights(sample)
        if reason := self.cannot_refit or (weights is not None and self.cannot_weigh):
            raise NotApplicable(reason)
        refitted = copy.copy(self)
        refitted.source, arguments = recipe(self.source)
        estimator = refitted.source
        refitted.limit_threads()
        for name, own in _parameters(estimator, "random_state").items():
            estimator.set_params(**{name: seed if seed is not None else own if isinstance(own, int) else 0})
        arguments |= {final_prefix(estimator) + key: value for key, value in self.fit_arguments.items()}
        if weights is not None:
            arguments |= dict.fromkeys(weight_arguments(estimator), weights)
        y = self.labels[sample.y.astype(int)] if self.task.classifies else sample.y
        with warnings.catch_warnings(action="ignore"):
            estimator.fit(self.inputs(sample.matrix(self.schema)), y, **arguments)
        return refitted

    def limit_threads(self) -> None:
        if not hasattr(self.source, "get_params"):
            return
        parameters = self.source.get_params()
        for name, jobs in _parameters(self.source, "n_jobs").items():
            owner = parameters.get(name.rpartition("__")[0], self.source)
            threaded = any(is_a(owner, kind) for kind in _THREADED)
            if threaded or isinstance(jobs, int):
                owner.set_params(n_jobs=threads() if threaded else 1)


def without_infinities(X: Floats) -> Floats:
    """To a model trained here they are missing values, since most libraries refuse them."""
    infinite = np.isinf(X)
    return np.where(infinite, np.nan, X) if infinite.any() else X


def _parameters(estimator: Any, name: str) -> dict[str, Any]:
    """The parameters of this name, at any depth."""
    return {key: value for key, value in estimator.get_params().items() if key.rpartition("__")[2] == name}
