"""Random moves between the levels of categories: one column at a time, or several together."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.core.errors import BadInput, nearest
from secondline.core.schema import Column

Transitions = Mapping[Any, Mapping[Any, float]]
"""For each level, the chances of the levels that it may become. A level that is left out stays."""

MOST_COMBINATIONS = 2000


class LevelMoves:
    """With the budget as its chance, a level is redrawn from the levels' frequencies or from a given matrix."""

    def __init__(self, column: Column, values: Floats, transitions: Transitions | None) -> None:
        self.frequencies = np.bincount(values[~np.isnan(values)].astype(np.intp), minlength=len(column.levels))
        self.chances = None if transitions is None else _coded(column, transitions)

    def apply(self, copies: Floats, budget: float, rng: np.random.Generator) -> Floats:
        chosen = (rng.random(copies.shape) < budget) & ~np.isnan(copies)
        levels = copies[chosen]
        if self.chances is not None:
            before = levels.copy()
            for level, chances in self.chances.items():
                levels[before == level] = _pick(chances, rng.random(int((before == level).sum())))
        elif self.frequencies.any():
            levels = _pick(self.frequencies, rng.random(len(levels)))
        copies[chosen] = levels
        return copies


class JointMoves:
    """A row moves to a combination of levels that occurs, within the budget's share of the largest distance.

    Two levels are as far apart as their mean responses, scaled to at most 1 for each column. The distance
    between combinations is the sum over the columns.
    """

    def __init__(self, positions: list[int], reference: Floats, response: Floats) -> None:
        self.positions = positions
        codes = _codes(reference[:, positions])
        combinations, counts = np.unique(codes, axis=0, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:MOST_COMBINATIONS]
        self.combinations, self.counts = combinations[commonest], counts[commonest]
        self.places = [_places(column, response) for column in codes.T]
        self.located = self._locate(self.combinations)
        self.largest = float(np.nan_to_num(self._distances(self.located), posinf=0).max())

    def apply(self, by_column: Floats, X: Floats, budget: float, rng: np.random.Generator) -> None:
        """Alter `by_column`, which holds copies of X as columns by repeats by rows."""
        own, kind_of_row = np.unique(_codes(X[:, self.positions]), axis=0, return_inverse=True)
        uniforms = rng.random(by_column.shape[1:])
        for kind, located in enumerate(self._locate(own)):
            near = self.counts * (self._distances(located[None])[0] <= budget * self.largest + 1e-12)
            if near.any():
                rows = np.flatnonzero(kind_of_row == kind)
                drawn = self.combinations[_pick(near, uniforms[:, rows])]
                for j, codes in zip(self.positions, np.moveaxis(drawn, -1, 0), strict=True):
                    by_column[j][:, rows] = np.where(codes == 0, np.nan, codes - 1)

    def _locate(self, codes: Ints) -> Floats:
        """NaN for a missing value. A level that the reference rows lack is infinitely far from all."""
        return np.column_stack(
            [places[np.minimum(column, len(places) - 1)] for places, column in zip(self.places, codes.T, strict=True)]
        )

    def _distances(self, located: Floats) -> Floats:
        total = np.zeros((len(located), len(self.located)))
        for mine, theirs in zip(located.T, self.located.T, strict=True):
            gaps = np.abs(np.nan_to_num(mine, posinf=np.inf)[:, None] - np.nan_to_num(theirs))
            total += np.where(np.isnan(mine)[:, None] == np.isnan(theirs), gaps, np.inf)
        return total


def _codes(values: Floats) -> Ints:
    """0 for a missing value, and levels from 1."""
    return np.nan_to_num(values + 1).astype(np.intp)


def _places(codes: Ints, response: Floats) -> Floats:
    """Each code's mean response on a scale of length one, with a last place for codes beyond those seen."""
    counts = np.bincount(codes, minlength=codes.max() + 2)
    means = np.bincount(codes, response, minlength=len(counts)) / np.maximum(counts, 1)
    counts[0] = 0
    seen = means[counts > 0]
    places = np.where(counts > 0, means / ((np.ptp(seen) if len(seen) else 0) or 1), np.inf)
    places[0] = np.nan
    return places


def _pick(weights: Floats, uniforms: Floats) -> Ints:
    cumulative = np.cumsum(weights)
    return np.searchsorted(cumulative, uniforms * cumulative[-1], "right")


def _coded(column: Column, transitions: Transitions) -> dict[int, Floats]:
    codes = {str(level): code for code, level in enumerate(column.levels)}
    coded = {}
    for start, row in transitions.items():
        for level in map(str, (start, *row)):
            if level not in codes:
                raise BadInput(f"'{column.name}' has no level '{level}'.{nearest(level, codes)}")
        chances = np.zeros(len(codes))
        chances[[codes[str(level)] for level in row]] = list(row.values())
        if not (chances.min() >= 0 and abs(chances.sum() - 1) < 0.011):
            raise BadInput(f"The chances of moving from '{start}' in '{column.name}' must add up to 1.")
        coded[codes[str(start)]] = chances
    return coded
