"""LightGBM, from its model text."""

import re
from typing import Any

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.trees.ensemble import Link
from secondline.trees.readers.native import ZERO, NativeTrees, Unreadable, numbers, set_bits, with_codes
from secondline.trees.runs import offsets

LINKS: dict[str, Link] = {
    "binary": "logit",
    "cross_entropy": "logit",
    "multiclass": "softmax",
    "poisson": "log",
    "gamma": "log",
    "tweedie": "log",
}
NONE_MISSING, ZERO_MISSING = 0, 1


def booster_of(estimator: Any) -> Any:
    return getattr(estimator, "booster_", estimator)


def read(estimator: Any) -> NativeTrees:
    booster = booster_of(estimator)
    # The text ends at the best iteration, as `predict` does.
    header, _, text = booster.model_to_string().partition("\nend of trees")[0].partition("\nTree=")
    if "\nis_linear=1" in text or not text:
        raise Unreadable("the model has no trees, or its leaves are linear models.")
    fields: dict[str, list[str]] = {}
    for line in text.split("\n"):
        key, _, content = line.partition("=")
        fields.setdefault(key, []).append(content)

    def joined(key: str, dtype: type) -> Floats:
        return np.array(" ".join(fields.get(key, ())).split(), dtype)

    # All splits come first in the list of nodes, then all leaves.
    leaves = joined("num_leaves", int)
    first_split, first_leaf = offsets(leaves - 1), offsets(leaves) + (leaves - 1).sum()
    tree = np.repeat(np.arange(len(leaves)), leaves - 1)
    left, right = (
        np.where(child < 0, first_leaf[tree] + ~child, first_split[tree] + child)
        for child in (joined("left_child", int), joined("right_child", int))
    )
    decision, threshold = joined("decision_type", int), joined("threshold", float)
    on_levels, missing = decision & 1 > 0, decision >> 2 & 3
    threshold[threshold == -ZERO] = np.nextafter(-ZERO, -1)
    missing_left = np.where(missing == NONE_MISSING, threshold >= 0, decision & 2 > 0) & ~on_levels
    objective = re.search(r"^objective=(\S+)(?:.*sigmoid:(\S+))?", header, re.MULTILINE)
    outputs = booster.num_model_per_iteration()
    factor = float(objective[2]) if objective and objective[2] else 1.0
    factor /= len(leaves) // outputs if "\naverage_output" in header else 1

    def with_leaves(of_splits: Floats, fill: float) -> Floats:
        return np.append(of_splits, np.full(leaves.sum(), fill, of_splits.dtype))

    def matrix(given: Any, columns: Ints) -> Floats:
        return numbers(with_codes(given, booster.pandas_categorical), columns)

    return NativeTrees(
        roots=np.where(leaves > 1, first_split[:-1], first_leaf[:-1]),
        left=with_leaves(left, -1),
        right=with_leaves(right, -1),
        column=with_leaves(joined("split_feature", int), -1),
        threshold=with_leaves(np.where(on_levels, np.nan, threshold), 0),
        missing_left=with_leaves(missing_left, False),
        value=np.append(np.zeros(len(tree)), factor * joined("leaf_value", float))[:, None],
        output=np.arange(len(leaves)) % outputs,
        base=np.zeros(outputs),
        link=LINKS.get(objective[1] if objective else "", "identity"),
        gain=with_leaves(joined("split_gain", float), 0),
        matrix=matrix,
        factor=factor,
        categories=_categories(fields, np.flatnonzero(on_levels)),
        category_of=np.trunc,
        zero_is_missing=with_leaves((missing == ZERO_MISSING) & ~on_levels, False),
    )


def _categories(fields: dict[str, list[str]], splits: Ints) -> tuple[Ints, Ints]:
    """Each split on categories has a bitset, in the order of the splits."""
    lengths = [np.diff(np.array(each.split(), int)) for each in fields.get("cat_boundaries", ["0"])]
    first_bit = 32 * offsets(np.concatenate(lengths))
    bits = set_bits(np.array(" ".join(fields.get("cat_threshold", ())).split(), np.uint32))
    split = np.searchsorted(first_bit, bits, side="right") - 1
    return splits[split], bits - first_bit[split]
