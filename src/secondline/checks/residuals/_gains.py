"""A fall in loss within some of the rows."""

from secondline.core.arrays import Floats, Mask
from secondline.stats.design import Design, Statistic


def gain_within(design: Design, before: Floats, after: Floats, rows: Mask) -> Statistic:
    """The share of those rows' loss `before` that is gone `after`, with influences over all rows."""
    return design.average((before - after) * rows) / design.average(before * rows)
