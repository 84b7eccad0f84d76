"""A plain Python function as a model."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from secondline.core.arrays import Floats
from secondline.core.labels import LabelFinder
from secondline.core.schema import Schema
from secondline.models.model import Model
from secondline.stats.task import Task


class FunctionModel(Model):
    cannot_refit = "A plain function cannot be refitted."
    one_output_is_event = True
    """Otherwise one output is the probability of the second of the classes that the user declared."""

    def __init__(self, function: Callable[[pd.DataFrame], Any], schema: Schema, task: Task) -> None:
        self.source, self.schema, self.task = function, schema, task

    @property
    def description(self) -> str:
        return getattr(self.source, "description", f"Python function {getattr(self.source, '__name__', '')}".strip())

    def predict(self, X: Floats) -> Floats:
        outputs = self.source(self.inputs(X))
        if isinstance(outputs, pd.DataFrame) and self.task.classifies and (outputs.columns.dtype.kind != "i"):
            named = list(map(LabelFinder(list(outputs.columns)).find, self.task.classes))
            if None not in named:
                return outputs.iloc[:, named if self.task.name == "multiclass" else named[1]].to_numpy(float)
        values = np.asarray(outputs, dtype=float)
        if self.task.name == "binary" and self.one_output_is_event and values.shape in ((len(X),), (len(X), 1)):
            return values.reshape(len(X))
        return self._as_means(values, len(X))
