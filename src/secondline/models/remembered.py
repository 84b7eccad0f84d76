"""Read the inputs, levels and classes of a scikit-learn-style estimator from its fitted state."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from secondline.data.typing import Known
from secondline.models import native_lightgbm, native_xgboost
from secondline.models.signature import Signature
from secondline.models.wrappers import fitted_members, is_a, steps_of, unwrap

Origins = Sequence[Any]
"""For each input of a step, the raw column that it still is, or None."""


def estimator_signature(estimator: Any) -> Signature:
    first = steps_of(estimator)[0]
    names = getattr(first, "feature_names_in_", None)
    names = None if names is None else tuple(map(str, names))
    count = len(names) if names else getattr(first, "n_features_in_", None)
    # LightGBM and EBM make up names for a bare array, and XGBoost keeps a frame's default ones.
    if names and all(re.fullmatch(rf"(Column_|feature_0*){n}", name) for n, name in enumerate(names)):
        names = names if hasattr(first, "transform") else None
    known: dict[Any, Known] = {}
    for origin, each in _known(estimator, names or range(count or 0)):
        if origin is not None and (origin not in known or each.as_category):
            known[origin] = each
    classes = getattr(estimator, "classes_", None)
    return Signature(
        names,
        None if names else count,
        known,
        () if classes is None else tuple(np.asarray(classes).tolist()),
        _task(unwrap(estimator)[1]),
        _dropped(first, names) if names and is_a(first, "ColumnTransformer") else frozenset(),
        respelled=is_a(first, "LGBMModel"),
    )


def _task(final: Any) -> Any:
    loss = f"{type(final).__name__} {getattr(final, 'objective', '')} {getattr(final, 'loss', '')}".lower()
    return next((name for name in ("poisson", "gamma", "tweedie") if name in loss), None)


def _known(estimator: Any, origins: Origins) -> Iterator[tuple[Any, Known]]:
    for step in steps_of(estimator):
        if not any(origin is not None for origin in origins):
            return
        yield from _known_to_step(step, origins)
        origins = _after(step, origins)


def _known_to_step(step: Any, origins: Origins) -> Iterator[tuple[Any, Known]]:
    if is_a(step, "ColumnTransformer"):
        for _, branch, positions in _branches(step):
            if not isinstance(branch, str):
                yield from _known(branch, [origins[j] for j in positions])
    elif is_a(step, "_BaseEncoder"):
        for origin, levels in zip(origins, step.categories_, strict=False):
            yield origin, _of_encoder(levels.tolist())
    elif is_a(step, "LGBMModel") or is_a(step, "XGBModel"):
        lightgbm = is_a(step, "LGBMModel")
        found = native_lightgbm.known(step.booster_) if lightgbm else native_xgboost.known(step.get_booster())
        yield from ((origins[j], each) for j, each in found.items() if j < len(origins))
    elif is_a(step, "BaseHistGradientBoosting") and step._preprocessor is not None:
        # A refit finds its categories by their type, where the first fit did.
        by_type = isinstance(step.categorical_features, str)
        yield from ((origin, Known(each.levels, by_type)) for origin, each in _known(step._preprocessor, origins))
    elif hasattr(step, "bins_") and hasattr(step, "feature_types_in_"):
        for origin, bins in zip(origins, step.bins_, strict=False):
            if bins and isinstance(bins[0], dict):
                yield origin, Known(tuple(bins[0]))
    else:
        for member in fitted_members(step):
            yield from _known(member, origins)


def _of_encoder(levels: list[Any]) -> Known:
    gaps = [level for level in levels if level is None or (isinstance(level, str) and not level.strip())]
    has_nan = any(level is not None and pd.isna(level) for level in levels)
    labels = tuple(level for level in levels if not pd.isna(level))
    return Known(labels, absent=gaps[0] if gaps and not has_nan else np.nan)


def _after(step: Any, origins: Origins) -> Origins:
    """The origins of a step's outputs. A step of unknown effect may rewrite labels, so it ends the trail."""
    if is_a(step, "FunctionTransformer") and step.func is None:
        return origins
    if is_a(step, "SimpleImputer") and not step.add_indicator and not pd.isna(step.statistics_).any():
        return origins
    if not is_a(step, "ColumnTransformer"):
        return []
    outputs: list[Any] = [None] * max(span.stop for span in step.output_indices_.values())
    for name, branch, positions in _branches(step):
        passed: Origins = [origins[j] for j in positions]
        for each in [] if isinstance(branch, str) else steps_of(branch):
            passed = _after(each, passed)
        if len(passed) == len(outputs[step.output_indices_[name]]):
            outputs[step.output_indices_[name]] = passed
    return outputs


def _branches(transformer: Any) -> Iterator[tuple[str, Any, list[int]]]:
    for name, branch, _ in transformer.transformers_:
        positions = transformer._transformer_to_input_indices[name]
        if branch != "drop" and len(positions):
            yield name, branch, positions


def _dropped(transformer: Any, names: Sequence[str]) -> frozenset[str]:
    return frozenset(names) - {names[j] for _, _, positions in _branches(transformer) for j in positions}
