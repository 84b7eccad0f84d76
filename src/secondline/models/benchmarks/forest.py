"""A random forest with a searched leaf size and share of features."""

from typing import Any

from sklearn.pipeline import Pipeline

from secondline.models.benchmarks.binned_forest import BinnedForestClassifier, BinnedForestRegressor
from secondline.models.benchmarks.preprocessing import with_dummies
from secondline.models.benchmarks.search import Search

TREES, TRIAL_TREES = 100, 24
LEAF_SIZES = (30, 10, 3, 1)
MOST_ROWS_A_TREE = 100_000
MOST_LEAVES = 40_000
"""Rows over leaf size. With more, a forest would fill a gigabyte."""


def tune(search: Search) -> None:
    """Shrink the leaves while that helps, then try the other share of features at the best size."""
    usual, other = ("sqrt", 0.5) if search.task.classifies else (0.4, 0.8)
    losses: dict[int, float] = {}
    rows = min(len(search.train), MOST_ROWS_A_TREE)
    for leaf in (size for size in LEAF_SIZES if rows / size <= MOST_LEAVES):
        losses[leaf] = _attempt(search, leaf, usual)
        if losses[leaf] > min(losses.values()):
            break
    _attempt(search, min(losses, key=losses.__getitem__), other)


def _attempt(search: Search, leaf: int, features: str | float) -> float:
    trial = search.wrap(_forest(search, TRIAL_TREES, leaf, features)).refit(search.fitting)
    loss = search.loss(trial.predict(search.X_validation))
    final = search.wrap(_forest(search, TREES, leaf, features))
    return search.record(loss, final, n_estimators=TREES, min_samples_leaf=leaf, max_features=features)


def _forest(search: Search, trees: int, leaf: int, features: str | float) -> Any:
    kind = BinnedForestClassifier if search.task.classifies else BinnedForestRegressor
    forest = kind(
        trees,
        min_samples_leaf=leaf,
        max_features=features,
        max_samples=MOST_ROWS_A_TREE / len(search.train) if len(search.train) > MOST_ROWS_A_TREE else None,
        random_state=search.seed,
    )
    if search.task.log_link:
        # No leaf may predict zero, where the deviance is infinite.
        forest.set_params(criterion="poisson")
    if not search.schema.categorical:
        return forest
    return Pipeline([("prepare", with_dummies(search.schema, "passthrough")), ("model", forest)])
