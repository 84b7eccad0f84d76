"""See through scikit-learn's wrappers to the estimator that does the work."""

from typing import Any


def is_a(value: Any, name: str) -> bool:
    """`isinstance` by the name of a class, which spares importing every library that a model might come from."""
    return any(each.__name__ == name for each in type(value).__mro__)


def library_of(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def inner(source: Any) -> Any:
    """Without the wrappers that leave probabilities and amounts as they are, such as a search."""
    while True:
        if is_a(source, "FrozenEstimator"):
            source = source.estimator
        elif is_a(source, "BaseThresholdClassifier"):
            source = getattr(source, "estimator_", source.estimator)
        elif "best_estimator_" in getattr(source, "__dict__", ()):
            source = source.best_estimator_
        elif getattr(source, "__name__", "") == "predict_proba" and hasattr(source, "__self__"):
            source = source.__self__
        else:
            return source


def unwrap(source: Any) -> tuple[list[Any], Any]:
    """The fitted transformers in order, with nested Pipelines flattened, and the final estimator."""
    *transformers, final = steps_of(source) or [source]
    return transformers, final


def steps_of(source: Any) -> list[Any]:
    source = inner(source)
    if not is_a(source, "Pipeline"):
        return [source]
    # imbalanced-learn's samplers act only while fitting.
    active = (
        step for _, step in source.steps if step not in (None, "passthrough") and not hasattr(step, "fit_resample")
    )
    return [each for step in active for each in steps_of(step)]


def fitted_members(estimator: Any) -> list[Any]:
    """The fitted estimators to which a wrapper hands its own inputs."""
    if is_a(estimator, "CalibratedClassifierCV"):
        return [each.estimator for each in getattr(estimator, "calibrated_classifiers_", ())[:1]]
    if is_a(estimator, "TransformedTargetRegressor") and hasattr(estimator, "regressor_"):
        return [estimator.regressor_]
    if is_a(estimator, "_BaseHeterogeneousEnsemble") or is_a(estimator, "OneVsRestClassifier"):
        return list(getattr(estimator, "estimators_", ()))
    return [each for _, each in getattr(estimator, "transformer_list", ()) if not isinstance(each, str)]
