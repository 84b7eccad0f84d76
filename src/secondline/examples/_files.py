"""Write an example's data, model and plan."""

from pathlib import Path
from typing import Any

import joblib
import pandas as pd


def write_study(folder: Path, plan: str, model: Any, name: str = "", **samples: pd.DataFrame) -> Path:
    """Writes each sample as `SAMPLE.csv`, with `model.joblib` and `plan.yaml`, or `NAME.joblib` and `NAME.yaml`."""
    for sample, frame in samples.items():
        frame.to_csv(folder / f"{sample}.csv", index=False)
    joblib.dump(model, folder / f"{name or 'model'}.joblib")
    path = folder / f"{name or 'plan'}.yaml"
    path.write_text(plan, encoding="utf-8")
    return path
