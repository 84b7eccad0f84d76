"""A two-class model that gives no probabilities, such as a linear SVM, seen through its decision function."""

from typing import Any

import numpy as np

from secondline.core.arrays import Floats
from secondline.core.schema import Schema
from secondline.models.model import Model
from secondline.stats.task import Task

DECISION = "decision function"


class DecisionModel(Model):
    def __init__(self, source: Any, schema: Schema) -> None:
        self.source, self.schema, self.task = source, schema, Task("regression")
        self.bare = not hasattr(source, "feature_names_in_")

    def predict(self, X: Floats) -> Floats:
        return np.asarray(self.source.decision_function(self.inputs(X)), dtype=float)
