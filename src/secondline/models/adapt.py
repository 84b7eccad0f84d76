"""Turn whatever a user hands in into a Model."""

from collections.abc import Sequence
from typing import Any

from secondline.core.errors import BadInput
from secondline.core.schema import Schema
from secondline.core.words import listed
from secondline.data.target import Target
from secondline.models.estimator import EstimatorModel
from secondline.models.function import FunctionModel
from secondline.models.model import Model


def adapt(source: Any, schema: Schema, target: Target, offered: Sequence[str]) -> Model:
    """`offered` are the columns for a model that does not say which it was fitted on."""
    if not hasattr(source, "predict"):
        if not callable(source):
            raise BadInput(f"The model is a {type(source).__name__}, which has no `predict` and is no function.")
        return FunctionModel(source, schema.select(offered), target.task)
    inputs = _inputs(source, schema, offered)
    if target.task.classifies and not hasattr(source, "predict_proba"):
        raise BadInput(f"The model ({type(source).__name__}) gives no probabilities: it has no `predict_proba`.")
    return EstimatorModel(source, inputs, target.task, _labels(source, target))


def _inputs(source: Any, schema: Schema, offered: Sequence[str]) -> Schema:
    # LightGBM stores names with underscores for spaces.
    spellings = {name.replace(" ", "_"): name for name in schema.names} | {name: name for name in schema.names}
    names = [str(name) for name in getattr(source, "feature_names_in_", offered)]
    if absent := [name for name in names if name not in spellings]:
        raise BadInput(f"The model needs columns that the data lacks: {listed(absent)}.")
    return schema.select(spellings[name] for name in names)


def _labels(source: Any, target: Target) -> Sequence[Any]:
    if not target.task.classifies:
        return ()
    classes = list(source.classes_)
    if set(classes) == set(target.labels):
        return [classes[classes.index(label)] for label in target.labels]
    if target.task.name == "binary" and classes == [0, 1]:
        return classes
    raise BadInput(f"The model's classes ({listed(classes)}) are not the target's ({listed(target.labels)}).")
