import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.ensemble import RandomForestRegressor

import secondline as sl
from secondline.explain.predictor import Predictor
from secondline.trees.sweep import swept


@pytest.mark.parametrize("feature", ["a", "level"])
@pytest.mark.parametrize("forest", [False, True])
def test_a_sweep_gives_the_models_own_predictions_in_every_cell(forest, feature):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 2)), columns=["a", "b"]).mask(rng.random((600, 2)) < 0.1)
    codes = rng.integers(8, size=600)
    X["level"] = codes if forest else pd.Categorical.from_codes(codes, list("stuvwxyz"))
    y = np.sin(3 * X.a.fillna(-1)) * X.b.fillna(1) + codes % 3 + rng.normal(size=600) / 3
    booster = LGBMRegressor(n_estimators=20, min_data_per_group=5, n_jobs=1, verbose=-1)
    model = (RandomForestRegressor(5, random_state=0) if forest else booster).fit(X, y)
    case = sl.Case(model, test=X.assign(y=y), target="y")
    rows, position = case.test.matrix(case.model.schema), case.model.schema.index(feature)
    ensemble = Predictor(case.model, rows).ensemble
    points = ensemble.grid.representatives(position)
    altered = np.repeat(rows[:20], len(points), axis=0)
    altered[:, position] = np.tile(points, 20)
    expected = case.model.predict(altered)
    assert swept(ensemble, rows[:20], position, points).ravel() == pytest.approx(expected, abs=1e-9)
