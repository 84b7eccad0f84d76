"""A sum of main effects and pairs held as tables, and its purification."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.models.interpretable.axes import Axis, corners
from secondline.models.interpretable.dense import blocks

Term = tuple[int, ...]
"""The positions of one feature, or of two in ascending order."""
Corners = list[tuple[Ints, Floats | float]]


class Located:
    """Rows, which are placed on each axis only once."""

    def __init__(self, X: Floats) -> None:
        self.X = X
        self._corners: dict[tuple[int, Axis], Corners] = {}

    def on(self, feature: int, axis: Axis) -> Corners:
        if (feature, axis) not in self._corners:
            self._corners[feature, axis] = corners(axis.place(self.X[:, feature]), len(axis))
        return self._corners[feature, axis]


@dataclass(frozen=True, eq=False)
class Effect:
    term: Term
    axes: tuple[Axis, ...]
    table: Floats

    def at(self, rows: Located) -> Floats:
        return np.asarray(sum(self.table.take(cells) * shares for cells, shares in self._cells(rows)))

    def mass(self, X: Floats, weights: Floats) -> Floats:
        """The weight that rests on each cell of the table."""
        mass = np.zeros(self.table.size)
        for rows in blocks(len(X)):
            for cells, shares in self._cells(Located(X[rows])):
                mass += np.bincount(cells, weights[rows] * shares, len(mass))
        return mass.reshape(self.table.shape)

    def on(self, axes: Sequence[Axis]) -> "Effect":
        """The same function, on axes that are at least as fine."""
        table = self.table
        for side, (own, finer) in enumerate(zip(self.axes, axes, strict=True)):
            if own is not finer:
                moved = np.moveaxis(table, side, -1)
                around = corners(own.place(finer.node_values()), len(own))
                table = np.moveaxis(np.asarray(sum(moved[..., nodes] * shares for nodes, shares in around)), -1, side)
        return Effect(self.term, tuple(axes), table)

    def __add__(self, other: "Effect") -> "Effect":
        axes = [a if a is b else a.joined(b) for a, b in zip(self.axes, other.axes, strict=True)]
        return Effect(self.term, tuple(axes), self.on(axes).table + other.on(axes).table)

    def _cells(self, rows: Located) -> Iterator[tuple[Ints, Floats | float]]:
        for corner in product(*map(rows.on, self.term, self.axes)):
            nodes, shares = zip(*corner, strict=True)
            yield nodes[0] if len(nodes) == 1 else nodes[0] * len(self.axes[1]) + nodes[1], prod(shares)


@dataclass(frozen=True)
class Additive:
    intercept: float
    effects: dict[Term, Effect]

    @classmethod
    def of(cls, intercept: float, effects: Iterable[Effect]) -> "Additive":
        """Effects of one term are added together."""
        merged: dict[Term, Effect] = {}
        for effect in effects:
            merged[effect.term] = merged[effect.term] + effect if effect.term in merged else effect
        return cls(float(intercept), dict(sorted(merged.items(), key=lambda item: (len(item[0]), item[0]))))

    @classmethod
    def mean(cls, members: Sequence["Additive"]) -> "Additive":
        effects = (effect for member in members for effect in member.effects.values())
        return cls.of(sum(member.intercept for member in members), effects).scaled(1 / len(members))

    def __getstate__(self) -> tuple[float, list[Effect]]:
        """As a list, since skops cannot store a dict whose keys are tuples."""
        return self.intercept, list(self.effects.values())

    def __setstate__(self, state: tuple[float, list[Effect]]) -> None:
        vars(self).update(vars(Additive.of(*state)))

    def margin(self, X: Floats) -> Floats:
        margin = np.full(len(X), self.intercept)
        for rows in blocks(len(X)):
            located = Located(X[rows])
            for effect in self.effects.values():
                margin[rows] += effect.at(located)
        return margin

    def scaled(self, factor: float, shift: float = 0.0) -> "Additive":
        effects = {term: replace(effect, table=effect.table * factor) for term, effect in self.effects.items()}
        return Additive(self.intercept * factor + shift, effects)

    def only(self, terms: Iterable[Term]) -> "Additive":
        return Additive.of(self.intercept, (self.effects[term] for term in terms if term in self.effects))

    def purified(self, mass_of: Callable[[Effect], Floats]) -> "Additive":
        """The same function, with every row and column of a pair, and every main effect, averaging zero."""
        pieces = []
        for effect in self.effects.values():
            if len(effect.term) == 1:
                pieces.append(effect)
                continue
            first, second = _additive_part(effect.table, mass_of(effect))
            pieces.append(replace(effect, table=effect.table - first[:, None] - second))
            sides = zip(effect.term, effect.axes, (first, second), strict=True)
            pieces += [Effect((feature,), (axis,), table) for feature, axis, table in sides]
        intercept, effects = self.intercept, Additive.of(0, pieces).effects
        for term, effect in effects.items():
            if len(term) == 1:
                mean = float(np.average(effect.table, weights=mass_of(effect)))
                intercept, effects[term] = intercept + mean, replace(effect, table=effect.table - mean)
        return Additive(intercept, effects)


def _additive_part(table: Floats, mass: Floats) -> tuple[Floats, Floats]:
    """Where moving row and column means out by turns would end, found in one weighted least-squares solve."""
    if len(table) < table.shape[1]:
        return _additive_part(table.T, mass.T)[::-1]
    mass = mass / mass.sum()
    # A constant can move between the sides, and an empty slice has no mean. The ridge settles both.
    by_row, by_column = (np.where(sums > 0, (1 + 1e-10) * sums, 1.0) for sums in (mass.sum(axis=1), mass.sum(axis=0)))
    # The rows are eliminated, so a category with thousands of levels costs no more than its table.
    row_means, within = (mass * table).sum(axis=1) / by_row, mass / by_row[:, None]
    columns = np.linalg.solve(np.diag(by_column) - mass.T @ within, (mass * table).sum(axis=0) - row_means @ mass)
    return row_means - within @ columns, columns
