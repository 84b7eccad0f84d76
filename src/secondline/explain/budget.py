"""How many rows a method can afford on the general path."""

import numpy as np

from secondline.core.arrays import Floats, Ints, draw_rows
from secondline.core.words import percent

PREDICTIONS = 20_000_000
"""The most that one call asks of a model's own code, unless told otherwise."""
FEWEST_ROWS = 30


def shares_of(weights: Floats | None, rows: int) -> Floats:
    return np.full(rows, 1 / rows) if weights is None else weights / weights.sum()


def affordable_rows(weights: Floats, most: float, rng: np.random.Generator | None) -> Ints:
    """The positions of all rows that have weight, or of a random `most` of them."""
    rows = np.flatnonzero(weights > 0)
    return draw_rows(rows, max(int(min(most, len(rows))), FEWEST_ROWS), rng or np.random.default_rng(0))


def affordable(
    X: Floats, weights: Floats | None, most: float, rng: np.random.Generator | None
) -> tuple[Floats, Floats]:
    """Those rows, and their shares of the weight."""
    shares = shares_of(weights, len(X))
    rows = affordable_rows(shares, most, rng)
    return (X, shares) if len(rows) == len(X) else (X[rows], shares_of(shares[rows], len(rows)))


def sampling_error(rows: float) -> str:
    """A sentence for a note on a sample of this many rows."""
    return (
        f"An average over {rows:,.0f} independent, equally weighted rows has a standard error of "
        f"{percent(rows**-0.5)} of the spread between rows."
    )


def spread_evenly(mass: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Positions in random order, each about as often as its mass says."""
    evenly = (np.arange(count) + rng.random()) / count * mass.sum()
    return rng.permutation(np.minimum(np.searchsorted(np.cumsum(mass), evenly), len(mass) - 1))
