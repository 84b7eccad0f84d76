"""Predictions on altered rows."""

import numpy as np

from secondline.core.arrays import Floats
from secondline.models.model import Model

BATCH_CELLS = 4_000_000


class Predictor:
    """Asks a model for many predictions, in batches of bounded size."""

    def __init__(self, model: Model, X: Floats) -> None:
        """`X` holds real rows, coded by `model.schema`."""
        self.model, self.schema, self.task = model, model.schema, model.task
        self.note = "Predictions come from the model's own code."

    def predict(self, X: Floats) -> Floats:
        """Conditional means, as `Model.predict`."""
        step = max(1, BATCH_CELLS // X.shape[1])
        return np.concatenate([self.model.predict(X[start : start + step]) for start in range(0, len(X), step)])

    def margin(self, X: Floats) -> Floats:
        """The same on the scale of the task's link: log-odds for a binary task."""
        return self.task.link(self.predict(X))
