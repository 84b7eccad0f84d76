"""Small tables with a known mean, for the tests of the residuals and drift stages."""

import numpy as np
import pandas as pd
from scipy.special import expit

import secondline as sl


def inputs(rows, seed=0):
    """`b` is correlated 0.8 with `a`, and `gappy` is missing in a tenth of the rows."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 5)), columns=["a", "b", "c", "d", "gappy"])
    frame["b"] = 0.8 * frame["a"] + 0.6 * frame["b"]
    frame["gappy"] = frame["gappy"].mask(rng.random(rows) < 0.1)
    return frame.assign(job=rng.choice(["clerk", "driver", "nurse", "smith"], rows))


def base(X):
    return (X["a"] - 0.7 * X["c"] + 0.5 * X["d"] + 0.4 * X["b"]).to_numpy()


def chance(X):
    return expit(base(X) - 1)


def table(rows=4000, seed=0, extra=lambda X: 0, binary=False, change=lambda X: X):
    """Outcomes whose margin is `base` and `extra`, after `change` has altered the inputs."""
    X, rng = change(inputs(rows, seed)), np.random.default_rng([seed, 1])
    margin = base(X) + np.asarray(extra(X))
    return X.assign(y=(rng.random(rows) < expit(margin - 1)).astype(int) if binary else margin + rng.normal(size=rows))


def case_lacking(extra, rows=4000, binary=False, **more):
    return sl.Case(chance if binary else base, test=table(rows, 0, extra, binary), target="y", **more)
