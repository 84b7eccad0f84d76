"""Accumulated local effects (Apley and Zhu 2020), which move each row only to the edges of its own bin."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from secondline.core.arrays import Floats, Ints, Mask
from secondline.core.schema import Schema
from secondline.explain.held import Change, HeldRows
from secondline.stats.binning import Bins, cuts_below, quantiles

MOST_LEVELS = 40
BINS_TO_COMPARE_LEVELS = 50


@dataclass(frozen=True)
class Axis:
    """The edges along a feature: quantiles of a number, or a category's levels with similar ones adjacent."""

    feature: int
    edges: Floats
    on: Mask
    """The rows that have a place on it."""
    place: Ints
    """For each row, the first edge that is not below it."""

    @classmethod
    def of(cls, schema: Schema, X: Floats, shares: Floats, feature: int, bins: int) -> "Axis":
        column, values = schema[feature], np.ascontiguousarray(X[:, feature])
        if column.categorical:
            edges = _similar_levels_adjacent(schema, X, shares, feature)
            matches = values[:, None] == edges
            return cls(feature, edges, matches.any(axis=1), matches @ np.arange(len(edges)))
        on = column.measured(values) & np.isfinite(values)
        edges = np.unique(values[on])
        if len(edges) > bins + 1:
            edges = np.union1d(quantiles(values[on], np.linspace(0, 1, bins + 1), shares[on]), edges[[0, -1]])
        return cls(feature, edges, on, cuts_below(values, edges) * on)

    @cached_property
    def bin(self) -> Ints:
        """Bin b lies between the edges b and b + 1."""
        return np.maximum(self.place - 1, 0)

    def bin_means(self, values: Floats, shares: Floats) -> Floats:
        """Zero for a bin without rows."""
        weights, count = shares * self.on, len(self.edges) - 1
        mass = np.bincount(self.bin, weights, count)
        return np.bincount(self.bin, weights * values, count) / np.where(mass > 0, mass, 1)

    def accumulate(self, steps: Floats, shares: Floats) -> Floats:
        """The running sum at the edges, centred on the middles of the rows' bins."""
        curve = np.append(0, np.cumsum(steps))
        return curve - np.average(((curve[1:] + curve[:-1]) / 2)[self.bin], weights=shares * self.on)

    def change_across_bin(self, held: HeldRows, shift: int = 0) -> Floats:
        """For each row, the output at the upper edge of its bin, or of a later one, less that at the lower."""
        below, above = held.output(*self.bin_edges(shift))
        return (above - below) * self.on

    def bin_edges(self, shift: int = 0) -> Change:
        lower = np.minimum(self.bin + shift * (self.place > 0), len(self.edges) - 2)
        return [self.feature], self.edges[np.stack([lower, lower + 1])][..., None]


@dataclass(frozen=True)
class Curve:
    points: Floats
    effects: Floats


def accumulated_effect(held: HeldRows, shares: Floats, feature: int, bins: int = 40) -> Curve:
    """At the edges, then at each special code and NaN, where they occur."""
    schema, values = held.predictor.schema, held.X[:, feature]
    axis, column = Axis.of(schema, held.X, shares, feature, bins), schema[feature]
    if len(axis.edges) < 2:
        effects = np.zeros(len(axis.edges))
    elif column.categorical:
        effects = _across_levels(axis, held, shares)
    else:
        effects = axis.accumulate(axis.bin_means(axis.change_across_bin(held), shares), shares)
    codes, code_of = np.unique(values, return_inverse=True)
    apart = np.flatnonzero(~column.measured(codes))
    if not len(apart) or not len(effects):
        return Curve(np.append(axis.edges, codes[apart]), np.append(effects, np.zeros(len(apart))))
    # A missing value has no neighbour. Its rows are moved to a typical value, whose effect is known.
    mass = np.bincount(axis.place, shares * axis.on)
    typical = int(mass.argmax() if column.categorical else np.searchsorted(np.cumsum(mass), mass.sum() / 2))
    own, moved = held.output([feature], np.stack([values, np.full(len(values), axis.edges[typical])])[..., None])
    gaps = np.bincount(code_of, shares * (own - moved))[apart] / np.bincount(code_of, shares)[apart]
    return Curve(np.append(axis.edges, codes[apart]), np.append(effects, effects[typical] + gaps))


