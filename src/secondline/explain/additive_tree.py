"""The locally additive tree, or SLIM (Hu, Chen, Nair and Sudjianto 2020): each leaf holds an additive model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.linalg import solve

from secondline.core.arrays import Floats, Ints
from secondline.core.schema import Column
from secondline.explain.budget import shares_of
from secondline.explain.dependence import TAIL
from secondline.explain.predictor import Predictor
from secondline.explain.splines import hats, knots_of
from secondline.explain.surrogate import SurrogateTree
from secondline.explain.tables import along, stacked
from secondline.stats.binning import Bins
from secondline.stats.by_group import rows_by_group
from secondline.stats.region_tree import Node, Splitter
from secondline.stats.regions import Condition, Region

KNOTS, LEVELS, CUTS = 5, 10, 20
LEAST_GAIN = 0.005
"""Of R², for a split."""
RIDGE = 0.01
"""In rows."""


@dataclass(frozen=True)
class _Basis:
    """A linear spline for a number, and an indicator for each common level, special code and NaN."""

    column: Column
    position: int
    knots: Floats
    apart: Floats

    @classmethod
    def fit(cls, column: Column, position: int, values: Floats, shares: Floats) -> "_Basis":
        measured = column.measured(values)
        others = np.unique(values[~measured])
        if column.categorical:
            return cls(column, position, values[:0], np.append(Bins.fit(column, values, LEVELS, shares).cuts, others))
        on = measured & np.isfinite(values)
        return cls(column, position, knots_of(values[on], KNOTS, shares[on]), others)

    @property
    def points(self) -> Floats:
        return np.append(self.knots, self.apart)

    def __call__(self, X: Floats) -> Floats:
        values = X[:, self.position]
        spline = np.where(self.column.measured(values)[:, None], hats(values, self.knots), 0)
        return np.hstack([spline, pd.Index(self.apart).get_indexer(values)[:, None] == np.arange(len(self.apart))])


def additive_tree(
    predictor: Predictor, X: Floats, weights: Floats | None, features: Sequence[int], depth: int
) -> SurrogateTree:
    """Each split is the one after which the two sides' own additive models fit the outputs best."""
    shares, outputs = shares_of(weights, len(X)), predictor.output(X)
    bases = [_Basis.fit(predictor.schema[j], j, X[:, j], shares) for j in features]
    splitters = [Splitter.fit(predictor.schema[j], j, X[:, j], CUTS) for j in features]

    def expanded(rows: Floats) -> Floats:
        return np.hstack([np.ones((len(rows), 1)), *(basis(rows) for basis in bases)])

    mean = float(shares @ outputs)
    # With the outputs as its last column, one Gram matrix holds all that a fit needs.
    design = np.column_stack([expanded(X), outputs - mean]) * np.sqrt(shares)[:, None]
    ridge = np.diag(np.append(1e-6, np.ones(design.shape[1] - 2))) * RIDGE / len(X)
    least_gain, fewest = LEAST_GAIN * float(design[:, -1] @ design[:, -1]), max(design.shape[1], len(X) // 50)
    fits: list[Floats] = []

    def fit(gram: Floats) -> tuple[Floats, float]:
        coefficients = solve(gram[:-1, :-1] + ridge, gram[:-1, -1], assume_a="pos", check_finite=False)
        return coefficients, float(gram[-1, -1] - coefficients @ gram[:-1, -1])

    def best_split(splitter: Splitter, rows: Ints) -> tuple[float, Condition | None]:
        codes, size = splitter.bins.assign(X[rows, splitter.position]), len(splitter.bins)
        grams = np.zeros((size, design.shape[1], design.shape[1]))
        for code, members in rows_by_group(codes):
            grams[code] = (own := design[rows[members]]).T @ own
        counts, whole = np.bincount(codes, minlength=size), grams.sum(axis=0)
        sides = splitter.sides(np.stack([grams[:, 0, -1], grams[:, 0, 0], counts]))
        sides = sides[(sides @ counts >= fewest) & (~sides @ counts >= fewest)]
        errors = [fit(first)[1] + fit(whole - first)[1] for first in np.tensordot(sides, grams, 1)]
        return (min(errors), splitter.condition(sides[np.argmin(errors)])) if errors else (np.inf, None)

    def grow(region: Region, rows: Ints, levels: int) -> Node:
        node = Node(
            region, float(np.average(outputs[rows], weights=shares[rows])), float(shares[rows].sum()), len(rows)
        )
        coefficients, error = fit((own := design[rows]).T @ own)
        if levels and error > least_gain > 0 and splitters:
            after, condition = min((best_split(each, rows) for each in splitters), key=lambda split: split[0])
            if condition is not None and error - after > least_gain:
                passes = condition.mask(X[rows])
                sides = ((condition, rows[passes]), (condition.opposite(), rows[~passes]))
                return replace(node, children=tuple(grow(region.narrowed(c), part, levels - 1) for c, part in sides))
        fits.append(coefficients)
        return node

    root = grow(Region(), np.flatnonzero(shares > 0), depth)

    def predict(rows: Floats) -> Floats:
        return mean + np.einsum("ij,ij->i", expanded(rows), np.array(fits)[root.assign(rows)])

    return SurrogateTree(root, predict, _curves(root, fits, bases, X, shares))


def _curves(root: Node, fits: list[Floats], bases: list[_Basis], X: Floats, shares: Floats) -> pd.DataFrame:
    """Each leaf's term for each feature, centred on the leaf's rows and shown only where they lie."""
    parts, leaf_of = [], root.assign(X)
    for leaf, coefficients in enumerate(fits):
        rows, mass, start = X[leaf_of == leaf], shares[leaf_of == leaf], 1
        for basis in bases:
            own, start = coefficients[start : start + len(basis.points)], start + len(basis.points)
            values, terms = rows[:, basis.position], basis(rows)
            numbers = values[basis.column.measured(values) & (len(basis.knots) > 0)]
            shown = np.quantile(numbers, [TAIL, 1 - TAIL], method="nearest") if len(numbers) else None
            knots = numbers if shown is None else np.unique(np.clip(basis.knots, *shown))
            on_spline, apart = np.split(own, [len(basis.knots)])
            present = terms[:, len(basis.knots) :].any(axis=0)
            heights = np.append(hats(knots, basis.knots) @ on_spline, apart[present])
            cells = along(basis.column, np.append(knots, basis.apart[present]))
            parts.append(cells | {"leaf": leaf + 1, "effect": heights - np.average(terms @ own, weights=mass)})
    return stacked(parts, ["leaf", "feature", "value", "label", "effect"])
