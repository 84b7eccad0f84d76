"""Simple stand-ins for a model, and views of it. `chart` draws each result."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from secondline.api.explained import Explained, Features, Scale, require_choice, require_count, tagged
from secondline.core.arrays import Floats
from secondline.core.errors import BadInput
from secondline.core.estimate import Estimate
from secondline.explain import projection, rules
from secondline.explain.additive_tree import additive_tree
from secondline.explain.born_again import born_again_tree
from secondline.explain.budget import affordable, affordable_rows
from secondline.explain.importance import leading_features
from secondline.explain.surrogate import grid_rows

HELD_OUT_SHARE, FEWEST_ROWS = 0.25, 20
MOST_DEPTH, MOST_ROWS = 12, {"born_again": 200_000, "locally_additive": 20_000}
ADDITIVE_FEATURES = 15
MOST_MAP_ROWS = 100_000


@dataclass(frozen=True)
class Surrogate:
    """A tree that imitates a model's output, on the scale that its tables name."""

    fidelity: Estimate
    """R² against the model's output on the held-out rows."""
    rules: pd.DataFrame
    held_out_rows: int
    nodes: pd.DataFrame = field(repr=False)
    effects: pd.DataFrame = field(repr=False)
    """For a locally additive tree, each leaf's curve along each feature."""
    predict: Callable[[pd.DataFrame], Floats] = field(repr=False)


def surrogate_tree(
    model: Any,
    X: pd.DataFrame,
    held_out: pd.DataFrame | None = None,
    *,
    kind: Literal["born_again", "locally_additive"] = "born_again",
    on: Literal["rows", "grid"] = "rows",
    depth: int = 3,
    features: Features = None,
    weights: Any = None,
    scale: Scale = "auto",
    label: object = None,
    seed: int = 0,
) -> Surrogate:
    """Fitted to the model's outputs on the rows of X, which may be any subset, or on a grid over their ranges.

    Without `held_out`, a quarter of X is set aside for the fidelity. A locally additive tree uses the 15 features
    that move the output most, unless told.
    """
    require_choice("kind", kind, list(MOST_ROWS))
    require_choice("on", on, ("rows", "grid"))
    require_count("depth", depth, 0, MOST_DEPTH)
    others = () if held_out is None else [held_out]
    given = Explained(model, X, others=others, weights=weights, scale=scale, label=label, seed=seed)
    if len(given.outputs) > 1:
        raise BadInput("A surrogate imitates one output: name a class in `label`.")
    predictor, rng, rows, design = given.outputs[0], given.rng, given.X, given.design
    if held_out is None:
        if (design.weights > 0).sum() < FEWEST_ROWS:
            raise BadInput(f"Setting rows aside for the fidelity needs at least {FEWEST_ROWS}.")
        aside = np.zeros(len(rows), bool)
        aside[rng.permutation(np.flatnonzero(design.weights))[:: round(1 / HELD_OUT_SHARE)]] = True
        unseen, of_unseen, rows, design = rows[aside], design.take(aside), rows[~aside], design.take(~aside)
    else:
        unseen, of_unseen = given.others[0], design.simple(len(given.others[0]))
    fitting, shares = affordable(rows, design.weights, MOST_ROWS[kind], rng)
    if on == "grid":
        fitting, shares = affordable(grid_rows(given.schema, fitting, shares, rng), None, np.inf, rng)
    if kind == "born_again":
        tree = born_again_tree(predictor, fitting, shares, given.positions(features), depth, rng)
    else:
        chosen = (
            leading_features(predictor, fitting, shares, rng)[:ADDITIVE_FEATURES]
            if features is None
            else given.positions(features)
        )
        tree = additive_tree(predictor, fitting, shares, chosen, depth)
    return Surrogate(
        tree.fidelity(unseen, predictor.output(unseen), of_unseen),
        given.table("rules", lambda _: tree.rules()),
        len(unseen),
        given.table("surrogate", lambda _: tree.nodes()),
        given.table("leaf_effects", lambda _: tree.effects),
        lambda frame: tree.predict(given.schema.encode(pd.DataFrame(frame))),
    )


def tree_rules(
    model: Any, X: pd.DataFrame, tree: int = 0, *, weights: Any = None, label: object = None
) -> pd.DataFrame:
    """A decision tree, or one tree of an ensemble, as a rule for each leaf, with the `share` of X that it covers."""
    given = Explained(model, X, weights=weights, label=label)
    return given.table("rules", lambda each: rules.tree_rules(each, given.X, given.weights, tree))


def prediction_map(
    model: Any, X: pd.DataFrame, y: Any = None, *, method: projection.Method = "pca", rows: int = 2000, seed: int = 0
) -> pd.DataFrame:
    """Up to `rows` random rows on a plane, with their `prediction` and, given outcomes, their `error`."""
    require_choice("method", method, ("pca", "tsne", "autoencoder"))
    require_count("rows", rows, 30, MOST_MAP_ROWS)
    given = Explained(model, X, y, seed=seed)
    chosen = affordable_rows(given.design.weights, rows, given.rng)
    means, outcomes = given.model.predict(given.X[chosen]), None if given.y is None else given.y[chosen]
    table = projection.prediction_map(given.schema, given.X[chosen], given.model.task, means, outcomes, method, seed)
    return tagged(table.assign(row=chosen), "prediction_map", projection=method)
