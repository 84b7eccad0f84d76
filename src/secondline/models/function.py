"""A plain Python function as a model."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from secondline.core.arrays import Floats
from secondline.core.schema import Schema
from secondline.models.model import Model
from secondline.stats.task import Task


class FunctionModel(Model):
    cannot_refit = "A plain function cannot be refitted."

    def __init__(self, function: Callable[[pd.DataFrame], Any], schema: Schema, task: Task) -> None:
        self.source, self.schema, self.task = function, schema, task

    @property
    def description(self) -> str:
        return f"Python function {getattr(self.source, '__name__', '')}".strip()

    def predict(self, X: Floats) -> Floats:
        predictions = np.asarray(self.source(self.inputs(X)), dtype=float)
        return predictions[:, -1] if predictions.ndim == 2 and self.task.name != "multiclass" else predictions
