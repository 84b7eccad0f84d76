"""The chart vocabulary: tidy tables in, Vega-Lite out.

Arguments name columns of a tidy table. Those are the check's own fixed names, never a user's, since dots and
brackets in a field name are Vega-Lite syntax. Columns `low` and `high`, where present, are drawn as an interval.
Labels keep the table's order, and the tooltip shows every column.
"""

from secondline.charts.branching import tree
from secondline.charts.chart import Chart, Spec
from secondline.charts.curves import effects
from secondline.charts.heat import heatmap
from secondline.charts.multiples import panels
from secondline.charts.planar import columns, histogram, lines, scatter
from secondline.charts.ranked import bars, boxes, intervals, strips, waterfall

__all__ = [
    "Chart",
    "Spec",
    "bars",
    "boxes",
    "columns",
    "effects",
    "heatmap",
    "histogram",
    "intervals",
    "lines",
    "panels",
    "scatter",
    "strips",
    "tree",
    "waterfall",
]
