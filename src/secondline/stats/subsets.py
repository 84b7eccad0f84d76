"""Statistics of some of the rows, with influences over all, so that subsets can be compared."""

from secondline.core.arrays import Floats, Mask
from secondline.stats.design import Design, Statistic


def mean_in(design: Design, values: Floats, rows: Mask | Floats) -> Statistic:
    """`rows` marks the subset, or weights each row's place in it."""
    return design.average(values * rows) / design.average(rows.astype(float))


def gain_in(design: Design, before: Floats, after: Floats, rows: Mask) -> Statistic:
    """The share of the subset's loss `before` that is gone `after`."""
    return design.average((before - after) * rows) / design.average(before * rows)
