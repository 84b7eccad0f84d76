"""How the output changes along features. Each function returns a tidy table, which `chart` draws.

`scale="auto"` explains the output where the model is a sum, such as log-odds, and `"response"` the prediction or
probability. `label` picks a class. `budget` is the most predictions asked of a model that the tree engine cannot
read: above it rows are sampled, and the column `rows` says how many.
"""

from collections.abc import Hashable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from secondline.api.explained import Explained, Features, Scale, require_choice, require_count
from secondline.core.arrays import Floats, draw_rows
from secondline.core.errors import BadInput
from secondline.explain import interactions
from secondline.explain.association import Association
from secondline.explain.budget import PREDICTIONS
from secondline.explain.dependence import grid_of
from secondline.explain.effects import Effects, IceKind, recentred
from secondline.explain.importance import leading_features
from secondline.explain.predictor import Predictor

Grid = int | Mapping[Hashable, Sequence[Any]]
MOST_POINTS, MOST_ICE_LINES = 1000, 50_000_000
ROWS_FOR_EXTRAPOLATION = 4000
LEADING_FEATURES, MOST_FEATURES_IN_TRIPLES = 5, 20


def partial_dependence(
    model: Any,
    X: pd.DataFrame,
    features: Features = None,
    *,
    grid: Grid = 20,
    weights: Any = None,
    scale: Scale = "auto",
    label: object = None,
    budget: float = PREDICTIONS,
    seed: int = 0,
) -> pd.DataFrame:
    """The mean output (`effect`) when every row is given each value, for every feature unless told.

    `grid` is a number of points, or the values of each feature. Missing values are a point of their own.
    `extrapolated_share` is the share of the altered rows that lie outside the data: where it is large, prefer
    `accumulated_local_effects`.
    """
    given = Explained(model, X, weights=weights, scale=scale, label=label, seed=seed)
    grids = _grids(given, features, grid)
    association = Association(given.schema, given.X, given.weights, given.rng, ROWS_FOR_EXTRAPOLATION)
    return given.table(
        "partial_dependence", lambda each: _effects(given, each, budget).partial_dependence(grids, association)
    )


def joint_partial_dependence(
    model: Any,
    X: pd.DataFrame,
    features: Sequence[Hashable],
    *,
    grid: Grid = 20,
    weights: Any = None,
    scale: Scale = "auto",
    label: object = None,
    budget: float = PREDICTIONS,
    seed: int = 0,
) -> pd.DataFrame:
    """The partial dependence on two features, with a line for each pair of their values."""
    given = Explained(model, X, weights=weights, scale=scale, label=label, seed=seed)
    pair = given.pair(features)
    grids = list(_grids(given, features, grid).values())
    return given.table("pair", lambda each: _effects(given, each, budget).joint_dependence(pair, grids))


