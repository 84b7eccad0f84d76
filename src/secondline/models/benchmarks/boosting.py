"""LightGBM and XGBoost, with a searched tree size and early stopping."""

from collections.abc import Callable
from typing import Any

from sklearn.base import clone

from secondline.core.cores import threads
from secondline.models.benchmarks.search import Search

MOST_TREES, PATIENCE, LEARNING_RATE = 1500, 30, 0.06
ROW_SHARE, COLUMN_SHARE = 0.8, 0.8


def tune_lightgbm(search: Search) -> None:
    import lightgbm

    task = search.task
    objective: dict[str, Any] = {"objective": task.name} if task.log_link else {}
    if task.name == "tweedie":
        objective["tweedie_variance_power"] = task.power
    base = (lightgbm.LGBMClassifier if task.classifies else lightgbm.LGBMRegressor)(
        subsample_freq=1, deterministic=True, force_col_wise=True, verbose=-1, **_shared(search), **objective
    )
    categories: dict[str, Any] = {"categorical_feature": search.schema.categorical}

    def attempt(leaves: int) -> float:
        estimator = clone(base).set_params(num_leaves=leaves)
        estimator.fit(
            search.X,
            search.fitting.y,
            sample_weight=search.weights,
            eval_X=search.X_validation,
            eval_y=search.validation.y,
            eval_sample_weight=[search.validation.weights],
            callbacks=[lightgbm.early_stopping(PATIENCE, verbose=False)],
            **categories,
        )
        settings = {"num_leaves": leaves, "n_estimators": max(1, estimator.best_iteration_)}
        loss = search.loss(search.wrap(estimator).predict(search.X_validation))
        return search.record(loss, search.wrap(clone(base).set_params(**settings), **categories), **settings)

    _grow_while_better(attempt, (4, 12, 31, 80))


def tune_xgboost(search: Search) -> None:
    import xgboost

    task = search.task
    objectives: dict[str, dict[str, Any]] = {
        "poisson": {"objective": "count:poisson"},
        "gamma": {"objective": "reg:gamma"},
        "tweedie": {"objective": "reg:tweedie", "tweedie_variance_power": task.power},
    }
    base = (xgboost.XGBClassifier if task.classifies else xgboost.XGBRegressor)(
        enable_categorical=True,
        feature_types=["c" if column.categorical else "q" for column in search.schema],
        min_child_weight=2,
        **_shared(search),
        **objectives.get(task.name, {}),
    )

    def attempt(depth: int) -> float:
        estimator = clone(base).set_params(max_depth=depth, early_stopping_rounds=PATIENCE)
        estimator.fit(
            search.X,
            search.fitting.y,
            sample_weight=search.weights,
            eval_set=[(search.X_validation, search.validation.y)],
            sample_weight_eval_set=[search.validation.weights],
            verbose=False,
        )
        settings = {"max_depth": depth, "n_estimators": estimator.best_iteration + 1}
        loss = search.loss(search.wrap(estimator).predict(search.X_validation))
        return search.record(loss, search.wrap(clone(base).set_params(**settings)), **settings)

    _grow_while_better(attempt, (2, 4, 6, 8))


def _shared(search: Search) -> dict[str, Any]:
    return {
        "n_estimators": MOST_TREES,
        "learning_rate": LEARNING_RATE,
        "subsample": ROW_SHARE,
        "colsample_bytree": COLUMN_SHARE,
        "reg_lambda": 1.0,
        "random_state": search.seed,
        "n_jobs": threads(),
    }


def _grow_while_better(attempt: Callable[[int], float], sizes: tuple[int, ...]) -> None:
    """Stops once a size is clearly worse than the best, or two in a row are no better: one near tie is only noise."""
    losses = []
    for size in sizes:
        losses.append(attempt(size))
        if losses[-1] > 1.02 * min(losses) or min(losses) in losses[:-2]:
            return
