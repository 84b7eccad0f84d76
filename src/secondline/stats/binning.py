"""The one binning: weighted quantiles for numbers, the commonest levels for categories."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.core.schema import MISSING, Column

OTHER = "(other)"


def quantiles(values: Floats, levels: Floats, weights: Floats | None = None) -> Floats:
    """Observed values at these levels of the weighted distribution."""
    # The slack keeps rounding in the weights' scale from moving a cut to the next value.
    slack = 1 - 1e-12
    if weights is None or (weights == weights[0]).all():
        return np.sort(values)[np.maximum(np.ceil(np.asarray(levels) * len(values) * slack) - 1, 0).astype(np.intp)]
    order = np.argsort(values)
    mass = np.cumsum(weights[order])
    return values[order[np.searchsorted(mass, np.asarray(levels) * mass[-1] * slack)]]


@dataclass(frozen=True)
class Bins:
    """Ordinary bins, then one for each special code, then one for missing values. Any may be empty."""

    column: Column
    cuts: Floats
    """Upper ends (inclusive) of all numeric bins but the last, or the codes of the levels kept apart."""
    single_valued: bool = False
    """Whether each numeric bin was one value. `cuts` then ends with the largest."""

    @classmethod
    def fit(cls, column: Column, values: Floats, count: int = 10, weights: Floats | None = None) -> "Bins":
        if not (measured := column.measured(values)).all():
            values, weights = values[measured], None if weights is None else weights[measured]
        if column.categorical:
            mass = np.bincount(values.astype(np.intp), weights, minlength=len(column.levels))
            commonest = np.argsort(-mass, kind="stable")[:count]
            return cls(column, np.sort(commonest[mass[commonest] > 0]).astype(float))
        # The first rows usually show that there are more values than bins, which spares a sort.
        if len(np.unique(values[: 4 * count])) <= count and len(distinct := np.unique(values)) <= count:
            return cls(column, distinct, single_valued=len(distinct) > 0)
        cuts = np.unique(quantiles(values, np.arange(1, count) / count, weights))
        if cuts[-1] == values.max():
            # Many rows share the largest value: they get the last bin to themselves.
            cuts = np.unique(np.append(cuts[:-1], values[values < cuts[-1]].max()))
        return cls(column, cuts)

    @property
    def ordinary(self) -> int:
        """How many bins hold measured values."""
        return len(self.cuts) + (not self.single_valued)

    def __len__(self) -> int:
        return self.ordinary + len(self.column.special) + 1

    def assign(self, values: Floats) -> Ints:
        if self.column.categorical:
            bin_of_level = np.full(len(self.column.levels) + 1, len(self.cuts))
            bin_of_level[self.cuts.astype(np.intp)] = np.arange(len(self.cuts))
            bins = bin_of_level[np.fmax(values, -1).astype(np.intp)]
        else:
            bins = cuts_below(values, self.cuts[: self.ordinary - 1])
        for position, code in enumerate(self.column.special):
            bins[values == code] = self.ordinary + position
        bins[np.isnan(values)] = len(self) - 1
        return bins

    @property
    def labels(self) -> list[str]:
        cuts = self.column.spell_apart(self.cuts)
        if self.column.categorical:
            ordinary = [*cuts, OTHER]
        elif self.single_valued:
            ordinary = cuts
        elif cuts:
            inner = [f"({low}, {high}]" for low, high in pairwise(cuts)]
            ordinary = [f"≤ {cuts[0]}", *inner, f"> {cuts[-1]}"]
        else:
            ordinary = ["(any)"]
        return [*ordinary, *(f"(code {self.column.spell(code)})" for code in self.column.special), MISSING]


def cuts_below(values: Floats, cuts: Floats) -> Ints:
    """How many of the rising `cuts` each value exceeds. Any count may come back for NaN."""
    if len(cuts) > 127 or len(values) < 4096:
        return np.searchsorted(cuts, values)
    # Comparing with each of a few cuts is ten times as fast as a search, whose branches cannot be foreseen.
    values, below = np.ascontiguousarray(values), np.zeros(len(values), dtype=np.int8)
    for cut in cuts:
        below += (values > cut).view(np.int8)
    return below.astype(np.intp)
