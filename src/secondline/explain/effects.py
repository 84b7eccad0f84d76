"""Effects along one or two features, as tidy tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import pandas as pd

from secondline.core.arrays import Floats, Ints
from secondline.explain import dependence
from secondline.explain.accumulated import Axis, accumulated_effect, accumulated_interaction
from secondline.explain.association import Association
from secondline.explain.budget import PREDICTIONS, affordable, shares_of
from secondline.explain.held import HeldRows
from secondline.explain.predictor import Predictor
from secondline.explain.tables import along, nearest_point, shares_at, stacked
from secondline.explain.total_derivative import total_effects

IceKind = Literal["plain", "centred", "normalised"]
ALONG = ("feature", "value", "label")
OF_A_PAIR = (*(f"{name}_{side}" for side in "ab" for name in ALONG), "effect", "share", "rows")
OWN, TOTAL = "own (ALE)", "total (ATDEV)"


@dataclass(frozen=True)
class Effects:
    """A model's output on some rows. `share` is that of the rows nearest to a point, and `rows` were averaged."""

    predictor: Predictor
    X: Floats
    weights: Floats | None = None
    budget: float = PREDICTIONS
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def grid(self, feature: int, count: int) -> Floats:
        return dependence.grid_of(self.predictor.schema[feature], self.X[:, feature], count, self.weights)

    def partial_dependence(self, grids: dict[int, Floats], association: Association | None = None) -> pd.DataFrame:
        """With `association`, also the share of the altered rows at each point that lie outside the data."""
        found = self._dependence(grids)
        parts = [
            self._along(j, points) | {"effect": found.curves[j], "rows": found.rows} for j, points in grids.items()
        ]
        if association is None:
            return stacked(parts, [*ALONG, "effect", "share", "rows"])
        for part, (feature, points) in zip(parts, grids.items(), strict=True):
            part["extrapolated_share"] = association.extrapolated(feature, points)
        return stacked(parts, [*ALONG, "effect", "share", "extrapolated_share", "rows"])

    def joint_dependence(self, pair: Sequence[int], grids: Sequence[Floats]) -> pd.DataFrame:
        found = dependence.joint_dependence(
            self.predictor, self.X, pair, grids, self.weights, budget=self.budget, rng=self.rng
        )
        return self._of_a_pair(pair, grids, found.values, found.rows)

    def ice(self, grids: dict[int, Floats], rows: Ints) -> pd.DataFrame:
        """The curves of these rows, with the partial dependence as `average`."""
        curves = {j: dependence.ice(self.predictor, self.X[rows], j, points) for j, points in grids.items()}
        if len(rows) == len(self.X):
            means = {j: shares_of(self.weights, len(rows)) @ each for j, each in curves.items()}
        else:
            means = self._dependence(grids).curves
        parts = []
        for feature, points in grids.items():
            cells = self._along(feature, points) | {"average": means[feature]}
            cells |= {
                name: np.tile(np.asarray(cells[name]), len(rows)) for name in ("value", "label", "average", "share")
            }
            parts.append(cells | {"row": np.repeat(rows, len(points)), "effect": curves[feature].ravel()})
        return stacked(parts, ["row", *ALONG, "effect", "average", "share"])

    def accumulated(self, features: Sequence[int], bins: int) -> pd.DataFrame:
        held, shares = self._held(4 * len(features))
        curves = {j: accumulated_effect(held, shares, j, bins) for j in features}
        parts = (
            self._along(j, each.points) | {"effect": each.effects, "rows": len(shares)} for j, each in curves.items()
        )
        return stacked(parts, [*ALONG, "effect", "share", "rows"])

    def accumulated_pair(self, pair: Sequence[int], bins: int) -> pd.DataFrame:
        held, shares = self._held(4)
        axes = [Axis.of(self.predictor.schema, held.X, shares, feature, bins) for feature in pair]
        surface = accumulated_interaction(held, shares, *axes)
        return self._of_a_pair(pair, [axis.edges for axis in axes], surface, int((axes[0].on & axes[1].on).sum()))

    def total_derivative(self, features: Sequence[int], bins: int, most_others: int) -> pd.DataFrame:
        """`part` is the feature's own effect, its total, or what comes through one of the others that carry most."""
        (held, shares), names, parts = self._held(2 * self.X.shape[1]), self.predictor.schema.names, []
        for found in total_effects(held, shares, features, bins):
            strongest = sorted(found.through, key=lambda other: -np.std(found.through[other]))[:most_others]
            curves = {OWN: found.own, TOTAL: sum(found.through.values(), found.own)}
            curves |= {f"through {names[other]}": found.through[other] for other in strongest}
            cells = self._along(found.feature, found.points) | {"rows": len(shares)}
            parts += [cells | {"part": part, "effect": curve} for part, curve in curves.items()]
        return stacked(parts, [*ALONG, "part", "effect", "share", "rows"])

    def _dependence(self, grids: dict[int, Floats]) -> dependence.Dependence:
        return dependence.partial_dependence(
            self.predictor, self.X, grids, self.weights, budget=self.budget, rng=self.rng
        )

    def _held(self, predictions_a_row: int) -> tuple[HeldRows, Floats]:
        most = np.inf if self.predictor.forest else self.budget / max(predictions_a_row, 1)
        X, shares = affordable(self.X, self.weights, most, self.rng)
        return self.predictor.hold(X), shares

    def _along(self, feature: int, points: Floats) -> dict[str, object]:
        column = self.predictor.schema[feature]
        return along(column, points) | {"share": shares_at(column, points, self.X[:, feature], self.weights)}

    def _of_a_pair(self, pair: Sequence[int], grids: Sequence[Floats], values: Floats, rows: int) -> pd.DataFrame:
        cells: dict[str, object] = {"effect": values.ravel(), "rows": rows}
        places, mass = [], np.zeros([size + 1 for size in values.shape])
        for side, feature, points, index in zip("ab", pair, grids, np.indices(values.shape), strict=True):
            column = self.predictor.schema[feature]
            for name, own in along(column, points).items():
                cells[f"{name}_{side}"] = own if name == "feature" else np.asarray(own)[index.ravel()]
            places.append(nearest_point(column, points, self.X[:, feature]))
        np.add.at(mass, tuple(places), shares_of(self.weights, len(self.X)))
        return stacked([cells | {"share": mass[:-1, :-1].ravel()}], OF_A_PAIR)


def recentred(ice: pd.DataFrame, kind: IceKind) -> pd.DataFrame:
    """A centred curve starts at zero. A normalised one is also less the centred partial dependence."""
    if kind == "plain":
        return ice
    heights = ice[["effect", "average"]]
    curve = [ice[key] for key in ("class", "feature", "row") if key in ice]
    centred = heights - heights.groupby(curve, sort=False).transform("first")
    return ice.assign(**(centred if kind == "centred" else centred.sub(centred["average"], axis=0)))
