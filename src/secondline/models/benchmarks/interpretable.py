"""The interpretable estimators as benchmarks. They stop early by themselves, so nothing is searched."""

from collections.abc import Mapping
from typing import Any

from secondline import models
from secondline.core.schema import Schema
from secondline.data.sample import Sample
from secondline.models.benchmarks.search import Fitted
from secondline.models.estimator import EstimatorModel
from secondline.stats.task import Task


def fit(family: str, train: Sample, schema: Schema, task: Task, seed: int, monotone: Mapping[str, str]) -> Fitted:
    """Models that can be held to the declared directions are."""
    estimator = getattr(models, family + ("Classifier" if task.classifies else "Regressor"))()
    settings: dict[str, Any] = {}
    if task.log_link:
        settings["loss"] = float(task.power) if task.name == "tweedie" else task.name
    directions = {name: way for name, way in monotone.items() if name in schema and not schema[name].categorical}
    if directions and hasattr(estimator, "monotone") and task.name != "multiclass":
        settings["monotone"] = directions
    categorical = [str(column.label) for column in schema if column.categorical]
    estimator.set_params(categorical=categorical, random_state=seed, **settings)
    grouped = {} if train.design.groups is None else {"groups": train.design.groups}
    model = EstimatorModel(estimator, schema, task, range(len(task.classes)), fit_arguments=grouped).refit(train)
    # The groups belong to these rows, and a later refit has others.
    model.fit_arguments = {}
    return Fitted(model, settings, tried=1)
