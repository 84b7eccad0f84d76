"""A small loan book, and plans written into a folder and built as a run builds them."""

import joblib
import numpy as np
import pandas as pd
import yaml
from scipy.special import expit

from secondline.plan.building import build_case
from secondline.plan.reading import read_plan

FEATURES = ["income", "rate", "children", "owner", "home"]
NUMBERS = ["income", "rate", "children"]


def loans(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "income": rng.lognormal(8, 0.5, rows).round(2),
            "rate": rng.uniform(0.01, 0.3, rows).round(4),
            "children": rng.poisson(1.2, rows),
            "owner": rng.random(rows) < 0.4,
            "home": rng.choice(["rent", "own", "with parents"], rows),
        }
    )
    margin = 12 * frame["rate"] - 1.5 * np.log(frame["income"] / 3000) + 1.5 * (frame["home"] == "rent") - 3
    return frame.assign(bad=(rng.random(rows) < expit(margin + 0.3 * frame["children"])).astype(int))


def write_plan(folder, model=None, top=None, *, about=None, **data):
    """Frames in `data` become CSV files. `model` is a section of the plan, or an object to pickle."""
    for name, frame in data.items():
        if isinstance(frame, pd.DataFrame):
            frame.to_csv(folder / f"{name}.csv", index=False)
            data[name] = f"{name}.csv"
    if model is not None and not isinstance(model, dict):
        joblib.dump(model, folder / "model.joblib")
        model = {"path": "model.joblib"}
    plan = {"name": "study", "data": {"target": "bad"} | data, "model": (model or {"train": "linear"}) | (about or {})}
    (folder / "plan.yaml").write_text(yaml.safe_dump(plan | {"benchmarks": []} | (top or {})))
    return folder / "plan.yaml"


def case_of(folder, model=None, top=None, *, about=None, as_of=None, **data):
    """Without a model, none is trained: the Case holds the data alone."""
    plan = read_plan(write_plan(folder, model, top, about=about, **data))
    return build_case(plan, folder, as_of=as_of, skip_training=model is None)


def logistic(frame, y, categories=("home",), **settings):
    from sklearn.compose import make_column_transformer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    encode = make_column_transformer((OneHotEncoder(**settings), list(categories)), remainder=StandardScaler())
    return make_pipeline(encode, LogisticRegression()).fit(frame, y)
