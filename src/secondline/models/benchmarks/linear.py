"""Linear, logistic or log-link regression with a searched ridge penalty."""

from typing import Any

from sklearn.linear_model import LogisticRegression, Ridge, TweedieRegressor
from sklearn.pipeline import Pipeline

from secondline.models.benchmarks.preprocessing import scaled
from secondline.models.benchmarks.search import Search

PENALTIES = (0.01, 1.0, 10.0, 100.0, 1000.0)


def tune(search: Search) -> None:
    for penalty in PENALTIES:
        estimator = Pipeline([("prepare", scaled(search.schema)), ("model", _regression(search, penalty))])
        search.record(search.attempt(estimator), search.wrap(estimator), penalty=penalty)


def _regression(search: Search, penalty: float) -> Any:
    if search.task.classifies:
        return LogisticRegression(C=1 / penalty, max_iter=500)
    if search.task.log_link:
        return TweedieRegressor(power=search.task.power, link="log", alpha=penalty / len(search.X), max_iter=500)
    return Ridge(alpha=penalty)
