"""A small search over settings, on a validation part of the training rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from secondline.core.arrays import Floats, Ints, draw_rows
from secondline.core.schema import Schema
from secondline.data.sample import Sample
from secondline.models.estimator import EstimatorModel, without_infinities
from secondline.stats.task import Task

MOST_TUNING_ROWS = 100_000
"""Settings are chosen on at most this many rows. The final fit uses them all."""
FEWEST_OF_A_CLASS = 5


def with_every_class(y: Floats, task: Task, most: int, rng: np.random.Generator) -> Ints:
    """About `most` random rows. A class too rare to be drawn keeps a few, or it would get a probability of zero."""
    chosen = draw_rows(len(y), most, rng)
    counts = np.bincount(y[chosen].astype(int), minlength=len(task.classes)) if task.classifies else np.array([])
    for rare in np.flatnonzero(counts < FEWEST_OF_A_CLASS):
        chosen = np.union1d(chosen, draw_rows(np.flatnonzero(y == rare), FEWEST_OF_A_CLASS, rng))
    return chosen


@dataclass(frozen=True)
class Fitted:
    model: EstimatorModel
    """Made of library objects with fixed settings, so that a refit needs no search."""
    settings: dict[str, Any]
    tried: int


class Search:
    """Holds out a fifth of the rows, and remembers the candidate that does best on them."""

    def __init__(self, train: Sample, schema: Schema, task: Task, seed: int) -> None:
        self.train, self.schema, self.task, self.seed = train, schema, task, seed
        rng = np.random.default_rng(seed)
        rows = train
        if len(train) > MOST_TUNING_ROWS:
            rows = train.take(with_every_class(train.y, task, MOST_TUNING_ROWS, rng))
        held = rows.design.folds(5, rng, rows.y) == 0
        if task.classifies:
            held &= np.isin(rows.y, rows.y[~held])
        self.fitting, self.validation = rows.take(~held), rows.take(held)
        self.X, self.X_validation = (
            without_infinities(each.matrix(schema)) for each in (self.fitting, self.validation)
        )
        self.weights = self.fitting.weights / self.fitting.weights.mean()
        self._candidates: list[tuple[float, EstimatorModel, dict[str, Any]]] = []

    def wrap(self, estimator: Any, **fit_arguments: Any) -> EstimatorModel:
        labels = range(len(self.task.classes))
        return EstimatorModel(estimator, self.schema, self.task, labels, coded=True, fit_arguments=fit_arguments)

    def loss(self, predictions: Floats) -> float:
        loss = float(self.validation.design.shares @ self.task.loss(self.validation.y, predictions))
        return loss if np.isfinite(loss) else np.inf

    def record(self, loss: float, model: EstimatorModel, **settings: Any) -> float:
        """Enter a candidate. `model` need not be fitted: its settings are what the final fit uses."""
        self._candidates.append((loss, model, settings))
        return loss

    def finish(self) -> Fitted:
        _, model, settings = min(self._candidates, key=lambda candidate: candidate[0])
        return Fitted(model.refit(self.train), settings, len(self._candidates))
