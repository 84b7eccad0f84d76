"""Heat maps."""

import pandas as pd

from secondline.charts.chart import Spec, axis_title, labels_across, labels_down, layered, tooltip
from secondline.charts.labels import speller
from secondline.charts.style import DIVERGING, INK, LETTER_WIDTH, SEQUENTIAL

CELL_FIGURES = "cell figures"
_DEEP = 0.58
"""From this depth of shade, text is white."""
_WIDEST = 520


def heatmap(
    frame: pd.DataFrame,
    *,
    x: str,
    y: str,
    value: str,
    x_title: str,
    y_title: str,
    title: str,
    diverging: bool = False,
    percent: bool = False,
    annotate: bool = True,
    centre: float = 0.0,
    highlight: str | None = None,
    upward: bool = False,
) -> Spec:
    """A cell for each line of the table, with its figure where that fits.

    `x` and `y` hold labels, which keep the table's order: from the top, or with `upward` from the bottom.
    `highlight` names a true/false column of cells to outline.
    """
    tips = tooltip(frame, (value, "low", "high") if percent else ())
    across_count, down_count = max(frame[x].nunique(), 1), max(frame[y].nunique(), 1)
    width = min(_WIDEST, 76 * across_count)
    frame, across = labels_across(frame, x, x_title, width)
    frame, down, _ = labels_down(frame, y, y_title, lines=1)
    step = min(30.0, max(12.0, 420 / down_count))
    across["axis"] |= {"domain": False}
    down["scale"] |= {"reverse": upward}
    scale, depth = shades(frame[value], diverging, centre)
    frame = frame.assign(_text=_figures(frame[value], percent, width / across_count), _deep=depth > _DEEP)
    legend = {
        "orient": "right",
        "gradientLength": min(160, max(60, step * down_count - 20)),
        "gradientThickness": 10,
        "tickCount": 4,
    }
    shading = {"field": value, "type": "quantitative", "title": axis_title(title, 22), "scale": scale}
    shading["legend"] = legend | ({"format": "~%"} if percent else {})
    place = {"x": across, "y": down}
    cell = {"type": "rect", "stroke": "white", "strokeWidth": 1 if across_count <= 30 else 0}
    layers: list[Spec] = [{"mark": cell, "encoding": place | {"color": shading, "tooltip": tips}}]
    if highlight:
        outline = {"type": "rect", "filled": False, "stroke": INK, "strokeWidth": 1.5}
        layers.append({"transform": [{"filter": f"datum['{highlight}']"}], "mark": outline, "encoding": place})
    if annotate and step >= 14:
        ink = {"condition": {"test": "datum._deep", "value": "white"}, "value": INK}
        words = place | {"text": {"field": "_text"}, "color": ink, "tooltip": tips}
        layers.append({"description": CELL_FIGURES, "mark": {"type": "text", "fontSize": 10}, "encoding": words})
    return layered(frame, layers, step * down_count, width)


def _figures(values: pd.Series, percent: bool, room: float) -> list[str]:
    """With as many digits as fit a cell, or none."""
    for digits in (2,) if percent or not values.abs().max() > 1 else (3, 2):
        texts = [text.replace("< ", "<") for text in map(speller(values, percent, digits), values)]
        if max(map(len, texts), default=0) * LETTER_WIDTH * 0.9 + 6 <= room:
            return texts
    return [""] * len(values)


def shades(values: pd.Series, diverging: bool, centre: float = 0.0) -> tuple[Spec, pd.Series]:
    """A colour scale, and how deep each value's shade is, from 0 to 1."""
    values = values.astype(float)
    finite = values[values.abs() < float("inf")]
    if diverging:
        reach = float(max((finite - centre).abs(), default=0)) or 1.0
        scale = {"domain": [centre - reach, centre + reach], "range": list(DIVERGING)}
        return scale | {"interpolate": "rgb"}, (values - centre).abs() / reach * 0.88
    lowest = float(min(finite, default=0))
    span = float(max(finite, default=0)) - lowest or 1.0
    scale = {"domain": [lowest, lowest + span], "range": list(SEQUENTIAL)}
    return scale | {"interpolate": "rgb"}, (values - lowest) / span
