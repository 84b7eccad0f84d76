"""Stands in, during a dry run, for a model that would be trained here."""

import numpy as np

from secondline.core.arrays import Floats
from secondline.core.schema import Schema
from secondline.data.sample import Sample
from secondline.models.model import Model
from secondline.stats.task import Task


class UntrainedModel(Model):
    """Predicts the training mean, and claims all that the trained model could do."""

    cannot_refit = ""

    def __init__(self, name: str, schema: Schema, task: Task, train: Sample) -> None:
        self.name, self.schema, self.task = name, schema, task
        self.mean = train.design.shares @ task.observed(train.y)

    @property
    def description(self) -> str:
        return f"{self.name}, to be trained"

    def predict(self, X: Floats) -> Floats:
        return np.full((len(X), *np.shape(self.mean)), self.mean)
