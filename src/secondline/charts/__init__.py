"""The chart vocabulary: tidy tables in, Vega-Lite out."""

from secondline.charts.basic import bars, heatmap, intervals, lines, scatter
from secondline.charts.chart import Chart

__all__ = ["Chart", "bars", "heatmap", "intervals", "lines", "scatter"]
