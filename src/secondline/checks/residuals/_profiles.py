"""Tables of a mean along one column or over two."""

import numpy as np
import pandas as pd

from secondline.core.arrays import Floats
from secondline.core.schema import Column
from secondline.stats.binning import Bins
from secondline.stats.by_group import by_group
from secondline.stats.design import Design

PREDICTION = Column("(prediction)", "numeric")


def along(column: Column, values: Floats, amounts: Floats, design: Design, count: int = 16) -> pd.DataFrame:
    """The mean amount by bin, for `charts.effects`: `at` is a numeric bin's mean, and empty for a level."""
    bins = Bins.fit(column, values, count, design.weights)
    placed = column.measured(values) & np.isfinite(values) & (column.kind == "numeric")
    table = by_group(bins.assign(values), bins.labels, amounts, design, at=np.where(placed, values, np.nan))
    table = table.rename(columns={"group": "bin", "value": "residual"}).assign(feature=column.name)
    return table[["feature", "bin", "at", "rows", "share", "residual", "low", "high"]]


def across(columns: tuple[Column, Column], values: Floats, amounts: Floats, design: Design) -> pd.DataFrame:
    """The mean amount in each cell of a coarse grid over two columns."""
    first, second = (Bins.fit(column, each, 6, design.weights) for column, each in zip(columns, values.T, strict=True))
    cells = first.assign(values[:, 0]) * len(second) + second.assign(values[:, 1])
    table = by_group(cells, [str(cell) for cell in range(len(first) * len(second))], amounts, design)
    a, b = np.divmod(table["group"].astype(int).to_numpy(), len(second))
    table = table.assign(feature_a=columns[0].name, feature_b=columns[1].name, residual=table["value"])
    table = table.assign(bin_a=np.array(first.labels)[a], bin_b=np.array(second.labels)[b], place_b=b)
    return table[["feature_a", "feature_b", "bin_a", "bin_b", "place_b", "rows", "residual"]]
