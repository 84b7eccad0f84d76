"""An MLflow pyfunc model as a function of a DataFrame."""

from typing import Any

import numpy as np
import pandas as pd


class PyfuncFunction:
    description = "MLflow pyfunc model"

    def __init__(self, model: Any) -> None:
        self.model = model
        schema = model.metadata.get_input_schema()
        self.tensor_type = schema.numpy_types()[0] if schema and schema.is_tensor_spec() else None
        named = schema and schema.has_input_names() and self.tensor_type is None
        self.types = {each.name: getattr(each.type, "name", "") for each in schema.inputs} if named else {}
        self.feature_names_in_ = list(self.types) or None

    def __call__(self, frame: pd.DataFrame) -> Any:
        if self.tensor_type is not None:
            return self.model.predict(frame.to_numpy(self.tensor_type))
        # MLflow refuses any conversion that could lose precision, even of whole numbers to doubles.
        typed = {name: _as_type(frame[name], kind) for name, kind in self.types.items()}
        return self.model.predict(pd.DataFrame(typed) if typed else frame)


def _as_type(series: pd.Series, kind: str) -> pd.Series:
    if kind in ("double", "float"):
        return series.astype("float64" if kind == "double" else "float32")
    if kind in ("long", "integer", "boolean") and series.notna().all():
        return np.rint(series.astype(float)).astype({"long": "int64", "integer": "int32", "boolean": "bool"}[kind])
    return series.astype("str").astype(object) if kind == "string" else series