def accumulated_interaction(held: HeldRows, shares: Floats, first: Axis, second: Axis) -> Floats:
    """What two features do together beyond their own effects, at each pair of edges."""
    from scipy.ndimage import distance_transform_edt

    shape, weights = (len(first.edges) - 1, len(second.edges) - 1), shares * (first.on & second.on)
    if min(shape) < 1 or not weights.any():
        return np.zeros((len(first.edges), len(second.edges)))
    corners = [(first.edges[first.bin + a], second.edges[second.bin + b]) for a in (0, 1) for b in (0, 1)]
    outputs = held.output([first.feature, second.feature], np.swapaxes(corners, 1, 2))
    cell = np.ravel_multi_index((first.bin, second.bin), shape)
    mass, sums = (
        np.bincount(cell, each, shape[0] * shape[1]).reshape(shape)
        for each in (weights, weights * ([1, -1, -1, 1] @ outputs))
    )
    nearest_occupied = tuple(distance_transform_edt(mass == 0, return_distances=False, return_indices=True))
    steps = sums[nearest_occupied] / mass[nearest_occupied]
    surface = np.pad(steps.cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0)))
    surface = surface - _own_effect(surface, mass)[:, None] - _own_effect(surface.T, mass.T)
    middles = (surface[1:, 1:] + surface[1:, :-1] + surface[:-1, 1:] + surface[:-1, :-1]) / 4
    return surface - np.average(middles, weights=mass)


def _own_effect(surface: Floats, mass: Floats) -> Floats:
    """The accumulated effect of the surface's first axis."""
    steps = np.diff(surface, axis=0)
    totals = (mass * (steps[:, 1:] + steps[:, :-1]) / 2).sum(axis=1)
    return np.append(0, np.cumsum(totals / np.maximum(mass.sum(axis=1), 1e-300)))


def _across_levels(axis: Axis, held: HeldRows, shares: Floats) -> Floats:
    """The step between two adjacent levels is averaged over the rows of both."""
    weights, count = shares * axis.on, len(axis.edges)
    mass = np.bincount(axis.place, weights, count)
    up_to, onward = (np.bincount(axis.place, weights * axis.change_across_bin(held, shift), count) for shift in (0, 1))
    curve = np.append(0, np.cumsum((onward[:-1] + up_to[1:]) / (mass[:-1] + mass[1:])))
    return curve - np.average(curve, weights=mass)


def _similar_levels_adjacent(schema: Schema, X: Floats, shares: Floats, feature: int) -> Floats:
    """By classical scaling of how the levels' rows differ in other features, unless the type has an order."""
    column = schema[feature]
    level_bins = Bins.fit(column, X[:, feature], MOST_LEVELS, shares)
    levels = level_bins.cuts[column.measured(level_bins.cuts)]
    if len(levels) < 3:
        return levels
    if getattr(column.dtype, "ordered", False):
        return levels[np.argsort(column.decode(levels).codes)]
    level, distances = level_bins.assign(X[:, feature]), np.zeros((len(levels), len(levels)))
    for position, other in enumerate(schema):
        if position == feature:
            continue
        bins = Bins.fit(other, X[:, position], BINS_TO_COMPARE_LEVELS, shares)
        table = np.bincount(level * len(bins) + bins.assign(X[:, position]), shares, len(level_bins) * len(bins))
        table = table.reshape(len(level_bins), -1)[level_bins.assign(levels)]
        spread = table / table.sum(axis=1, keepdims=True)
        for a, b in combinations(range(len(levels)), 2):
            gap = spread[a] - spread[b]
            distances[a, b] += np.abs(gap).sum() / 2 if other.categorical else np.abs(gap.cumsum()).max()
    squares = (distances + distances.T) ** 2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    position_on_line = np.linalg.eigh(-centred)[1][:, -1]
    return levels[np.argsort(position_on_line * (1 if position_on_line[0] <= 0 else -1), kind="stable")]
