import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from support.running import examine
from support.tree_models import fitted

import secondline as sl
from secondline.checks.shared.refit import refit_scores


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


def test_a_lightgbm_refit_is_scored_on_many_rows_by_the_engine_as_by_its_own_code(monkeypatch):
    estimator, X, y = fitted("lightgbm binary")
    case = sl.Case(estimator, train=X.assign(y=y), test=pd.concat([X.assign(y=y)] * 30), target="y")
    refitted = case.model.refit(case.train.take(slice(300)))
    expected = refitted.score(case.test)
    monkeypatch.setattr(refitted, "score", lambda _: pytest.fail("The engine was not used."))
    assert np.allclose(refit_scores(refitted, case.test), expected, rtol=1e-12)
