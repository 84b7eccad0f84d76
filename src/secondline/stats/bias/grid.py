"""Columns as fine bins, and the shapes that an effect of each column may take.

Nothing here looks at an outcome, so the shapes are fixed before any test is made.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from secondline.core.arrays import Floats, Ints, Mask
from secondline.core.schema import Column, Schema
from secondline.stats.binning import Bins, quantiles
from secondline.stats.region_tree import Splitter, as_printed

MOST_BINS, TAIL_ROWS, LEVELS_IN_PAIRS = 48, 10, 8
_TAIL = np.array([0.0025, 0.005, 0.01, 0.02, 0.035])
CUT_LEVELS = np.concatenate([_TAIL, np.linspace(0.05, 0.95, 37), 1 - _TAIL[::-1]])


@dataclass(frozen=True)
class Shapes:
    """Tables with one line a bin. Each of their columns is one shape."""

    splitter: Splitter
    shares: Floats
    forms: dict[str, Floats]
    """Orthonormal sets of shapes for an effect of this column alone, from plain to flexible."""
    factors: Floats
    """Single shapes that are worth multiplying by another column's. The first is the plainest."""
    smooth: Floats
    """Orthonormal shapes for a surface over two columns, the broadest first."""
    coarse: int
    """How many of `smooth` make a coarse surface."""

    @classmethod
    def of(cls, splitter: Splitter, values: Floats, codes: Ints) -> "Shapes":
        shares = np.bincount(codes, minlength=len(splitter.bins)) / len(codes)
        ordinary = np.arange(len(shares)) < splitter.bins.ordinary
        if splitter.bins.column.categorical or (shares[ordinary] > 0).sum() < 2:
            commonest = np.argsort(-shares, kind="stable")[: (shares > 0).sum()]
            levels = np.eye(len(shares))[:, commonest]
            every = _orthonormal(levels, shares)
            factors = np.column_stack([every[:, :1], levels[:, :LEVELS_IN_PAIRS]])
            return cls(splitter, shares, {"levels": every}, factors, every, min(every.shape[1], LEVELS_IN_PAIRS))
        measured = ordinary[codes]
        ends = (
            quantiles(values[measured & np.isfinite(values)], np.array([0, 1])) if np.isfinite(values).any() else (0, 1)
        )
        totals = np.bincount(codes[measured], np.clip(values[measured], *ends), minlength=len(shares))
        return cls._numeric(splitter, shares, totals / np.maximum(shares * len(codes), 1))

    @classmethod
    def _numeric(cls, splitter: Splitter, shares: Floats, centres: Floats) -> "Shapes":
        ordinary = np.arange(len(shares)) < splitter.bins.ordinary
        mass = shares * ordinary / shares[ordinary].sum()
        mean = mass @ centres
        spread = np.sqrt(mass @ (centres - mean) ** 2) or 1.0
        line = (centres - mean) / spread * (mass > 0)
        rank = np.clip(np.cumsum(mass) - mass / 2, 1e-4, 1 - 1e-4)
        normal, bend = ndtri(rank) * ordinary, (line**2 - 1) * ordinary
        waves = np.cos(np.pi * np.outer(rank, np.arange(1, 13))) * ordinary[:, None]
        apart = np.eye(len(shares))[:, ~ordinary & (shares > 0)]
        forms = {"line": [line], "bend": [line, bend], "curve": [apart, line, bend, waves[:, :4]]}
        forms["wave"] = [apart, line, bend, waves]
        factors = [line]
        if abs(mass @ (line * normal)) < 0.95 * np.sqrt(mass @ normal**2):
            forms["rank"] = [normal]
            factors.append(normal)
        if 0.2 < abs(mean / spread) < 5:
            factors.append(centres * ordinary / np.hypot(mean, spread))
        if (mass > 0).sum() > 2:
            factors += [bend / (np.sqrt(mass @ bend**2) or 1.0), np.sign(rank - 0.5) * ordinary]
        tables = {name: _orthonormal(np.column_stack(parts), shares) for name, parts in forms.items()}
        # A column with few values has no room for the more flexible forms.
        distinct = {(table.shape[1], name == "rank"): (name, table) for name, table in reversed(tables.items())}
        smooth = _orthonormal(np.column_stack([normal, apart, waves[:, 1:]]), shares)
        coarse = min(smooth.shape[1], 3 + apart.shape[1])
        return cls(splitter, shares, dict(distinct.values()), np.column_stack([*factors, apart]), smooth, coarse)

    @property
    def curve(self) -> Floats:
        """The form that follows most effects with few shapes."""
        return next(self.forms[name] for name in ("curve", "levels", "bend", "line") if name in self.forms)

    @property
    def ordered(self) -> bool:
        return "levels" not in self.forms

    @cached_property
    def bands(self) -> Ints:
        """For each bin, one of a few broad bands. Levels, special codes and gaps are bands of their own."""
        own = np.arange(len(self.shares))
        if not self.ordered:
            return own
        broad = np.searchsorted([0.05, 0.2, 0.4, 0.6, 0.8, 0.95], np.cumsum(self.shares) - self.shares / 2)
        return np.where(own < self.splitter.bins.ordinary, broad, own + 7)


