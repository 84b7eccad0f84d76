"""The rows on a plane, so that predictions and errors can be seen across the data."""

from typing import Literal

import numpy as np
import pandas as pd

from secondline.core.arrays import Floats
from secondline.core.errors import NotApplicable
from secondline.core.schema import Schema
from secondline.explain.association import normal_scores
from secondline.explain.autoencoder import autoencoder_codes
from secondline.explain.budget import shares_of
from secondline.stats.binning import Bins
from secondline.stats.task import Task

Method = Literal["pca", "tsne", "autoencoder"]
FEWEST_ROWS, LEVELS, PERPLEXITY = 5, 10, 30


def prediction_map(
    schema: Schema, X: Floats, task: Task, means: Floats, y: Floats | None, method: Method, seed: int
) -> pd.DataFrame:
    """`x` and `y` for each row, from the normal scores of numbers and from dummies for levels.

    `error` is the outcome less the prediction. For multiclass, the prediction is the likeliest class and the error
    is the probability that was not given to the true one.
    """
    if len(X) < FEWEST_ROWS or not len(schema):
        raise NotApplicable(f"A map needs an input that may be shown, and at least {FEWEST_ROWS} rows.")
    blocks = []
    for column, values in zip(schema, X.T, strict=True):
        if column.categorical:
            bins = Bins.fit(column, values, LEVELS)
            blocks.append(bins.assign(values)[:, None] == np.arange(len(bins)))
        else:
            blocks.append(normal_scores(column, values, shares_of(None, len(X)))[:, None])
    scores = np.hstack([*blocks, np.zeros((len(X), 1))])
    scores -= scores.mean(axis=0)
    directions = np.linalg.eigh(scores.T @ scores)[1][:, :-3:-1]
    plane = scores @ (directions * np.sign(directions[np.abs(directions).argmax(axis=0), [0, 1]]))
    if method == "tsne" and plane[:, 0].std():
        from sklearn.manifold import TSNE

        start = 1e-4 * plane / plane[:, 0].std()
        plane = TSNE(perplexity=min(PERPLEXITY, (len(X) - 1) / 3), init=start, random_state=seed).fit_transform(scores)
    if method == "autoencoder" and plane[:, 0].std():
        plane = autoencoder_codes(scores, seed)
    multiclass = task.name == "multiclass"
    prediction = np.array(task.classes)[means.argmax(axis=1)] if multiclass else means
    table = pd.DataFrame({"x": plane[:, 0].astype(float), "y": plane[:, 1].astype(float), "prediction": prediction})
    if y is None:
        return table
    return table.assign(error=1 - means[np.arange(len(y)), y.astype(int)] if multiclass else y - means)
