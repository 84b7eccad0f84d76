"""An unfitted estimator that repeats a fitted one's training.

A plain clone would repeat a search, lose the number of trees that early stopping chose, and keep a frozen
estimator that has seen the rows on which the refit is then tested.
"""

import inspect
from typing import Any

from secondline.models import native_lightgbm
from secondline.models.wrappers import fitted_members, inner, is_a

Arguments = dict[str, Any]


def recipe(fitted: Any) -> tuple[Any, Arguments]:
    """The estimator, and the arguments that its `fit` needs beside the data."""
    from sklearn.base import clone

    if not hasattr(fitted, "get_params") or (is_a(fitted, "FrozenEstimator") and not hasattr(fitted, "predict")):
        return fitted, {}
    fitted = inner(fitted)
    fresh, arguments, members = clone(fitted), {}, fitted_members(fitted)
    if is_a(fitted, "Pipeline"):
        made = {name: recipe(step) for name, step in fitted.steps}
        fresh.steps = [(name, step) for name, (step, _) in made.items()]
        arguments = {f"{name}__{key}": value for name, (_, own) in made.items() for key, value in own.items()}
    elif is_a(fitted, "ColumnTransformer") and hasattr(fitted, "transformers_"):
        branches = fitted.named_transformers_
        fresh.transformers = [
            (name, own if isinstance(own, str) else recipe(branches[name])[0], columns)
            for name, own, columns in fresh.transformers
        ]
    elif is_a(fitted, "_BaseEncoder") and getattr(fitted, "handle_unknown", "") == "error":
        # Fitted to a part of the rows, it would refuse the levels that only the others have.
        fresh.set_params(categories=getattr(fitted, "categories_", fitted.categories))
    elif is_a(fitted, "CalibratedClassifierCV") and members:
        fresh.estimator, arguments = recipe(members[0])
        if is_a(fitted.estimator, "FrozenEstimator"):
            fresh.set_params(cv=None, ensemble=False)
        elif not isinstance(fitted.cv, int | None):
            fresh.set_params(cv=len(fitted.calibrated_classifiers_) if fitted.calibrated_classifiers_[1:] else None)
    elif is_a(fitted, "TransformedTargetRegressor") and members:
        fresh.regressor, arguments = recipe(members[0])
    elif is_a(fitted, "_BaseHeterogeneousEnsemble") and members:
        fresh.estimators = [(name, recipe(member)[0]) for name, member in fitted.named_estimators_.items()]
        if getattr(fitted, "cv", None) == "prefit":
            fresh.cv = None
    elif is_a(fitted, "LGBMModel") and fitted.__sklearn_is_fitted__():
        arguments = _repeat_lightgbm(fitted, fresh)
    elif is_a(fitted, "XGBModel") and fitted.__sklearn_is_fitted__():
        _repeat_xgboost(fitted, fresh)
    return fresh, arguments


def _repeat_lightgbm(fitted: Any, fresh: Any) -> Arguments:
    own = fresh.get_params()
    if fitted.best_iteration_:
        rounds = [name for name in native_lightgbm.ROUNDS if name in own]
        fresh.set_params(**dict.fromkeys(rounds, fitted.best_iteration_))
    fresh.set_params(**{name: 0 for name in native_lightgbm.EARLY_STOPPING if name in own})
    categories = native_lightgbm.categorical_positions(fitted.booster_)
    return {"categorical_feature": categories} if categories else {}


def _repeat_xgboost(fitted: Any, fresh: Any) -> None:
    booster = fitted.get_booster()
    best = booster.attr("best_iteration")
    callbacks = [each for each in fresh.callbacks or () if not is_a(each, "EarlyStopping")]
    rounds = booster.num_boosted_rounds() if best is None else int(best) + 1
    fresh.set_params(n_estimators=rounds, early_stopping_rounds=None, callbacks=callbacks or None)


def final_prefix(estimator: Any) -> str:
    """What goes before the name of an argument for it to reach the last step of nested Pipelines."""
    if not is_a(estimator, "Pipeline"):
        return ""
    name, last = estimator.steps[-1]
    return f"{name}__{final_prefix(last)}"


def weight_arguments(estimator: Any) -> list[str]:
    """The arguments of `fit` through which weights reach all that learns from the target. Empty if they cannot."""
    estimator = inner(estimator)
    if is_a(estimator, "Pipeline"):
        name, last = estimator.steps[-1]
        return [f"{name}__{key}" for key in weight_arguments(last)]
    if is_a(estimator, "TransformedTargetRegressor") and estimator.regressor is not None:
        return weight_arguments(estimator.regressor)
    if is_a(estimator, "CalibratedClassifierCV") and estimator.estimator is not None:
        below = weight_arguments(estimator.estimator)
        return list(dict.fromkeys(["sample_weight", *below])) if below else []
    if is_a(estimator, "_BaseHeterogeneousEnsemble"):
        members = [member for _, member in estimator.estimators if member != "drop"]
        return ["sample_weight"] if all(weight_arguments(each) == ["sample_weight"] for each in members) else []
    takes = hasattr(estimator, "fit") and "sample_weight" in inspect.signature(estimator.fit).parameters
    return ["sample_weight"] if takes else []
