"""A typical row, and the inputs that a model responds to."""

import numpy as np

from secondline.core.arrays import Floats, Mask
from secondline.core.schema import Schema
from secondline.explain.predictor import Predictor
from secondline.stats.binning import quantiles


def typical_row(schema: Schema, X: Floats, weights: Floats) -> Floats:
    """Each number's median and each category's commonest level. A column mostly without a measurement stays so."""
    row = np.empty(len(schema))
    for j, column in enumerate(schema):
        values = X[:, j]
        measured = column.measured(values)
        if not column.categorical and 2 * weights[measured].sum() >= weights.sum():
            row[j] = quantiles(values[measured], np.array([0.5]), weights[measured])[0]
        else:
            among = slice(None) if column.categorical else ~measured
            found, codes = np.unique(values[among], return_inverse=True)
            row[j] = found[np.bincount(codes, weights[among]).argmax()]
    return row


def responsive(predictor: Predictor, X: Floats, rng: np.random.Generator) -> Mask:
    """Which columns ever move the output when these rows swap them. A function is often handed more than it reads."""
    held, output, others = predictor.hold(X), predictor.output(X), rng.permutation(len(X))
    rounding = 1e-9 * np.abs(output).max()
    return np.array(
        [(np.abs(held.output([j], X[others, j][:, None])[0] - output) > rounding).any() for j in range(X.shape[1])]
    )
