"""A benchmark as a plain scikit-learn Pipeline on the user's own columns."""

import copy
from typing import Any

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OrdinalEncoder

from secondline.core.schema import Column
from secondline.models.estimator import EstimatorModel
from secondline.models.wrappers import library_of


def standalone(model: EstimatorModel) -> Pipeline:
    """Takes a DataFrame as the data file gives it, and loads without secondline. Classes are 0, 1, ..."""
    if not model.coded:
        return Pipeline([("model", model.source)])
    steps = [(f"column_{j}", _coder(column), [column.name]) for j, column in enumerate(model.schema)]
    example = model.schema.decode(np.zeros((1, len(model.schema)))).set_axis(model.schema.names, axis=1)
    return Pipeline([("code", ColumnTransformer(steps).fit(example)), ("model", _in_library_classes(model.source))])


def _in_library_classes(estimator: Any) -> Any:
    """A copy without our subclasses, which change only how a model is fitted."""
    copied = copy.deepcopy(estimator)
    last = copied[-1] if isinstance(copied, Pipeline) else copied
    for each in (last, getattr(last, "regressor", None), getattr(last, "regressor_", None)):
        if library_of(each) == "secondline":
            each.__class__ = type(each).__bases__[-1]
    return copied


def _coder(column: Column) -> OrdinalEncoder | str:
    if not column.categorical:
        return "passthrough"
    return OrdinalEncoder(categories=[list(column.levels)], handle_unknown="use_encoded_value", unknown_value=np.nan)
