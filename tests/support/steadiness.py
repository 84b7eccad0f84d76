"""Simulated cases for the stages on generalization, uncertainty, robustness and GDF."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

import secondline as sl

STAGES = ("generalization", "uncertainty", "robustness", "gdf")


def mixed_rows(rows, task="regression", seed=0):
    """Continuous, skewed, discrete, categorical, missing, coded and constant inputs, with weights, groups and time."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "a": rng.normal(size=rows),
            "b": rng.lognormal(size=rows),
            "count": rng.poisson(2, rows),
            "kind": pd.Categorical(rng.choice(["p", "q", "r"], rows)),
            "flat": 1.0,
        }
    )
    signal = frame["a"] + 0.5 * np.log(frame["b"]) + 0.2 * frame["count"] + (frame["kind"] == "q") - 0.7
    outcomes = {
        "regression": lambda: signal + rng.normal(size=rows) * (0.4 + (frame["a"] > 1)),
        "binary": lambda: rng.binomial(1, expit(signal)),
        "poisson": lambda: rng.poisson(np.exp(signal / 2)),
        "gamma": lambda: rng.gamma(2, np.exp(signal / 2) / 2),
        "tweedie": lambda: rng.gamma(rng.poisson(np.exp(signal / 2)), 1),
        "multiclass": lambda: rng.multinomial(1, softmax(np.outer(signal, [-1, 0, 1]), axis=1)).argmax(axis=1),
    }
    frame["y"] = outcomes[task]()
    frame.loc[rng.random(rows) < 0.1, "b"] = np.nan
    frame.loc[rng.random(rows) < 0.05, "count"] = -9
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 700, rows), unit="D")
    return frame.assign(w=rng.uniform(0.5, 2, rows), customer=[f"secret{k // 2}" for k in range(rows)], day=days)


INPUTS = ["a", "b", "count", "kind", "flat"]
ROLES = {"target": "y", "weight": "w", "group": "customer", "time": "day", "missing": {"count": [-9]}}


def mixed_case(task="regression", rows=1200, trees=10, **changes):
    import lightgbm

    frame = mixed_rows(rows, task)
    train, test = frame.iloc[: rows // 2], frame.iloc[rows // 2 :]
    kind = lightgbm.LGBMClassifier if task in ("binary", "multiclass") else lightgbm.LGBMRegressor
    model = kind(n_estimators=trees, learning_rate=0.3, num_leaves=6, objective=task, n_jobs=1, verbose=-1)
    model.fit(train[INPUTS], train["y"], sample_weight=train["w"] / train["w"].mean())
    return sl.Case(**{"model": model, "train": train, "test": test, "task": task} | ROLES | changes)


def split_case(model, frame, **changes):
    """Fits the model to the first half of the rows, whose target is `y`."""
    train, test = frame.iloc[: len(frame) // 2], frame.iloc[len(frame) // 2 :]
    if hasattr(model, "fit"):
        model.fit(train.drop(columns=["y", *filter(None, [changes.get("time")])]), train["y"])
    return sl.Case(model, train=train, test=test, target="y", **changes)
