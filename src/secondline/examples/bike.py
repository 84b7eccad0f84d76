"""A tuned and an overfitted XGBoost model of hourly bike rentals.

The rows are the UCI Bike Sharing data (Fanaee-T and Gama, 2013) if hour.csv is in the current folder. Otherwise
they are simulated, and the plans' names and first lines say so.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from xgboost import XGBRegressor

from secondline.core.errors import BadInput
from secondline.examples._files import write_study

PLAN = """\
# {source}
# Run both plans and compare their GDF, train-test gap and ArPPV.
name: {study}-{name}
data:
  train: train.csv
  test: test.csv
  target: log_rentals
model:
  path: {name}.joblib
benchmarks: [lightgbm]
stages: [performance, robustness, gdf]
"""
REAL = "The UCI Bike Sharing data (Fanaee-T and Gama, 2013), read from hour.csv."
SIMULATED = (
    "Simulated rentals. For the real ones, write this example from a folder that holds UCI Bike Sharing's hour.csv."
)
HOURS = Path("hour.csv")
INPUTS = ["season", "hr", "weekday", "workingday", "weathersit", "temp", "hum", "windspeed"]
MODELS = {
    "tuned": {"n_estimators": 300, "max_depth": 6, "learning_rate": 0.05, "min_child_weight": 10},
    "overfitted": {"n_estimators": 300, "max_depth": 8, "learning_rate": 0.25},
}


def write(folder: Path) -> list[Path]:
    found = HOURS.is_file()
    hours = _real() if found else _simulated(np.random.default_rng(0))
    rows = hours[INPUTS].assign(log_rentals=np.log(hours["cnt"]).round(5))
    train, test = train_test_split(rows, test_size=0.25, random_state=0)
    plans = []
    for name, settings in MODELS.items():
        model = XGBRegressor(random_state=0, **settings).fit(train[INPUTS], train["log_rentals"])
        plan = PLAN.format(source=REAL if found else SIMULATED, study="bike" if found else "simulated-bike", name=name)
        plans.append(write_study(folder, plan, model, name, train=train, test=test))
    return plans


def _real() -> pd.DataFrame:
    try:
        return pd.read_csv(HOURS, usecols=[*INPUTS, "cnt"])
    except (OSError, ValueError) as error:
        raise BadInput(f"{HOURS} in the current folder is not the UCI Bike Sharing file: {error}") from error


def _simulated(rng: np.random.Generator) -> pd.DataFrame:
    """Two years of hours, with rush hours on working days and fewer rentals in the cold and the wet."""
    moments = pd.date_range("2011-01-01", "2012-12-31 23:00", freq="h")
    hour, working, count = moments.hour.to_numpy(), moments.day_of_week < 5, len(moments)
    weather = rng.choice([1, 2, 3], count, p=[0.66, 0.26, 0.08])
    warmth = 0.5 - 0.22 * np.cos(2 * np.pi * (moments.day_of_year.to_numpy() - 20) / 365) + rng.normal(0, 0.08, count)

    def peak(at: float, width: float) -> np.ndarray:
        return np.exp(-0.5 * ((hour - at) / width) ** 2)

    usual = 8 + np.where(working, 420 * peak(8, 0.9) + 380 * peak(17.5, 1.4) + 170 * peak(14, 4), 380 * peak(14, 3.8))
    mean = usual * np.exp(-4 * (warmth - 0.7) ** 2 - 0.15 * (weather - 1) ** 2 + rng.normal(0, 0.3, count))
    columns = {"season": moments.quarter, "hr": hour, "weekday": moments.day_of_week, "workingday": working.astype(int)}
    air = {"temp": warmth, "hum": rng.beta(3 + weather, 3), "windspeed": rng.beta(2, 8, count)}
    return pd.DataFrame(columns | air | {"weathersit": weather, "cnt": 1 + rng.poisson(mean)}).round(2)
