import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from support.running import examine

import secondline as sl


def gdf_stage(fit):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 2)), columns=["a", "b"])
    frame = X.assign(y=X["a"] + rng.normal(size=600))
    case = sl.Case(fit(X[:300], frame["y"][:300]), train=frame[:300], test=frame[300:], target="y")
    return examine(case, "gdf.total", **{"gdf.refits": {"precision": 1}}).stages["gdf"]


def test_a_model_with_an_unknown_seed_can_be_refitted():
    def fit(X, y):
        return RandomForestRegressor(10, min_samples_leaf=3, random_state=1).fit(X, y).set_params(random_state=None)

    assert "performs as the model does" in gdf_stage(fit).checks["gdf.total"].result.notes[0]


def test_lost_fit_arguments_skip_the_stage_with_both_losses():
    stage = gdf_stage(lambda X, y: LinearRegression().fit(X, y, sample_weight=np.exp(y)))
    assert stage.status == "skipped"
    assert "does not perform as the model does (train MSE" in stage.reason


class Unwilling(LinearRegression):
    def fit(self, X, y, needed=None):
        if needed is None:
            raise TypeError("an argument is missing")
        return super().fit(X, y)


def test_a_fit_that_raises_is_a_skip_and_no_crash():
    stage = gdf_stage(lambda X, y: Unwilling().fit(X, y, needed=1))
    assert stage.status == "skipped"
    assert "refit" in stage.reason
