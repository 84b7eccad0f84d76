"""scikit-learn's trees, forests and both kinds of gradient boosting."""

from typing import Any

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.trees.ensemble import Link
from secondline.trees.readers.native import NativeTrees, children, numbers, set_bits
from secondline.trees.runs import offsets


def read(estimator: Any) -> NativeTrees:
    if hasattr(estimator, "_predictors"):
        return _histogram_boosting(estimator)
    members = np.array([estimator] if hasattr(estimator, "tree_") else estimator.estimators_, dtype=object)
    trees = [member.tree_ for member in members.ravel()]
    counts = np.array([tree.node_count for tree in trees])
    roots = offsets(counts)[:-1]

    def joined(name: str) -> Floats:
        return np.concatenate([getattr(tree, name) for tree in trees])

    left, right = (children(joined(name), roots, counts) for name in ("children_left", "children_right"))
    value, impurity = joined("value")[:, 0], joined("impurity") * joined("weighted_n_node_samples")
    output, link, base = None, "identity", np.zeros(value.shape[1])
    if members.ndim == 2:
        # The exponential loss works on half the log-odds.
        factor = 2.0 if estimator.loss == "exponential" else 1.0
        base = factor * estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_), np.float32))[0]
        value *= factor * estimator.learning_rate
        output, link = np.arange(len(trees)) % len(base), _link(estimator, len(base))
    else:
        value /= len(trees)
        if value.shape[1] == 2:
            value, base = value[:, 1:], base[1:]
    return NativeTrees(
        roots=roots,
        left=left,
        right=right,
        column=joined("feature"),
        threshold=joined("threshold"),
        missing_left=joined("missing_go_to_left").astype(bool),
        value=value,
        output=output,
        base=base,
        link=link,  # type: ignore[arg-type]
        gain=impurity - impurity[left] - impurity[right],
        matrix=numbers,
        float32=True,
    )


def _histogram_boosting(estimator: Any) -> NativeTrees:
    trees = [tree for iteration in estimator._predictors for tree in iteration]
    nodes, counts = np.concatenate([tree.nodes for tree in trees]), np.array([len(tree.nodes) for tree in trees])
    roots, is_leaf = offsets(counts)[:-1], nodes["is_leaf"] > 0
    left, right = (
        children(np.where(is_leaf, -1, nodes[side].astype(int)), roots, counts) for side in ("left", "right")
    )
    on_levels = np.flatnonzero((nodes["is_categorical"] > 0) & ~is_leaf)
    first_bitset = np.repeat(offsets(np.array([len(tree.raw_left_cat_bitsets) for tree in trees]))[:-1], counts)
    bitsets = np.concatenate([tree.raw_left_cat_bitsets for tree in trees])
    split, level = np.divmod(set_bits(bitsets[(first_bitset + nodes["bitset_idx"])[on_levels]]), 32 * bitsets.shape[1])
    threshold = nodes["num_threshold"].copy()
    threshold[on_levels] = np.nan
    base = np.ravel(estimator._baseline_prediction)

    def matrix(given: Any, columns: Ints) -> Floats:
        return numbers(estimator._preprocess_X(given, reset=False), columns)

    return NativeTrees(
        roots=roots,
        left=left,
        right=right,
        column=nodes["feature_idx"].astype(int),
        threshold=threshold,
        missing_left=nodes["missing_go_to_left"] > 0,
        value=nodes["value"][:, None],
        output=np.arange(len(trees)) % len(base),
        base=base,
        link=_link(estimator, len(base)),
        gain=nodes["gain"],
        matrix=matrix,
        categories=(on_levels[split], level),
    )


def _link(booster: Any, outputs: int) -> Link:
    if hasattr(booster, "classes_"):
        return "logit" if outputs == 1 else "softmax"
    return "log" if booster.loss in ("poisson", "gamma") else "identity"
