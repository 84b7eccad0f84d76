"""Path-dependent Tree SHAP (Lundberg and others 2020), from the boosters' own code."""

import numpy as np
import pandas as pd
from scipy import sparse

from secondline.core.arrays import Floats
from secondline.core.cores import threads
from secondline.core.errors import NotApplicable
from secondline.explain.predictor import Predictor
from secondline.explain.preprocessing import Preprocessing
from secondline.explain.shapley import Attribution
from secondline.trees.readers import lightgbm, xgboost


def path_dependent_shap(predictor: Predictor, X: Floats) -> Attribution:
    """An absent feature follows the training rows down each split. A column gets the sum of what is made from it."""
    forest, preprocessing = predictor.require_forest(), Preprocessing(predictor.model)
    if forest.library not in ("XGBoost", "LightGBM") or predictor.ensemble is None:
        raise NotApplicable("Path-dependent Tree SHAP needs an XGBoost or LightGBM model.")
    given, estimator = preprocessing(X), preprocessing.estimator
    if forest.library == "XGBoost":
        from xgboost import DMatrix

        booster = xgboost.booster_of(estimator)
        types = None if isinstance(given, pd.DataFrame) else booster.feature_types
        matrix = DMatrix(
            given, missing=getattr(estimator, "missing", None), feature_types=types, enable_categorical=True
        )
        found = booster.predict(matrix, pred_contribs=True, validate_features=False)
    else:
        found = lightgbm.booster_of(estimator).predict(given, pred_contrib=True, num_threads=threads())
        found = sparse.hstack(found) if isinstance(found, list) else found
    found = found.toarray() if sparse.issparse(found) else found
    line = forest.library_outputs[predictor.position]
    found = found.reshape(len(X), len(forest.ensembles), -1)[:, line, :-1].astype(float)
    values, output = np.zeros((X.shape[1], len(X))), predictor.output(X)
    for native, owner in forest.owners.items():
        values[owner] += found[:, native]
    # The library's score may be the output's negative, or a multiple of it.
    values = values.T * forest.library_factor
    return Attribution(
        values, np.zeros_like(values), output, output - values.sum(axis=1), True, "path-dependent Tree SHAP"
    )
