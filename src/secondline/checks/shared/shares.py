"""One column's distribution in two sets of rows, side by side."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from secondline import charts
from secondline.charts.chart import Spec
from secondline.core.arrays import Floats
from secondline.core.schema import Column
from secondline.stats.binning import Bins
from secondline.stats.design import Design
from secondline.stats.psi import bin_shares, psi

NUMERIC_BINS, LEVELS = 10, 20


@dataclass(frozen=True)
class BinShares:
    """Over bins fitted to the first set."""

    bins: Bins
    shares: tuple[Floats, Floats]
    sizes: tuple[float, float]

    @classmethod
    def of(cls, column: Column, first: Floats, design: Design, second: Floats, other: Design) -> "BinShares":
        bins = Bins.fit(column, first, LEVELS if column.categorical else NUMERIC_BINS, design.weights)
        if bins.single_valued or not len(bins.cuts):
            # A value that only the second set has needs a bin too.
            bins = Bins.fit(column, np.append(first, second), LEVELS)
        before = bin_shares(bins.assign(first), len(bins), design.weights)
        after = bin_shares(bins.assign(second), len(bins), other.weights)
        return cls(bins, (before, after), (design.effective_size, other.effective_size))

    @property
    def psi(self) -> float:
        return psi(*self.shares, *self.sizes)

    @property
    def psi_by_chance(self) -> float:
        """Its mean when both sets come from one population."""
        return float(np.count_nonzero(self.shares[0] + self.shares[1]) - 1) * (1 / self.sizes[0] + 1 / self.sizes[1])

    def table(self, first: str, second: str) -> pd.DataFrame:
        used = self.shares[0] + self.shares[1] > 0
        place = {"feature": self.bins.column.name, "bin": np.array(self.bins.labels)[used]}
        named = zip((first, second), self.shares, strict=True)
        return pd.concat([pd.DataFrame(place | {"set": name, "share": shares[used]}) for name, shares in named])


def histograms(table: pd.DataFrame, by: str = "feature") -> Spec:
    def draw(part: pd.DataFrame) -> Spec:
        return charts.columns(part, x="bin", y="share", x_title="", y_title="Share of rows", color="set", percent=True)

    return charts.panels(table, by=by, draw=draw)
