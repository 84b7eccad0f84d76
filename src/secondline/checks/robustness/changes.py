"""How far predictions move when rows are perturbed."""

from collections.abc import Iterator

import numpy as np

from secondline.core.arrays import Floats
from secondline.explain.predictor import Predictor
from secondline.stats.perturbation import Perturber

BLOCK_CELLS, MOST_CELLS = 1_000_000, 8_000_000
COLUMN_CELLS = 10_000
"""Each column of a block costs a few calls, so a wide table gets larger blocks."""


def perturbed_blocks(
    perturber: Perturber, X: Floats, budget: float, repeats: int, rng: np.random.Generator
) -> Iterator[tuple[slice, Floats]]:
    """Runs of rows, each with all its perturbed copies, so that memory does not grow with rows × repeats."""
    cells = min(max(BLOCK_CELLS, COLUMN_CELLS * X.shape[1]), MOST_CELLS)
    step = max(1, cells // (repeats * X.shape[1]))
    for start in range(0, len(X), step):
        rows = slice(start, min(start + step, len(X)))
        yield rows, perturber.draw(X[rows], budget, rng, repeats)


def by_repeat(predictions: Floats, repeats: int) -> Floats:
    return predictions.reshape(repeats, -1, *predictions.shape[1:])


def distances(moved: Floats, original: Floats) -> Floats:
    """By repeat and row. For several classes it is scaled so that two would give the change in one probability."""
    change = moved - original
    return np.abs(change) if change.ndim == 2 else np.sqrt((change**2).sum(axis=2) / 2)


def rppv(moved: Floats, original: Floats) -> Floats:
    """Each row's root perturbed prediction variance."""
    return np.sqrt((distances(moved, original) ** 2).mean(axis=0))


def rppv_of_rows(
    predictor: Predictor, perturber: Perturber, X: Floats, budget: float, repeats: int, rng: np.random.Generator
) -> Floats:
    original, blocks = predictor.predict(X), perturbed_blocks(perturber, X, budget, repeats, rng)
    return np.concatenate([rppv(by_repeat(predictor.predict(Z), repeats), original[rows]) for rows, Z in blocks])
