"""The one training loop of the networks: Adam on minibatches, with averaged weights and early stopping."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from secondline.core.arrays import Floats, Ints

MOMENTUM, SQUARES_MOMENTUM, AVERAGING = 0.9, 0.99, 0.9
SLOWER = 0.3
WORTHWHILE = 3e-4
"""A round that removes less than this share of the held-out loss counts as stalled."""


@dataclass(frozen=True)
class Pace:
    rate: float | Floats
    rounds: int
    """The most rounds. A round is about one pass over the rows, within limits; the loss is read after each."""
    patience: int
    """Stalled rounds before the rate is cut or, once `cuts` are used up, training stops."""
    batch: int
    cuts: int = 1


def descend(
    parameters: Floats,
    gradient: Callable[[Ints], Floats],
    held_loss: Callable[[], float],
    rows: Ints,
    pace: Pace,
    rng: np.random.Generator,
    project: Callable[[], object] = lambda: None,
) -> float:
    """Leave in `parameters` the averaged values with the least held-out loss, and return that loss.

    The callables read `parameters`. `project` restores constraints, which must survive averaging.
    """
    mean, squares = np.zeros_like(parameters), np.zeros_like(parameters)
    average, best, least = parameters.copy(), parameters.copy(), held_loss()
    batches = _batches(rows, pace.batch, rng)
    steps_a_round = int(np.clip(len(rows) // pace.batch, 10, 100))
    step = stalled = cuts = 0
    for _ in range(pace.rounds):
        for _ in range(steps_a_round):
            step += 1
            slope = gradient(next(batches))
            mean += (1 - MOMENTUM) * (slope - mean)
            squares += (1 - SQUARES_MOMENTUM) * (slope * slope - squares)
            unbiased = math.sqrt(1 - SQUARES_MOMENTUM**step) / (1 - MOMENTUM**step)
            parameters -= (pace.rate * (unbiased * SLOWER**cuts)) * mean / (np.sqrt(squares) + 1e-8)
            project()
            average += (1 - AVERAGING) * (parameters - average)
        current = parameters.copy()
        parameters[:] = average
        loss = held_loss()
        stalled = 0 if loss < least * (1 - WORTHWHILE) else stalled + 1
        if loss < least:
            least, best = loss, average.copy()
        parameters[:] = current
        if stalled >= pace.patience:
            if cuts == pace.cuts:
                break
            cuts, stalled = cuts + 1, 0
            parameters[:] = average[:] = best
    parameters[:] = best
    return least


def pack(arrays: Sequence[Floats], dtype: type = np.float32) -> tuple[Floats, list[Floats]]:
    """One flat copy of the arrays, for the optimiser, and views of it in their shapes."""
    flat: Floats = np.concatenate([array.ravel() for array in arrays]).astype(dtype)
    pieces = np.split(flat, np.cumsum([array.size for array in arrays])[:-1])
    return flat, [piece.reshape(array.shape) for piece, array in zip(pieces, arrays, strict=True)]


def _batches(rows: Ints, size: int, rng: np.random.Generator) -> Iterator[Ints]:
    while True:
        yield from np.array_split(rng.permutation(rows), max(1, len(rows) // size))
