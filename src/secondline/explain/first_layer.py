"""A model's preprocessing and first weights as a sum of one part a column, which needs no DataFrame."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from secondline.core.arrays import Floats, Ints
from secondline.explain.preprocessing import Preprocessing
from secondline.trees.columns import FAR
from secondline.trees.readers import Unreadable

MOST_PROBED_CELLS = 10_000_000
STRAIGHT_WITHIN = 1e-6
"""The rounding of a scaler that computes in float32."""


class FirstLayer:
    """A category's part is looked up, and a rescaled number's is a line. Other columns, such as splines, are
    `curved`: the preprocessing itself runs on them.

    Raises Unreadable if the preprocessing mixes columns.
    """

    def __init__(self, preprocessing: Preprocessing, X: Floats, weights: Floats, biases: Floats) -> None:
        if len(weights) * max(len(column.levels) for column in preprocessing.model.schema) > MOST_PROBED_CELLS:
            raise Unreadable("a category has too many levels.")
        columns = preprocessing.column_map(preprocessing.numbers, X)
        self.preprocessing, self.weights, self.owner, self.row = preprocessing, weights, columns.owner, np.array(X[0])
        terms = columns.run(dict(enumerate(columns.with_missing())))
        self.constant = biases + terms[0, self.owner < 0] @ weights[self.owner < 0]
        self.slopes, self.shifts, self.when_missing = np.zeros((3, X.shape[1], len(biases)))
        self.curved, self.levels = np.zeros(X.shape[1], bool), {}
        for j, probes in enumerate(columns.probes):
            own, of_own = terms[: len(probes) + 1, self.owner == j], weights[self.owner == j]
            missing = own[-1] @ of_own if columns.takes_missing[j] else np.full(len(biases), np.nan)
            if columns.schema[j].categorical:
                self.levels[j] = np.vstack([own[: len(probes)] @ of_own, missing])
            elif line := _line_through(probes, own[: len(probes)]):
                self.slopes[j], self.shifts[j] = line[0] @ of_own, line[1] @ of_own
                self.when_missing[j] = missing - self.shifts[j]
            else:
                self.curved[j] = True

    def __call__(self, X: Floats) -> Floats:
        return self.part(range(X.shape[1]), X) + self.constant

    def part(self, columns: Sequence[int], values: Floats) -> Floats:
        """What these columns add to each unit (a column) for each line of their values."""
        chosen, gaps = np.asarray(columns), np.isnan(values)
        gapped = np.flatnonzero(gaps.any(axis=0))
        with np.errstate(invalid="ignore"):
            total = np.dot(np.where(gaps, 0, values) if len(gapped) else values, self.slopes[chosen])
        total += self.shifts[chosen].sum(axis=0)
        for place in gapped.tolist():
            total[gaps[:, place]] += self.when_missing[chosen[place]]
        for place, column in enumerate(columns):
            if column in self.levels:
                total += self.levels[column].take(np.fmax(values[:, place], -1).astype(np.intp), axis=0)
        if (curved := self.curved[chosen]).any():
            total += self._preprocessed(chosen[curved], values[:, curved])
        # Only the preprocessing knows what becomes of an infinity, or of a gap that it does not fill.
        if (odd := ~np.isfinite(total[:, 0])).any():
            total[odd] = self._preprocessed(chosen, values[odd])
            if not np.isfinite(total).all():
                raise ValueError("The model's weights would receive NaN or infinity.")
        return total

    def _preprocessed(self, columns: Ints, values: Floats) -> Floats:
        rows = np.tile(self.row[:, None], len(values)).T
        rows[:, columns] = values
        terms, weights = self.preprocessing(rows), self.weights * np.isin(self.owner, columns)[:, None]
        return (terms if sparse.issparse(terms) else np.asarray(terms, float)) @ weights


def _line_through(probes: Floats, terms: Floats) -> tuple[Floats, Floats] | None:
    """Each term's slope and shift, if all are straight along the whole number line."""
    if probes[0] != -FAR:
        return None
    slopes, shifts = (terms[-1] - terms[0]) / (probes[-1] - probes[0]), terms[probes == 0][0]
    rise = np.outer(probes, slopes)
    straight = np.abs(rise + shifts - terms) <= STRAIGHT_WITHIN * (np.abs(rise) + np.abs(shifts))
    return (slopes, shifts) if straight.all() else None
