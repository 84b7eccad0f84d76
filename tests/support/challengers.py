"""Quick settings for the interpretable estimators, and a table with everything that they must take."""

import numpy as np
import pandas as pd

from secondline import models

QUICK = {
    "EBM": {"bags": 1, "max_rounds": 40, "pairs": 2, "learning_rate": 0.2},
    "GAMINet": {"bags": 1, "max_rounds": 6, "pairs": 2, "knots": 12},
    "GAMITree": {"bags": 1, "rounds": 1, "max_trees": 60, "pairs": 2, "knots": 12},
    "XNN": {"max_rounds": 12, "ridges": 5},
    "MonotoneNet": {"max_rounds": 20},
}
ADDITIVE = ["EBM", "GAMINet", "GAMITree"]


def quick(family, kind="Regressor", **settings):
    return getattr(models, family + kind)(**{"random_state": 0} | QUICK[family] | settings)


def mixed(rows=2000, seed=0):
    """Inputs with text, informative gaps, a constant and noise, and the true margin."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1, 1, (rows, 4)), columns=["a", "b", "debt", "noise"])
    X["job"], X["constant"] = rng.choice(["clerk", "farmer", "nurse", None], rows), 7
    X.loc[rng.random(rows) < 0.2, "debt"] = np.nan
    by_job = X["job"].map({"clerk": -0.5, "farmer": 0.8, "nurse": 0.0}).fillna(0.3).astype(float)
    return X, (X["a"] + X["a"] * X["b"] + (X["debt"] ** 2).fillna(-1) + by_job).to_numpy()
