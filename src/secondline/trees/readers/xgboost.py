"""XGBoost, from its JSON."""

from itertools import chain
from typing import Any

import numpy as np
from pydantic_core import from_json
from scipy.special import logit

from secondline.core.arrays import Floats, Ints
from secondline.trees.ensemble import Link
from secondline.trees.readers.native import NativeTrees, Unreadable, children, numbers, with_codes
from secondline.trees.runs import offsets

LINKS: dict[str, Link] = {
    "binary:logistic": "logit",
    "reg:logistic": "logit",
    "multi:softprob": "softmax",
    "multi:softmax": "softmax",
    "count:poisson": "log",
    "reg:gamma": "log",
    "reg:tweedie": "log",
}


def booster_of(estimator: Any) -> Any:
    """The booster with just the trees that `predict` uses."""
    if not hasattr(estimator, "get_booster"):
        return estimator
    booster = estimator.get_booster()
    best = booster.attr("best_iteration")
    return booster if best is None or estimator.booster == "gblinear" else booster[: int(best) + 1]


def read(estimator: Any) -> NativeTrees:
    booster = booster_of(estimator)
    learner = from_json(booster.save_raw("json"))["learner"]
    method = learner["gradient_booster"]
    model = method.get("gbtree", method)["model"]
    trees = model.get("trees")
    if not trees or int(trees[0]["tree_param"]["size_leaf_vector"]) > 1:
        raise Unreadable("the model has no trees, or its leaves hold several outputs.")

    def joined(key: str, dtype: type) -> Floats:
        return np.fromiter(chain.from_iterable(tree[key] for tree in trees), dtype)

    counts = np.array([len(tree["left_children"]) for tree in trees])
    roots = offsets(counts)[:-1]
    left, right = (children(joined(key, int), roots, counts) for key in ("left_children", "right_children"))
    condition = joined("split_conditions", np.float32)
    # XGBoost tests x < threshold in float32, and sends the categories that it lists to the right.
    threshold = np.nextafter(condition, np.float32(-np.inf)).astype(float)
    missing_left = joined("default_left", bool)
    on_levels = joined("categories_nodes", int) + np.repeat(roots, [len(tree["categories_nodes"]) for tree in trees])
    left[on_levels], right[on_levels] = right[on_levels], left[on_levels]
    threshold[on_levels], missing_left[on_levels] = np.nan, ~missing_left[on_levels]
    link = LINKS.get(learner["objective"]["name"], "identity")
    base = np.array(from_json(learner["learner_model_param"]["base_score"]), np.float32, ndmin=1).astype(float)
    missing, levels = getattr(estimator, "missing", None), _levels(booster, model)

    def matrix(given: Any, columns: Ints) -> Floats:
        seen = numbers(with_codes(given, levels), columns, absent=np.nan)
        return seen if missing is None else np.where(seen.astype(np.float32) == np.float32(missing), np.nan, seen)

    return NativeTrees(
        roots=roots,
        left=left,
        right=right,
        column=joined("split_indices", int),
        threshold=threshold,
        missing_left=missing_left,
        value=(condition * np.repeat(method.get("weight_drop", np.ones(len(trees))), counts))[:, None],
        output=np.array(model["tree_info"]),
        base=np.resize(
            logit(base) if link == "logit" else np.log(base) if link == "log" else base, max(model["tree_info"]) + 1
        ),
        link=link,
        gain=joined("loss_changes", float),
        matrix=matrix,
        float32=True,
        rounding=float(np.finfo(np.float32).eps),
        categories=(np.repeat(on_levels, joined("categories_sizes", int)), joined("categories", int)),
    )


def _levels(booster: Any, model: dict[str, Any]) -> list[Any] | None:
    """The levels of each category in training, which XGBoost keeps from release 3.1."""
    if not model.get("cats", {}).get("enc"):
        return None
    stored = booster.get_categories(export_to_arrow=True).to_arrow()
    return [levels.to_pylist() for _, levels in stored if levels is not None]
