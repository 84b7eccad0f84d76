"""Any model's predictions as one step function for each feature, and what those leave."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from secondline.core.arrays import Floats, Ints
from secondline.core.schema import Column
from secondline.data.sample import Sample
from secondline.stats.binning import Bins

SWEEPS = 25
SHRINKAGE = 0.01
"""A slight ridge makes near copies of a feature share their effect, whichever of them a model happened to use."""


@dataclass(frozen=True)
class Binned:
    column: Column
    bins: Bins
    values: Floats
    codes: Ints

    @classmethod
    def of(cls, sample: Sample, column: Column, count: int) -> "Binned":
        values = sample.column(column.name)
        bins = Bins.fit(column, values, count, sample.weights)
        return cls(column, bins, values, bins.assign(values))


@dataclass(frozen=True)
class Projection:
    features: Sequence[Binned]
    shares: Floats
    centred: Floats
    shapes: list[Floats]
    left: Floats

    @classmethod
    def of(cls, margin: Floats, features: Sequence[Binned], shares: Floats) -> "Projection":
        """The step functions whose sum is nearest the margin, by backfitting."""
        masses = [np.bincount(each.codes, shares).clip(1e-300) for each in features]
        centred = margin - shares @ margin
        shapes, left = [np.zeros(len(mass)) for mass in masses], centred.copy()
        for _ in range(SWEEPS):
            for feature, mass, shape in zip(features, masses, shapes, strict=True):
                step = (np.bincount(feature.codes, shares * left) / mass - SHRINKAGE * shape) / (1 + SHRINKAGE)
                shape += step
                left -= step[feature.codes]
        return cls(features, shares, centred, shapes, left)

    def __sub__(self, other: "Projection") -> "Projection":
        shapes = [a - b for a, b in zip(self.shapes, other.shapes, strict=True)]
        return replace(self, centred=self.centred - other.centred, shapes=shapes, left=self.left - other.left)

    @property
    def variance(self) -> float:
        return float(self.shares @ self.centred**2)

    @property
    def explained(self) -> float:
        """The share of the variance that the step functions account for."""
        return 1 - float(self.shares @ self.left**2) / (self.variance or 1.0)

    def sizes(self) -> Floats:
        """Each step function's root mean square."""
        squares = [self.shares @ shape[each.codes] ** 2 for each, shape in zip(self.features, self.shapes, strict=True)]
        return np.sqrt(squares)

    def pairs(self, features: Sequence[Binned]) -> pd.DataFrame:
        """The root mean square of each pair's cell means of what is left, less what chance puts there."""
        lines, weighted = [], self.shares * self.left
        squares = weighted**2
        for first, second in combinations(features, 2):
            cells = first.codes * len(second.bins) + second.codes
            excess = np.bincount(cells, weighted) ** 2 - np.bincount(cells, squares)
            mean_square = (excess / np.bincount(cells, self.shares).clip(1e-300)).sum()
            lines.append((first.column.name, second.column.name, np.sqrt(max(mean_square, 0.0))))
        table = pd.DataFrame(lines, columns=["feature_a", "feature_b", "rms_gap"])
        return table.sort_values("rms_gap", ascending=False, kind="stable")

    def curve(self, position: int) -> pd.DataFrame:
        feature = self.features[position]
        used = np.unique(feature.codes)
        numeric = (used < feature.bins.ordinary) & (feature.column.kind == "numeric")
        medians = [np.median(feature.values[feature.codes == code]) for code in used]
        return pd.DataFrame(
            {
                "feature": feature.column.name,
                "x": np.where(numeric, medians, np.nan),
                "label": np.array(feature.bins.labels, dtype=object)[used],
                "effect": self.shapes[position][used],
                "share": np.bincount(feature.codes, self.shares)[used],
            }
        )
