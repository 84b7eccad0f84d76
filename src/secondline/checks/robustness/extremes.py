"""The highest or lowest prediction in a box around each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from secondline.core.arrays import Floats, Mask
from secondline.explain.predictor import Predictor

RANDOM_CORNERS = 20
PASSES = 2
MONOTONE_STEPS = {"StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler", "SimpleImputer", "OneHotEncoder"}
"""These keep a linear model monotone in each number. A one-hot code has no values between its levels."""


@dataclass(frozen=True)
class Extremes:
    reached: Floats
    """Predictions that some point of the box gives."""
    limit: Floats | None
    """Predictions that no point of the box goes beyond, where that is known."""

    @property
    def exact(self) -> Mask:
        if self.limit is None:
            return np.zeros(len(self.reached), dtype=bool)
        return self.reached == self.limit

    def split(self, count: int) -> list["Extremes"]:
        limits = [None] * count if self.limit is None else np.split(self.limit, count)
        return list(map(Extremes, np.split(self.reached, count), limits))


def extremes(
    predictor: Predictor, X: Floats, box: tuple[Floats, Floats], aim: Floats, most_steps: int, rng: np.random.Generator
) -> Extremes:
    """Maximises `aim * prediction`. `aim` is ±1 for each row or, for several classes, a weight for each class."""
    if predictor.forest is not None and len(predictor.forest.ensembles) == 1:
        return _of_trees(predictor, box, aim, most_steps)
    linear = aim.ndim == 1 and _is_linear(predictor.model.source)
    reached = _by_search(predictor, X, box, aim, rng)
    return Extremes(reached, reached if linear else None)


def _of_trees(predictor: Predictor, box: tuple[Floats, Floats], aim: Floats, most_steps: int) -> Extremes:
    from secondline.trees.kernels.extremes import largest_sums

    assert predictor.forest is not None
    ensemble = predictor.forest.ensembles[0]
    low, high = (np.ascontiguousarray(ensemble.grid.assign(end).T, np.int64) for end in box)
    sums = ensemble.base + aim * np.array(largest_sums(ensemble.nodes, aim, low, high, most_steps))
    # Sums of the same leaves in another order must still tie, or an AUC would rank them.
    sums = sums.round(12) if predictor.task.classifies else sums
    return Extremes(*predictor.forest.response(sums[..., None]))


def _by_search(
    predictor: Predictor, X: Floats, box: tuple[Floats, Floats], aim: Floats, rng: np.random.Generator
) -> Floats:
    """Try each input at both ends, go to the corner that those favour, and repeat; then try random corners."""
    low, high = map(np.asfortranarray, box)
    moving = np.flatnonzero((low < high).any(axis=0)).tolist()
    point, best = X.copy("F"), predictor.predict(X).copy()

    def worth(predictions: Floats) -> Floats:
        return aim * predictions if aim.ndim == 1 else (aim * predictions).sum(axis=-1)

    def consider(candidate: Floats) -> None:
        predictions = predictor.predict(candidate)
        better = worth(predictions) > worth(best)
        point[better], best[better] = candidate[better], predictions[better]

    for _ in range(PASSES):
        corner, ends = point.copy("F"), (([j], np.stack([low[:, j], high[:, j]])[..., None]) for j in moving)
        for j, predictions in zip(moving, predictor.hold(point).predictions(ends), strict=True):
            at_low, at_high = worth(predictions)
            corner[:, j] = np.where(at_high > at_low, high[:, j], low[:, j])
        consider(corner)
        for _ in range(RANDOM_CORNERS // PASSES):
            # An input goes to each end one time in eight.
            eighth = rng.integers(8, size=X.shape[::-1], dtype=np.uint8).T
            consider(np.where(eighth == 0, low, np.where(eighth == 1, high, point)))
    return best


def _is_linear(source: Any) -> bool:
    """Whether the model is a generalized linear one in its numbers, whose extremes lie at the favoured corner."""
    *steps, last = _parts(source)
    linear = type(last).__module__.startswith("sklearn.linear_model") and hasattr(last, "coef_")
    return linear and all(isinstance(step, str) or type(step).__name__ in MONOTONE_STEPS for step in steps)


def _parts(source: Any) -> list[Any]:
    inner = getattr(source, "steps", None) or getattr(source, "transformers", None)
    if inner is None:
        return [source]
    remainder = [source.remainder] if hasattr(source, "remainder") else []
    return [part for child in [*remainder, *(each[1] for each in inner)] for part in _parts(child)]
