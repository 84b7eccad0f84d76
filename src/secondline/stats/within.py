"""The mean over some rows, as a statistic of the whole sample, so that it can be compared with others."""

from secondline.core.arrays import Floats, Mask
from secondline.stats.design import Design, Statistic


def mean_within(design: Design, values: Floats, inside: Mask) -> Statistic:
    return design.average(values * inside) / design.average(inside * 1.0)
