"""The nodes along one feature at which an effect's table has values."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.core.schema import Column
from secondline.stats.binning import Bins, quantiles

DISTINCT_SHARE = 0.25
"""Knots follow a mixture of the rows and the distinct values, so that rare values are not all lumped together."""


@dataclass(frozen=True, eq=False)
class Axis:
    """Ordinary nodes, and a last one for missing values."""

    kind: Literal["linear", "steps", "levels"]
    points: Floats
    """Linear: knots, with straight lines between them and flat ones beyond. Steps: the lowest value of every
    node but the first. Levels: the node of each level."""

    def __len__(self) -> int:
        if self.kind == "levels":
            return int(self.points.max(initial=-1)) + 2
        return len(self.points) + 1 + (self.kind == "steps")

    def place(self, values: Floats) -> Floats:
        """Each value's node. A fraction is the way to the next node."""
        if self.kind == "levels":
            nodes = np.append(self.points, len(self) - 1.0)
            return nodes[np.nan_to_num(values, nan=-1).astype(np.intp)]
        if self.kind == "steps":
            places: Floats = np.searchsorted(self.points, values, side="right")
        else:
            places = np.interp(values, self.points, np.arange(len(self.points)))
        return np.where(np.isnan(values), len(self) - 1.0, places)

    def node_values(self) -> Floats:
        """For each node, a value that falls exactly on it."""
        if self.kind == "levels":
            return np.append(np.unique(self.points, return_index=True)[1], np.nan)
        return np.concatenate([[-np.inf] * (self.kind == "steps"), self.points, [np.nan]])

    def joined(self, other: "Axis") -> "Axis":
        """An axis that can hold a function on either of the two exactly."""
        if self.kind == "levels":
            points = np.unique(self.points * len(other) + other.points, return_inverse=True)[1]
        else:
            points = np.union1d(self.points, other.points)
        finer = Axis(self.kind, points)
        return self if len(finer) == len(self) else finer


def corners(places: Floats, size: int) -> list[tuple[Ints, Floats | float]]:
    """The nodes on either side of each place, and their shares of it."""
    lower = places.astype(np.intp)
    beyond = places - lower
    return [(lower, 1 - beyond), (np.minimum(lower + 1, size - 1), beyond)] if beyond.any() else [(lower, 1.0)]


def nested_axes(column: Column, values: Floats, weights: Floats, fine: int, coarse: int) -> tuple[Axis, Axis]:
    """Two axes with at most about these numbers of ordinary nodes. The first can hold whatever the second can."""
    if column.categorical:
        codes = np.arange(len(column.levels), dtype=float)
        first, second = (
            Axis("levels", Bins.fit(column, values, count - 1, weights).assign(codes)) for count in (fine, coarse)
        )
        return first.joined(second), second
    present = ~np.isnan(values)
    distinct, which = np.unique(values[present], return_inverse=True)
    mass = np.bincount(which, weights[present])
    first, second = (Axis("linear", _knots(distinct, mass, count)) for count in (fine, coarse))
    return first.joined(second), second


def _knots(distinct: Floats, mass: Floats, count: int) -> Floats:
    if len(distinct) <= count:
        return distinct if len(distinct) else np.zeros(1)
    # A value that many rows share needs one knot, however many they are.
    shares = np.minimum(mass / mass.sum(), 2 / count)
    mixture = (1 - DISTINCT_SHARE) * shares / shares.sum() + DISTINCT_SHARE / len(distinct)
    even = np.linspace(0, 1, count)
    # Closer towards the ends, where effects often turn sharply.
    levels = (even + (1 - np.cos(np.pi * even)) / 2) / 2
    return np.unique(quantiles(distinct, levels, mixture))
