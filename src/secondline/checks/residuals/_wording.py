"""Phrases that this stage's sentences share."""

from secondline.checks.shared.rows import View
from secondline.core.arrays import Mask
from secondline.core.words import number, percent
from secondline.stats.design import Design


def bias_in(rows: Mask, view: View, design: Design) -> str:
    """'6% of rows, over-predicted by 2.4'."""
    shares = design.take(rows).shares
    observed, predicted = float(shares @ view.y[rows]), float(shares @ view.mean[rows])
    manner = "under-predicted" if observed > predicted else "over-predicted"
    extent = f"{percent(design.shares[rows].sum())} of rows"
    if view.task.classifies:
        return f"{extent}, {manner} at {percent(predicted)} against {percent(observed)} observed"
    return f"{extent}, {manner} by {number(abs(observed - predicted), 2 if abs(observed - predicted) < 10 else 3)}"
