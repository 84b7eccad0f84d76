"""Coded rows as points, so that they have distances, neighbours and clusters."""

from dataclasses import dataclass

import numpy as np

from secondline.core.arrays import Floats
from secondline.core.schema import Column, Schema

MOST_LEVELS = 12
FARTHEST = 5.0
"""Numbers count up to this many standard deviations, so that one wild value does not make a cluster."""


@dataclass(frozen=True)
class Axis:
    """A standardised number, or whether a column holds `code`, which is NaN for a missing value."""

    column: Column
    position: int
    code: float | None = None
    mean: float = 0.0
    sd: float = 1.0

    def of(self, X: Floats) -> Floats:
        values = X[:, self.position]
        if self.code is not None:
            return np.isnan(values) if np.isnan(self.code) else values == self.code
        return np.where(self.column.measured(values), (values - self.mean) / self.sd, 0)


@dataclass(frozen=True)
class Embedding:
    schema: Schema
    axes: tuple[Axis, ...]

    @classmethod
    def fit(cls, schema: Schema, X: Floats) -> "Embedding":
        axes = []
        for j, column in enumerate(schema):
            values = X[:, j]
            measured = values[column.measured(values) & np.isfinite(values)]
            if column.categorical:
                levels, counts = np.unique(measured, return_counts=True)
                axes += [Axis(column, j, level) for level in levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]]
            elif len(measured) and measured.min() < measured.max():
                axes.append(Axis(column, j, None, measured.mean(), measured.std()))
            axes += [gap for code in (*column.special, np.nan) if (gap := Axis(column, j, code)).of(X).any()]
        return cls(schema, tuple(axes))

    def points(self, X: Floats, farthest: float = FARTHEST) -> Floats:
        points = np.empty((len(X), len(self.axes)))
        for k, axis in enumerate(self.axes):
            points[:, k] = axis.of(X)
        return points.clip(-farthest, farthest, out=points)