def ice(
    model: Any,
    X: pd.DataFrame,
    features: Features = None,
    *,
    kind: IceKind = "plain",
    grid: Grid = 20,
    rows: int | None = None,
    weights: Any = None,
    scale: Scale = "auto",
    label: object = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Each row's own curve along each feature, for all rows or a random `rows`. `row` is the position in X.

    A `"centred"` curve starts at zero. A `"normalised"` one is also less the centred partial dependence, so that
    only interaction is left. `average` is the partial dependence, treated alike.
    """
    require_choice("kind", kind, ("plain", "centred", "normalised"))
    given = Explained(model, X, weights=weights, scale=scale, label=label, seed=seed)
    grids, chosen = _grids(given, features, grid), np.arange(len(given.X))
    if rows is not None:
        require_count("rows", rows, 1, MOST_ICE_LINES)
        chosen = draw_rows(chosen, rows, given.rng)
    if (lines := len(chosen) * sum(map(len, grids.values())) * len(given.outputs)) > MOST_ICE_LINES:
        raise BadInput(
            f"The table would have {lines:,} lines, above {MOST_ICE_LINES:,}. Name `features`, or set `rows`."
        )
    return given.table(
        "ice", lambda each: recentred(_effects(given, each, PREDICTIONS).ice(grids, chosen), kind), kind=kind
    )


def accumulated_local_effects(
    model: Any,
    X: pd.DataFrame,
    features: Features = None,
    *,
    bins: int = 40,
    weights: Any = None,
    scale: Scale = "auto",
    label: object = None,
    budget: float = PREDICTIONS,
    seed: int = 0,
) -> pd.DataFrame:
    """ALE, centred on zero, at the edges of quantile bins or at levels. It never moves a row far from itself."""
    require_count("bins", bins, 1, MOST_POINTS)
    given = Explained(model, X, weights=weights, scale=scale, label=label, seed=seed)
    positions = given.positions(features)
    return given.table("accumulated_effects", lambda each: _effects(given, each, budget).accumulated(positions, bins))


def joint_accumulated_local_effects(
    model: Any,
    X: pd.DataFrame,
    features: Sequence[Hashable],
    *,
    bins: int = 10,
    weights: Any = None,
    scale: Scale = "auto",
    label: object = None,
    budget: float = PREDICTIONS,
    seed: int = 0,
) -> pd.DataFrame:
    """Second-order ALE: what two features do together, beyond their own effects."""
    require_count("bins", bins, 1, MOST_POINTS)
    given = Explained(model, X, weights=weights, scale=scale, label=label, seed=seed)
    pair = given.pair(features)
    return given.table("accumulated_pair", lambda each: _effects(given, each, budget).accumulated_pair(pair, bins))


def total_derivative_effects(
    model: Any,
    X: pd.DataFrame,
    features: Features = None,
    *,
    bins: int = 20,
    weights: Any = None,
    scale: Scale = "auto",
    label: object = None,
    budget: float = PREDICTIONS,
    seed: int = 0,
) -> pd.DataFrame:
    """ATDEV of numeric features. `part` is the own effect (ALE), the total, or what comes through another feature."""
    require_count("bins", bins, 1, MOST_POINTS)
    given = Explained(model, X, weights=weights, scale=scale, label=label, seed=seed)
    positions = given.positions(features)
    if all(given.schema[position].categorical for position in positions):
        raise BadInput("A category has no derivative: name a numeric feature.")
    others = len(given.schema)
    return given.table(
        "total_derivative", lambda each: _effects(given, each, budget).total_derivative(positions, bins, others)
    )


def h_statistics(
    model: Any,
    X: pd.DataFrame,
    features: Features = None,
    *,
    weights: Any = None,
    scale: Scale = "auto",
    label: object = None,
    budget: float = PREDICTIONS,
    seed: int = 0,
) -> pd.DataFrame:
    """Friedman's H for every pair, or for the pairs of `features`: `h` and `h_unscaled`, as roots, at the rows of X.

    `h` is relative to the pair's joint effect, so it can be large for two features that hardly matter. The table
    is sorted by `h_unscaled`, which is in the units of the output.
    """
    given = Explained(model, X, weights=weights, scale=scale, label=label, seed=seed)
    pairs = list(combinations(given.positions(features), 2))
    return given.table(
        "interactions",
        lambda each: interactions.h_statistics(each, given.X, given.weights, pairs, budget=budget, rng=given.rng),
    )


def h_triples(
    model: Any,
    X: pd.DataFrame,
    features: Features = None,
    *,
    weights: Any = None,
    scale: Scale = "auto",
    label: object = None,
    budget: float = PREDICTIONS,
    seed: int = 0,
) -> pd.DataFrame:
    """H for what each triple of `features` adds to its pairs. By default: the five that move the output most."""
    given = Explained(model, X, weights=weights, scale=scale, label=label, seed=seed)
    named = None if features is None else given.positions(features)
    if named and len(named) > MOST_FEATURES_IN_TRIPLES:
        raise BadInput(f"Name at most {MOST_FEATURES_IN_TRIPLES} features, not {len(named):,}.")

    def measure(predictor: Predictor) -> pd.DataFrame:
        leading = named or leading_features(predictor, given.X, given.weights, given.rng)[:LEADING_FEATURES]
        return interactions.h_triples(predictor, given.X, leading, given.weights, budget=budget, rng=given.rng)

    return given.table("interactions", measure)


def _effects(given: Explained, predictor: Predictor, budget: float) -> Effects:
    return Effects(predictor, given.X, given.weights, budget, given.rng)


def _grids(given: Explained, features: Features, grid: Grid) -> dict[int, Floats]:
    named: dict[int, Floats] = {}
    if isinstance(grid, Mapping):
        named = {
            j: _coded(given, j, values) for j, values in zip(given.positions(list(grid)), grid.values(), strict=True)
        }
        features, grid = list(grid) if features is None else features, 20
    require_count("grid", grid, 2, MOST_POINTS)
    return {
        j: named[j] if j in named else grid_of(given.schema[j], given.X[:, j], grid, given.weights)
        for j in given.positions(features)
    }


def _coded(given: Explained, position: int, values: Sequence[Any]) -> Floats:
    column, series = given.schema[position], pd.Series(list(values))
    try:
        points = column.encode(series)
    except (TypeError, ValueError) as error:
        raise BadInput(f"The grid of '{column.name}' holds values of another kind than the column.") from error
    if not len(points) or (np.isnan(points) & series.notna().to_numpy()).any():
        raise BadInput(f"The grid of '{column.name}' is empty, or has a level that neither X nor the model knows.")
    return np.unique(points)
