"""Small fitted tree models of every kind that the engine reads, on awkward data."""

import warnings

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, preprocessing, tree
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier, XGBRegressor, XGBRFRegressor

from secondline.api.inputs import as_model
from secondline.explain.predictor import Predictor

NUMBERS = ["a", "gaps", "count", "single"]


def awkward_data(seed, rows=400):
    """Missing values, zeros, ties, float32 and a category whose levels are not in sorted order."""
    rng = np.random.default_rng(seed)
    level = rng.integers(7, size=rows)
    X = pd.DataFrame(
        {
            "a": rng.normal(size=rows),
            "gaps": np.where(rng.random(rows) < 0.2, np.nan, rng.exponential(size=rows) * (rng.random(rows) < 0.8)),
            "count": rng.poisson(3, rows),
            "single": rng.normal(size=rows).astype(np.float32),
            "job": pd.Categorical.from_codes(np.where(rng.random(rows) < 0.1, -1, level), list("gcafbed")),
        }
    )
    signal = X["a"] * (level % 3 - 1) + X["gaps"].fillna(2) * (X["count"] % 2) + X["single"] * X["a"] + level % 2
    return X, (signal + rng.normal(0, 0.3, rows)).to_numpy()


def encoded(numbers=None, sparse=False, **more):
    dummies = preprocessing.OneHotEncoder(handle_unknown="ignore", sparse_output=sparse)
    numbers = numbers or make_pipeline(SimpleImputer(add_indicator=True), preprocessing.StandardScaler())
    return make_column_transformer((dummies, ["job"]), (numbers, NUMBERS), sparse_threshold=float(sparse), **more)


def _column_by_column():
    return make_column_transformer(
        (preprocessing.OneHotEncoder(sparse_output=False), ["count"]),
        (preprocessing.KBinsDiscretizer(4, encode="onehot-dense", strategy="uniform"), ["a"]),
        (make_pipeline(preprocessing.FunctionTransformer(np.log1p), SimpleImputer()), ["gaps"]),
        (preprocessing.FunctionTransformer(np.negative), ["single"]),
        (preprocessing.TargetEncoder(), ["job"]),
    )


def _lightgbm(kind=LGBMRegressor, **settings):
    usual = {"num_leaves": 9, "min_child_samples": 5, "min_data_per_group": 5, "n_jobs": 1, "verbose": -1}
    return kind(**({"n_estimators": 8} | usual | settings))


def _xgboost(kind=XGBRegressor, **settings):
    usual = {"n_estimators": 8, "max_depth": 4, "enable_categorical": True, "max_cat_to_onehot": 1, "n_jobs": 1}
    return kind(**(usual | settings))


def _histogram(kind=ensemble.HistGradientBoostingRegressor, **settings):
    return kind(max_iter=8, min_samples_leaf=5, max_leaf_nodes=9, **settings)


MODELS = {
    "xgboost": ("amount", _xgboost),
    "xgboost binary": ("binary", lambda: _xgboost(XGBClassifier, base_score=0.2)),
    "xgboost multiclass": ("multiclass", lambda: _xgboost(XGBClassifier)),
    "xgboost poisson": ("positive", lambda: _xgboost(objective="count:poisson")),
    "xgboost dart": ("amount", lambda: _xgboost(booster="dart", rate_drop=0.3)),
    "xgboost forest": ("amount", lambda: _xgboost(XGBRFRegressor)),
    "xgboost one level a split": ("amount", lambda: _xgboost(max_cat_to_onehot=10)),
    "xgboost zero missing": ("amount", lambda: make_pipeline(encoded(), _xgboost(missing=0))),
    "xgboost sparse": ("amount", lambda: make_pipeline(encoded("passthrough", sparse=True), _xgboost())),
    "xgboost pruned": (
        "amount",
        lambda: make_pipeline(encoded(), _xgboost(tree_method="exact", gamma=20, enable_categorical=False)),
    ),
    "xgboost early": ("amount", lambda: _xgboost(n_estimators=40, learning_rate=1, early_stopping_rounds=3)),
    "lightgbm": ("amount", _lightgbm),
    "lightgbm binary": ("binary", lambda: _lightgbm(LGBMClassifier, sigmoid=0.7)),
    "lightgbm multiclass": ("multiclass", lambda: _lightgbm(LGBMClassifier)),
    "lightgbm tweedie": ("positive", lambda: _lightgbm(objective="tweedie")),
    "lightgbm dart": ("amount", lambda: _lightgbm(boosting_type="dart")),
    "lightgbm forest": ("binary", lambda: _lightgbm(LGBMClassifier, boosting_type="rf", colsample_bytree=0.7)),
    "lightgbm zero missing": ("amount", lambda: _lightgbm(zero_as_missing=True)),
    "lightgbm integer codes": ("amount", _lightgbm),
    "lightgbm one leaf": ("amount", lambda: _lightgbm(min_child_samples=1000)),
    "lightgbm early": ("amount", lambda: _lightgbm(n_estimators=40, learning_rate=1, early_stopping_round=3)),
    "lightgbm column by column": ("amount", lambda: make_pipeline(_column_by_column(), _lightgbm())),
    "histogram": ("amount", _histogram),
    "histogram integer codes": ("amount", lambda: _histogram(categorical_features=["count", "job"])),
    "histogram poisson": ("positive", lambda: _histogram(loss="poisson")),
    "histogram multiclass": ("multiclass", lambda: _histogram(ensemble.HistGradientBoostingClassifier)),
    "tree": ("amount", lambda: make_pipeline(encoded("passthrough"), tree.DecisionTreeRegressor(max_leaf_nodes=20))),
    "deep forest": ("amount", lambda: make_pipeline(encoded(), ensemble.ExtraTreesRegressor(3))),
    "forest binary": ("binary", lambda: make_pipeline(encoded("passthrough"), ensemble.RandomForestClassifier(4))),
    "forest multiclass": ("multiclass", lambda: make_pipeline(encoded(), ensemble.RandomForestClassifier(3))),
    "boosting": ("binary", lambda: make_pipeline(encoded(), ensemble.GradientBoostingClassifier(n_estimators=8))),
}


def fitted(name, seed=0):
    """The estimator, its rows and their outcomes."""
    outcome, build = MODELS[name]
    X, y = awkward_data(seed, 700 if name == "deep forest" else 400)
    y = {"amount": y, "positive": np.exp(y / 3), "binary": (y > 1) * 1, "multiclass": np.digitize(y, [0, 2])}[outcome]
    estimator, arguments = build(), {}
    estimator.set_params(**{key: seed for key in estimator.get_params() if key.endswith("random_state")})
    if name.endswith("early"):
        arguments = {"eval_set": [awkward_data(seed + 1)]} | ({"verbose": False} if "xgboost" in name else {})
    if name == "lightgbm integer codes":
        arguments = {"categorical_feature": ["count", "job"]}
    with warnings.catch_warnings(action="ignore"):
        return estimator.fit(X, y, **arguments), X, y


def both_paths(estimator, X, y=None):
    """A predictor on the engine, one on the model's own code with the same output, and the coded rows."""
    model, matrix, _ = as_model(estimator, X, y)
    engine, general = Predictor(model, matrix), Predictor(model, matrix, engine=False)
    assert engine.forest is not None, engine.note
    if engine.link == "softmax":
        general.output = lambda rows: engine.forest.sums(rows)[:, 0]
    elif engine.link == "log":
        general.output = lambda rows: np.log(model.predict(rows))
    elif engine.link == "identity":
        general = general.on_response_scale()
    return engine, general, matrix
