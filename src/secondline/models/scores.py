"""A model of which only the predictions are at hand."""

from collections.abc import Sequence

from secondline.core.arrays import Floats
from secondline.core.errors import NotApplicable
from secondline.core.schema import Schema
from secondline.core.words import listed
from secondline.data.sample import Sample
from secondline.models.model import Model
from secondline.stats.task import Task


class ScoresModel(Model):
    cannot_predict = "Only the model's scores were given, so it cannot be asked about other rows."
    cannot_refit = "Only the model's scores were given, so it cannot be refitted."

    def __init__(self, columns: Sequence[str], schema: Schema, task: Task) -> None:
        """`schema` holds the columns that the model is taken to use."""
        self.columns, self.schema, self.task = tuple(columns), schema, task

    @property
    def description(self) -> str:
        return f"Scores in {listed(self.columns)}"

    @property
    def thread_safe(self) -> bool:
        return True

    def predict(self, X: Floats) -> Floats:
        raise NotApplicable(self.cannot_predict)

    def score(self, sample: Sample) -> Floats:
        return self._as_means(sample.matrix(sample.schema.select(self.columns)), len(sample))
