"""Linear, logistic or log-link regression with a searched ridge penalty."""

from typing import Any

from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge, TweedieRegressor
from sklearn.pipeline import Pipeline

from secondline.models.benchmarks.preprocessing import scaled
from secondline.models.benchmarks.search import Search
from secondline.models.model import fitting_weights

PENALTIES = (1000.0, 100.0, 10.0, 1.0, 0.01)


def tune(search: Search) -> None:
    prepare = scaled(search.schema)
    X, X_validation = prepare.fit_transform(search.X), prepare.transform(search.X_validation)
    y = search.fitting.y.astype(int) if search.task.classifies else search.fitting.y
    trial = _regression(search, PENALTIES[0])
    # Each fit starts from the one before, where the solver can.
    start = {"warm_start": True} if "warm_start" in trial.get_params() else {}
    for penalty in PENALTIES:
        fresh = _regression(search, penalty)
        trial.set_params(**fresh.get_params() | start).fit(X, y, sample_weight=fitting_weights(search.fitting))
        estimator = Pipeline([("prepare", clone(prepare)), ("model", fresh)])
        search.record(search.loss(search.wrap(trial).predict(X_validation)), search.wrap(estimator), penalty=penalty)


def _regression(search: Search, penalty: float) -> Any:
    if search.task.classifies:
        return LogisticRegression(C=1 / penalty, max_iter=500)
    if search.task.log_link:
        return TweedieRegressor(power=search.task.power, link="log", alpha=penalty / len(search.X), max_iter=500)
    return Ridge(alpha=penalty)
