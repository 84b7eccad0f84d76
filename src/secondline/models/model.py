"""The one way to ask any model for predictions."""

import copy
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np

from secondline.core.arrays import Floats
from secondline.core.errors import BadInput, NotApplicable
from secondline.core.schema import Schema
from secondline.core.words import counted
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
    class_positions: tuple[int, ...] = ()
    """For each class of the task, which of the library's outputs is its probability."""
    bare: bool = False
    """Whether it was fitted on an array without column names."""
    notes: tuple[str, ...] = ()
    """What had to be assumed about it."""

    @property
    def description(self) -> str:
        return type(self.source).__name__

    @property
    def thread_safe(self) -> bool:
        """Whether several threads are known to be able to refit it and ask it for predictions at once."""
        return False

    @abstractmethod
    def predict(self, X: Floats) -> Floats:
        """Conditional means, as `Task` describes them, from the model's own code."""

    def score(self, sample: Sample) -> Floats:
        """The predictions for a sample's rows as they are."""
        return np.concatenate([self.predict(block.matrix(self.schema)) for block in sample.blocks()])

    def inputs(self, X: Floats) -> Any:
        """What `source` receives for these rows."""
        return self.schema.decode_array(X) if self.bare else self.schema.decode(X)

    def refit(self, sample: Sample, seed: int | None = None) -> "Model":
        """A model with the same settings, fitted to this sample. Without a seed it keeps its own, or 0."""
        raise NotApplicable(self.cannot_refit)

    def limit_threads(self) -> None:  # noqa: B027
        """Make predictions use this process's share of the cores. Call it on a private copy only."""

    def with_schema(self, schema: Schema) -> Self:
        """The same model, for matrices in which its columns are coded as in `schema`."""
        recoded = copy.copy(self)
        recoded.schema = Schema(tuple(replace(schema[column.name], key=column.key) for column in self.schema))
        return recoded

    def _as_means(self, outputs: Any, rows: int) -> Floats:
        """A library's outputs in the task's shape and order. One output of two classes is that of the second."""
        values = np.asarray(outputs, dtype=float)
        if values.shape[:1] != (rows,):
            raise BadInput(f"it gave {counted(len(np.atleast_1d(values)), 'prediction')} for {counted(rows, 'row')}.")
        width, due = int(np.prod(values.shape[1:])), len(self.task.classes) or 1
        if width != due and not (width == 1 and self.task.name == "binary"):
            raise BadInput(f"it gave {counted(width, 'value')} a row, and this {self.task.name} task needs {due}.")
        values = values.reshape(rows, width)
        positions = self.class_positions or range(due)
        if self.task.name == "multiclass":
            return values[:, list(positions)]
        if width == 2:
            return values[:, positions[1]]
        return 1 - values[:, 0] if self.task.classifies and positions[1] == 0 else values[:, 0]

    def _fitting_target(self, sample: Sample) -> Floats:
        """The outcomes as the library numbers its classes."""
        return np.asarray(self.class_positions)[sample.y.astype(int)] if self.class_positions else sample.y


def fitting_weights(sample: Sample) -> Floats | None:
    """None where all rows count alike. Sampling weights average 1, so that their scale changes no fit."""
    weights = sample.weights
    if sample.design.counts:
        return weights if (weights != 1).any() else None
    return weights / weights.mean() if (weights != weights[0]).any() else None
