import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import secondline as sl
from secondline.checks.agenda import Agenda
from secondline.checks.schedule import Schedule


def test_a_rare_code_outside_the_checked_rows_is_still_scored_as_the_model_does(monkeypatch):
    monkeypatch.setattr("secondline.checks.shared.predictor.CHECKED_CELLS", 200)
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 2)), columns=["a", "b"])
    y = X["a"] + X["b"]
    X.loc[7, "a"] = -999
    model = make_pipeline(FunctionTransformer(lambda X: X.replace(-999, 0)), LinearRegression()).fit(X, y)
    schedule = Schedule(sl.Case(model, test=X.assign(y=y), target="y"), Agenda(["explanation.permutation"]), {})
    schedule.run_here()
    assert np.allclose(schedule.store["predictor", None].predict(X.to_numpy()), model.predict(X))
