"""Importance from a model's own splits and from Shapley values, and rankings side by side."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from secondline.core.arrays import Floats
from secondline.core.errors import NotApplicable
from secondline.explain.budget import affordable, spread_evenly
from secondline.explain.predictor import Predictor
from secondline.explain.shapley import Attribution
from secondline.stats.design import Design

ROWS_TO_RANK = 2000


def impurity_importance(predictor: Predictor) -> pd.DataFrame:
    """Each column's share of the fall in impurity, or training loss, over all splits of all trees."""
    gains = predictor.require_forest().gains
    table = pd.DataFrame({"feature": predictor.schema.names, "importance": gains / (gains.sum() or 1)})
    return table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def shapley_effects(attribution: Attribution, players: Sequence[str], design: Design) -> pd.DataFrame:
    """Each player's share of the variance of the output (Owen 2014), and its mean absolute contribution.

    With independent players, Var E[f | S] is the covariance of f with the baseline game's worth of S. Shapley
    values are linear in the game, so a player's effect is the covariance of f with its baseline SHAP value.
    """
    centred = attribution.output - design.shares @ attribution.output
    variance, lines = design.average(centred**2), []
    for name, values in zip(players, attribution.values.T, strict=True):
        effect = design.average(centred * (values - design.shares @ values))
        share = design.estimate(effect / variance if np.ptp(centred) else effect.scaled(0))
        lines.append(
            (name, share.value, share.low, share.high, effect.value, design.shares @ np.abs(values), len(design))
        )
    table = pd.DataFrame(lines, columns=["feature", "share", "low", "high", "variance", "mean_absolute", "rows"])
    return table.sort_values("share", ascending=False, kind="stable", ignore_index=True)


def side_by_side(scores: Mapping[str, pd.Series]) -> pd.DataFrame:
    """One line for each feature and method: its score, that as a share of the method's largest, and its rank.

    Each Series is indexed by feature. The features with the best mean rank come first.
    """
    if not scores:
        raise NotApplicable("No measure of importance applies to this model.")
    wide = pd.DataFrame(scores)
    ranks = wide.rank(ascending=False, method="min")
    order = ranks.mean(axis=1).sort_values(kind="stable").index
    largest = wide.max().where(wide.max() > 0, 1.0)
    parts = {"score": wide, "relative": wide / largest, "rank": ranks}
    long = pd.DataFrame({name: part.loc[order].stack() for name, part in parts.items()}).dropna()
    return long.astype({"rank": int}).rename_axis(["feature", "method"]).reset_index()


def leading_features(predictor: Predictor, X: Floats, weights: Floats | None, rng: np.random.Generator) -> list[int]:
    """All features, by how far shuffling each moves the output of some rows. Pure interactions count too."""
    X, shares = affordable(X, weights, ROWS_TO_RANK, rng)
    held, own, donors = predictor.hold(X), predictor.output(X), spread_evenly(shares, len(X), rng)
    shuffled = held.outputs(([j], X[donors, j][:, None]) for j in range(X.shape[1]))
    moves = [shares @ (each[0] - own) ** 2 for each in shuffled]
    return np.argsort(-np.array(moves), kind="stable").tolist()
