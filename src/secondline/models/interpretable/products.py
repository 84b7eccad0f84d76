"""A first look at every pair of a wide table, of which only a few thousand can be scored properly."""

import numpy as np

from secondline.core.arrays import Floats, Ints

MOST_ROWS = 50_000
WIDEST = 2.0
"""Standard deviations, so that a long tail does not decide a product."""


def strongest_products(X: Floats, rows: Ints, gradient: Floats, count: int) -> list[tuple[int, int]]:
    """The pairs whose plain product follows the gradient of these rows more than chance makes any pair's.

    This finds a pair whose features do nothing alone, which a search among the strongest features would miss.
    """
    step = -(-len(rows) // MOST_ROWS)
    rows, gradient = rows[::step], gradient[::step].astype(np.float32)
    scores = np.zeros((X.shape[1], len(rows)), np.float32)
    for score, column in zip(scores, X.T, strict=True):
        values = column[rows]
        present = ~np.isnan(values)
        if present.any() and np.ptp(values := values[present]):
            bounded = ((values - values.mean()) / values.std()).clip(-WIDEST, WIDEST)
            score[present] = bounded - bounded.mean()
    weighted = scores * gradient
    evidence = (weighted @ scores.T) ** 2 / ((weighted**2) @ (scores**2).T).clip(1e-30)
    first, second = np.triu_indices(len(scores), 1)
    best = np.argsort(-evidence[first, second], kind="stable")[:count]
    best = best[evidence[first[best], second[best]] > 2 * np.log(len(first))]
    return list(zip(first[best].tolist(), second[best].tolist(), strict=True))