@dataclass(frozen=True)
class Grid:
    """The columns that vary, and each row's bin in each."""

    schema: Schema
    codes: Ints
    shapes: tuple[Shapes, ...]

    @classmethod
    def of(cls, X: Floats, schema: Schema) -> "Grid":
        columns: list[Column] = []
        codes, shapes = [], []
        for column, values in zip(schema, map(np.ascontiguousarray, X.T), strict=True):
            splitter = Splitter(_fine_bins(column, values), len(columns), bool(np.isnan(values).any()))
            binned = splitter.bins.assign(values)
            if binned.min() < binned.max():
                columns.append(column)
                codes.append(binned.astype(np.int16))
                shapes.append(Shapes.of(splitter, values, binned))
        matrix = np.array(codes, dtype=np.int16).reshape(len(codes), len(X)).T
        return cls(Schema(tuple(columns)), matrix, tuple(shapes))

    def __len__(self) -> int:
        return len(self.shapes)

    def take(self, rows: Mask) -> "Grid":
        return replace(self, codes=self.codes.T.compress(rows, axis=1).T)

    def totals(self, position: int, values: Floats) -> Floats:
        """The sum of the values in each of a column's bins."""
        return np.bincount(self.codes[:, position], values, minlength=len(self.shapes[position].shares))


def by_row(table: Floats, codes: Ints) -> Floats:
    """Each row's line of a table of shapes, column by column in memory."""
    return table.T.take(codes, axis=1).T


def _fine_bins(column: Column, values: Floats) -> Bins:
    """Narrower in the tails, where products and powers do most."""
    bins = Bins.fit(column, values, MOST_BINS)
    if column.categorical or bins.single_valued or not len(bins.cuts):
        return bins
    measured = values[column.measured(values)]
    levels = CUT_LEVELS[np.minimum(CUT_LEVELS, 1 - CUT_LEVELS) * len(measured) >= TAIL_ROWS]
    cuts = np.unique(np.minimum(quantiles(measured, levels), measured[measured < measured.max()].max()))
    return replace(bins, cuts=as_printed(cuts) if column.kind == "numeric" else cuts)


def _orthonormal(table: Floats, shares: Floats) -> Floats:
    """Gram-Schmidt against a constant, in order, without the shapes that add nothing."""
    kept = np.ones((len(shares), 1))
    for shape in table.T:
        rest = shape - kept @ (kept.T @ (shares * shape))
        size = shares @ rest**2
        if size > 1e-6 * (shares @ shape**2):
            kept = np.column_stack([kept, rest / np.sqrt(size)])
    return kept[:, 1:]
