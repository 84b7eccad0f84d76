"""What a generalized linear model would do with a change in the outcomes.

Its hat matrix is known, so the part of a model's response that it mimics needs no Monte Carlo. That is most of
the response of just those small models whose GDF is otherwise slowest to settle.
"""

import numpy as np

from secondline.checks.gdf.jitter import Jitter
from secondline.core.arrays import Floats
from secondline.core.schema import Schema
from secondline.stats.embedding import Embedding

MOST_AXES = 200


def linear_responses(jitter: Jitter, schema: Schema, changes: Floats) -> tuple[Floats, Floats]:
    """For an intercept alone and for all inputs: the responses to each change, and the hat matrix's diagonal."""
    task, sample = jitter.task, jitter.sample
    X = sample.matrix(schema)
    axes = Embedding.fit(schema, X).axes[: min(MOST_AXES, len(X) // 4)]
    basis = np.column_stack([np.ones(len(X)), Embedding(schema, axes).points(X, farthest=1e6)])
    means = task.bounded(jitter.fitted).reshape(len(X), -1)
    responses, diagonals = np.empty((2, *changes.shape), np.float32), np.empty((2, *means.shape))
    for k, mean in enumerate(means.T):
        if task.log_link:
            mean = np.maximum(mean, 0.05 * sample.y.mean())
        slope = task.variance(mean) if task.classifies else mean if task.log_link else np.ones(len(X))
        pull = sample.design.shares * slope / task.variance(mean)
        for place, columns in enumerate((basis[:, :1], basis)):
            sizes, directions = np.linalg.eigh(columns.T @ (columns * (pull * slope)[:, None]))
            kept = sizes > 1e-10 * sizes.max()
            whitened = columns @ (directions[:, kept] / np.sqrt(sizes[kept]))
            responses[place, :, :, k] = ((changes[:, :, k] * pull) @ whitened) @ whitened.T * slope
            diagonals[place, :, k] = pull * slope * (whitened**2).sum(axis=1)
    return responses, diagonals
