"""A tree model's own boxes in words: its leaves as rules, and the box in which a prediction is constant."""

import math

import numpy as np
import pandas as pd

from secondline.core.arrays import Floats, Mask
from secondline.core.errors import BadInput
from secondline.core.schema import Schema
from secondline.explain.budget import shares_of
from secondline.explain.predictor import Predictor
from secondline.stats.regions import Condition
from secondline.trees.grid import Grid
from secondline.trees.runs import runs_of


def tree_rules(
    predictor: Predictor, X: Floats, weights: Floats | None, tree: int = 0, most: int | None = None
) -> pd.DataFrame:
    """A line for each leaf, the commonest first, with the conditions on one feature merged.

    `value` is the output of a lone tree, or what the leaf adds to that of an ensemble.
    """
    ensemble = predictor.require_forest().ensembles[predictor.position]
    if not 0 <= tree < len(ensemble):
        raise BadInput(f"There is no tree {tree}: the model has {len(ensemble):,}, numbered from 0.")
    leaves, has_gaps = ensemble.leaves.take(ensemble.leaves.tree == tree), np.logical_or.reduce(np.isnan(X)).tolist()
    reached = ensemble.leaves_reached(tree, ensemble.grid.assign(X))
    rows, shares = (np.bincount(reached, each, len(leaves)) for each in (None, shares_of(weights, len(X))))
    lines = []
    for leaf in np.argsort(-shares, kind="stable")[:most].tolist():
        box = leaves.box(leaf).items()
        parts = [_rule(predictor.schema, ensemble.grid, j, passing, has_gaps[j]) for j, passing in box]
        value = leaves.value[leaf] + ensemble.base * (len(ensemble) == 1)
        lines.append((" and ".join(filter(None, parts)) or "all rows", value, shares[leaf], rows[leaf]))
    return pd.DataFrame(lines, columns=["rule", "value", "share", "rows"])


def constant_box(predictor: Predictor, row: Floats, X: Floats, weights: Floats | None) -> pd.DataFrame:
    """For each feature, the values around the row's own that reach the same leaf of every tree.

    A number may be anything over `above` and at most `up_to`. `share` is that of the rows of X that meet the
    feature's rule, and the narrowest comes first.
    """
    forest, schema = predictor.require_forest(), predictor.schema
    grid, shares = forest.grid, shares_of(weights, len(X))
    own = grid.assign(row[None, :])[:, 0]
    reached = [ensemble.leaves.containing(own) for ensemble in forest.ensembles]
    lines = []
    for j, column in enumerate(schema):
        passing = np.logical_and.reduce(np.vstack([leaves.allowed(j)[1] for leaves in reached]))
        above = up_to = np.nan
        if not column.categorical:
            _, first, last = runs_of(passing[None, :-1])
            around = (first <= own[j]) & (own[j] <= last)
            passing[:-1] = False
            for low, high in zip(first[around], last[around], strict=True):
                passing[low : high + 1] = True
                above, up_to = _ends(grid, j, low, high)
        rule = _rule(schema, grid, j, passing, bool(np.isnan(X[:, j]).any() or np.isnan(row[j])))
        share = shares @ passing[grid.bins_of(j, X[:, j])]
        lines.append((column.name, column.spell(row[j]), rule or "any value", above, up_to, share))
    table = pd.DataFrame(lines, columns=["feature", "label", "rule", "above", "up_to", "share"])
    return table.sort_values("share", kind="stable", ignore_index=True)


def _rule(schema: Schema, grid: Grid, feature: int, passing: Mask, has_gaps: bool) -> str:
    """Empty where everything that occurs passes."""
    column, missing = schema[feature], bool(passing[-1])
    if passing[:-1].all() and (missing or not has_gaps):
        return ""
    if column.categorical:
        codes = frozenset(np.flatnonzero(passing[:-1]).astype(float).tolist())
        return Condition(column, feature, codes=codes, missing=missing, has_gaps=has_gaps).rule
    spans = [_ends(grid, feature, low, high) for _, low, high in zip(*runs_of(passing[None, :-1]), strict=True)]
    if column.integer:
        spans = [(low, high) for low, high in np.floor(spans).tolist() if low < high] or spans
    # LightGBM writes zero as 1e-35.
    spans = [(round(low, 30), round(high, 30)) for low, high in spans]
    parts = [
        Condition(column, feature, low, high, missing=missing and place == len(spans) - 1, has_gaps=has_gaps).rule
        for place, (low, high) in enumerate(spans)
    ]
    return f"({' or '.join(parts)})" if len(parts) > 1 else parts[0] if parts else f"{column.name} is missing"


def _ends(grid: Grid, feature: int, first_bin: int, last_bin: int) -> tuple[float, float]:
    edges = np.concatenate([[-math.inf], grid.thresholds[feature], [math.inf]])
    return float(edges[first_bin]), float(edges[last_bin + 1])
