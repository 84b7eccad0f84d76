"""XGBoost against a network on simulated clusters, of which one lies among the others and one far out."""

from pathlib import Path

import numpy as np
import pandas as pd
from xgboost import XGBRegressor

from secondline.examples._files import write_study

PLAN = """\
# y = 0.5 x1 + 0.3 x2 - 0.9 x3 + 1.2 x4 - x5 + 0.1 x1 x2 + noise, with x1 and x2 drawn from six clusters.
# Both models fit the test rows well. Refitted without the far cluster, XGBoost is flat where the network is not.
name: outlying-cluster
data:
  train: train.csv
  test: test.csv
  target: y
model:
  path: model.joblib
benchmarks: [ffnn]
stages: [performance, generalization]
checks:
  generalization.clusters: {clusters: 6}
"""
CENTRES = np.array([(0, 0), (-4, -4), (-4, 4), (4, -4), (4, 4), (12, 12)])


def clustered_rows(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    X = rng.normal(size=(rows, 5))
    X[:, :2] += CENTRES[rng.integers(len(CENTRES), size=rows)]
    y = X @ [0.5, 0.3, -0.9, 1.2, -1] + 0.1 * X[:, 0] * X[:, 1] + rng.normal(size=rows)
    return pd.DataFrame(X, columns=["x1", "x2", "x3", "x4", "x5"]).assign(y=y).round(4)


def write(folder: Path) -> list[Path]:
    rng = np.random.default_rng(0)
    train, test = clustered_rows(9000, rng), clustered_rows(3000, rng)
    model = XGBRegressor(n_estimators=300, max_depth=3, learning_rate=0.08, random_state=0)
    return [write_study(folder, PLAN, model.fit(train.drop(columns="y"), train["y"]), train=train, test=test)]
