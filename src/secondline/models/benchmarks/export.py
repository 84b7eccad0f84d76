"""A benchmark as a plain scikit-learn Pipeline on the user's own columns."""

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OrdinalEncoder

from secondline.core.schema import Column
from secondline.models.estimator import EstimatorModel


def standalone(model: EstimatorModel) -> Pipeline:
    """Takes a DataFrame as the data file gives it, and loads without secondline. Classes are 0, 1, ..."""
    if not model.coded:
        return Pipeline([("model", model.source)])
    steps = [(f"column_{j}", _coder(column), [column.name]) for j, column in enumerate(model.schema)]
    example = model.schema.decode(np.zeros((1, len(model.schema)))).set_axis(model.schema.names, axis=1)
    return Pipeline([("code", ColumnTransformer(steps).fit(example)), ("model", model.source)])


def _coder(column: Column) -> OrdinalEncoder | str:
    if not column.categorical:
        return "passthrough"
    return OrdinalEncoder(categories=[list(column.levels)], handle_unknown="use_encoded_value", unknown_value=np.nan)
