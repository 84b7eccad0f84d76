"""A random forest that misses the product of x1 and x4 and the curve in x9, on simulated rows."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

from secondline.examples._files import write_study

SLOPES = [1, 0.3, 1, 1, 0.3, 0.8, 0.6, 0.5]
PLAN = """\
# y = a line in x0 to x7 + 0.7 x8^2 + 0.5 x9^2 + 0.5 x0 x1 + 0.7 x2 x3 + 0.5 x0 x2 + 1.2 x1 x4 + noise.
# x1 and x4 do little alone, so a forest seldom splits on them and never learns their product.
name: missed-interaction
data:
  train: train.csv
  test: test.csv
  target: y
model:
  path: model.joblib
benchmarks: [linear, lightgbm]
stages: [performance, residuals]
"""


def simulate(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    x = rng.normal(size=(10, rows))
    curves = 0.7 * x[8] ** 2 + 0.5 * x[9] ** 2
    products = 0.5 * x[0] * x[1] + 0.7 * x[2] * x[3] + 0.5 * x[0] * x[2] + 1.2 * x[1] * x[4]
    y = np.dot(SLOPES, x[:8]) + curves + products + rng.normal(size=rows)
    return pd.DataFrame(x.T, columns=[f"x{j}" for j in range(10)]).assign(y=y).round(4)


def write(folder: Path) -> list[Path]:
    rng = np.random.default_rng(0)
    train, test = simulate(8000, rng), simulate(5000, rng)
    forest = RandomForestRegressor(60, max_depth=12, min_samples_leaf=5, max_features=0.5, random_state=0)
    return [write_study(folder, PLAN, forest.fit(train.drop(columns="y"), train["y"]), train=train, test=test)]
