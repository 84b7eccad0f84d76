"""A scikit-learn-style estimator as a model."""

import copy
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from secondline.core.arrays import Floats
from secondline.core.runtime import threads
from secondline.core.schema import Schema
from secondline.data.sample import Sample
from secondline.models.model import Model
from secondline.stats.task import Task


class EstimatorModel(Model):
    cannot_refit = ""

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

    @property
    def description(self) -> str:
        if isinstance(self.source, Pipeline):
            return f"Pipeline ending in {type(self.source[-1]).__name__}"
        return super().description

    def inputs(self, X: Floats) -> Any:
        return X if self.coded else self.schema.decode(X)

    def predict(self, X: Floats) -> Floats:
        with warnings.catch_warnings():
            # LightGBM invents names for a bare matrix, and scikit-learn then misses them.
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            if not self.task.classifies:
                return np.asarray(self.source.predict(self.inputs(X)), dtype=float).reshape(len(X))
            probabilities = np.asarray(self.source.predict_proba(self.inputs(X)), dtype=float)
        # A refit may have seen only some of the classes.
        by_label = probabilities @ (np.asarray(self.source.classes_)[:, None] == self.labels)
        return by_label[:, 1] if self.task.name == "binary" else by_label

    def refit(self, sample: Sample, seed: int | None = None) -> "EstimatorModel":
        refitted = copy.copy(self)
        refitted.source = estimator = clone(self.source)
        refitted.limit_threads()
        for name, own in _parameters(estimator, "random_state").items():
            estimator.set_params(**{name: seed if seed is not None else own if isinstance(own, int) else 0})
        y = self.labels[sample.y.astype(int)] if self.task.classifies else sample.y
        arguments = dict(self.fit_arguments)
        if (sample.weights != sample.weights[0]).any():
            arguments["sample_weight"] = sample.weights / sample.weights.mean()
        prefix = f"{estimator.steps[-1][0]}__" if isinstance(estimator, Pipeline) else ""
        with warnings.catch_warnings(action="ignore"):
            estimator.fit(
                self.inputs(sample.matrix(self.schema)),
                y,
                **{prefix + key: value for key, value in arguments.items()},
            )
        return refitted

    def limit_threads(self) -> None:
        if hasattr(self.source, "get_params"):
            self.source.set_params(**dict.fromkeys(_parameters(self.source, "n_jobs"), threads()))


def _parameters(estimator: Any, name: str) -> dict[str, Any]:
    """The parameters of this name, at any depth."""
    return {key: value for key, value in estimator.get_params().items() if key.rpartition("__")[2] == name}
