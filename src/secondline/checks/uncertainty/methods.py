"""Ways to turn a prediction into an interval or a set, each calibrated on hold-out rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from secondline.core.arrays import Floats, Mask
from secondline.core.cores import threads
from secondline.core.schema import Schema
from secondline.data.sample import Sample
from secondline.stats.conformal import conformal_quantile
from secondline.stats.task import Task

TITLES = {
    "split": "Split conformal",
    "cqr": "Conformalized quantile regression",
    "quantile": "Quantile regression",
    "sets": "Prediction sets",
    "class_sets": "Sets calibrated by class",
}
TREES, LEARNING_RATE = 120, 0.1


@dataclass(frozen=True)
class Bands:
    """What one method gives for the rows of one sample."""

    covered: Mask
    width: Floats
    """The length of the interval, or the number of classes in the set."""
    columns: dict[str, Any]
    """The interval's ends, or whether each class is in the set."""


def intervals(task: Task, y: Floats, low: Floats, high: Floats) -> Bands:
    low = np.maximum(low, 0) if task.log_link else low
    # A score that ties with the calibrated one must not miss by a rounding error.
    slack = 1e-12 * (np.abs(low) + np.abs(high))
    return Bands((low - slack <= y) & (y <= high + slack), np.maximum(high - low, 0), {"lower": low, "upper": high})


def class_scores(task: Task, predictions: Floats) -> Floats:
    """One less the probability of each class."""
    return np.column_stack([predictions, 1 - predictions]) if task.name == "binary" else 1 - predictions


def class_thresholds(task: Task, sample: Sample, predictions: Floats, level: float, by_class: bool) -> Floats:
    scores = class_scores(task, predictions)[np.arange(len(sample)), sample.y.astype(int)]
    if not by_class:
        return np.full(len(task.classes), conformal_quantile(scores, level, sample.design))
    members = (sample.y == k for k in range(len(task.classes)))
    return np.array([conformal_quantile(scores[rows], level, sample.design.take(rows)) for rows in members])


def sets(task: Task, y: Floats, predictions: Floats, thresholds: Floats) -> Bands:
    holds = class_scores(task, predictions) <= thresholds
    covered = holds[np.arange(len(y)), np.nan_to_num(y).astype(int)]
    return Bands(covered, holds.sum(axis=1) * 1.0, {f"class_{k}": column for k, column in enumerate(holds.T)})


class ResidualQuantiles:
    """Boosted quantiles of the residual, from the features and the prediction itself."""

    def __init__(self, schema: Schema, sample: Sample, predictions: Floats, level: float, seed: int) -> None:
        import lightgbm

        self.schema = schema
        residuals = sample.y - predictions
        self.scale = float(residuals.std()) or 1.0
        shared = {
            "objective": "quantile",
            "learning_rate": LEARNING_RATE,
            "num_leaves": int(np.clip(len(sample) // 400, 3, 16)),
            # A leaf's tail quantile needs a few rows beyond it.
            "min_data_in_leaf": int(min(max(20, 8 / (1 - level)), max(5, len(sample) // 4))),
            "max_bin": 63,
            "deterministic": True,
            "force_col_wise": True,
            "num_threads": threads(),
            "seed": seed,
            "verbose": -1,
        }
        rows = lightgbm.Dataset(
            self._inputs(sample, predictions),
            residuals / self.scale,
            weight=sample.weights / sample.weights.mean(),
            categorical_feature=schema.categorical,
        )
        self.boosters = [lightgbm.train(shared | {"alpha": (1 + side * level) / 2}, rows, TREES) for side in (-1, 1)]

    def ends(self, sample: Sample, predictions: Floats) -> tuple[Floats, Floats]:
        X = self._inputs(sample, predictions)
        low, high = np.sort([np.asarray(each.predict(X, num_threads=threads())) for each in self.boosters], axis=0)
        return predictions + self.scale * low, predictions + self.scale * high

    def _inputs(self, sample: Sample, predictions: Floats) -> Floats:
        return np.column_stack([sample.matrix(self.schema), predictions])
