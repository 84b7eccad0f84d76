"""Simulated lending studies of any shape, with five kinds of model, on which every default stage applies."""

import json
import warnings
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from scipy.special import expit

SHAPES = {"1k": (1_000, 20), "100k": (100_000, 20), "1M": (1_000_000, 20), "10M": (10**7, 20), "wide": (10_000, 500)}
MODELS = ("booster", "forest", "pipeline", "network", "function")
ROLES = {"target": "bad", "protected": ["sex"], "time": "month"}
MONOTONE, THRESHOLD = {"x0": "increasing"}, 0.3


@dataclass
class Study:
    train: pd.DataFrame
    test: pd.DataFrame
    model: Any

    @property
    def inputs(self):
        return [name for name in self.train if name not in ("bad", "sex", "month")]

    def case(self, **options):
        import secondline as sl

        given = {"monotone": MONOTONE, "threshold": THRESHOLD, "features": self.inputs} | options
        return sl.Case(self.model, train=self.train, test=self.test, **ROLES, **given)

    def write(self, folder):
        """As files, with a default plan, whose path it returns."""
        self.train.to_parquet(folder / "train.parquet")
        self.test.to_parquet(folder / "test.parquet")
        (folder / "model.pkl").write_bytes(cloudpickle.dumps(self.model))
        plan = {
            "name": "study",
            "data": {"train": "train.parquet", "test": "test.parquet", **ROLES},
            "model": {"path": "model.pkl", "monotone": MONOTONE, "features": self.inputs},
            "decision": {"threshold": THRESHOLD},
        }
        (folder / "plan.yaml").write_text(json.dumps(plan))
        return folder / "plan.yaml"


def study(model, shape, seed=0):
    """Four fifths of the rows train the model. Columns are mostly continuous, with skew, gaps, counts and levels."""
    rows, columns = SHAPES[shape]
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    X["x14"] += X["x0"]
    X[["x1", "x2"]] = np.exp(X[["x1", "x2"]])
    X[["x3", "x4"]] = X[["x3", "x4"]].round()
    X["x15"] = X["x15"].mask(rng.random(rows) < 0.1)
    X["x16"] = pd.Categorical.from_codes(rng.integers(6, size=rows), list("abcdef"))
    risk = _formula()
    table = X.assign(
        sex=pd.Categorical.from_codes(rng.integers(2, size=rows), ["female", "male"]),
        month=pd.date_range("2025-01-01", periods=12, freq="MS")[rng.integers(12, size=rows)],
        bad=(rng.random(rows) < risk(X)).astype(int),
    )
    cut = rows * 4 // 5
    if model == "function":
        return Study(table[:cut], table[cut:], risk)
    with warnings.catch_warnings(action="ignore"):
        return Study(table[:cut], table[cut:], _estimator(model, cut).fit(X[:cut], table["bad"][:cut]))


def _formula():
    # A closure is pickled by value, so the plan's model file needs nothing from this folder.
    def risk(X):
        curves = X["x0"] - np.log(X["x1"].clip(lower=1e-3)) / 2 + np.sin(2 * X["x6"]) + (X["x16"] == "b") / 2
        return expit(curves + X["x3"] * X["x5"] / 2 + sum(X[f"x{j}"] for j in range(7, 14)) / 7 - 2).to_numpy()

    return risk


def _estimator(model, rows):
    from lightgbm import LGBMClassifier
    from sklearn.compose import make_column_transformer
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.neural_network import MLPClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    if model == "booster":
        return LGBMClassifier(n_estimators=300, random_state=0, verbose=-1)
    last = {
        "forest": RandomForestClassifier(30, min_samples_leaf=10, max_samples=min(1.0, 20_000 / rows), random_state=0),
        "pipeline": LogisticRegression(),
        "network": MLPClassifier((32, 16), batch_size=min(512, rows // 8), max_iter=15, random_state=0),
    }[model]
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    return make_pipeline(make_column_transformer((OneHotEncoder(), ["x16"]), remainder=numbers), last)
