"""The one way to ask any model for predictions."""

from abc import ABC, abstractmethod
from typing import Any

from secondline.core.arrays import Floats
from secondline.core.errors import NotApplicable
from secondline.core.schema import Schema
from secondline.data.sample import Sample
from secondline.stats.task import Task


class Model(ABC):
    """A fitted model, seen as a function of a matrix coded by `schema`: its inputs, in its own order."""

    schema: Schema
    task: Task
    source: Any = None
    """The library's own object."""
    cannot_predict: str = ""
    """Why the model cannot score altered rows, if it cannot."""
    cannot_refit: str = "There is no way to refit a model of this kind."

    @property
    def description(self) -> str:
        return type(self.source).__name__

    @abstractmethod
    def predict(self, X: Floats) -> Floats:
        """Conditional means, as `Task` describes them, from the model's own code."""

    def score(self, sample: Sample) -> Floats:
        """The predictions for a sample's rows as they are."""
        return self.predict(sample.matrix(self.schema))

    def inputs(self, X: Floats) -> Any:
        """What `source` receives for these rows."""
        return self.schema.decode(X)

    def refit(self, sample: Sample, seed: int | None = None) -> "Model":
        """A model with the same settings, fitted to this sample. Without a seed it keeps its own, or 0."""
        raise NotApplicable(self.cannot_refit)

    def limit_threads(self) -> None:  # noqa: B027
        """Make predictions use this process's share of the cores. Call it on a private copy only."""
