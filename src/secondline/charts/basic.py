"""The charts that most checks need.

Arguments name columns of a tidy table. Those are the check's own fixed names, never a user's, since dots
and brackets in a field name are Vega-Lite syntax. Columns `low` and `high`, where present, are an interval.
"""

import pandas as pd

from secondline.charts.chart import HEIGHT, WIDTH, Spec, channel, inline, tooltip

FREE = {"scale": {"zero": False}}
GUIDE = {"color": "#777777", "strokeDash": [4, 3]}


def bars(
    frame: pd.DataFrame,
    *,
    label: str,
    value: str,
    title: str,
    color: str | None = None,
    rule: float | None = None,
) -> Spec:
    """A horizontal bar for each line of the table, with whiskers for an interval."""
    return _by_label(frame, {"type": "bar"}, label, channel(frame, value, title), color, rule)


def intervals(
    frame: pd.DataFrame,
    *,
    label: str,
    value: str,
    title: str,
    color: str | None = None,
    rule: float | None = None,
) -> Spec:
    """A point with its interval for each line of the table. `rule` marks a reference value."""
    point = {"type": "point", "filled": True, "size": 60, "opacity": 1}
    return _by_label(frame, point, label, channel(frame, value, title) | FREE, color, rule)


def lines(
    frame: pd.DataFrame,
    *,
    x: str,
    y: str,
    x_title: str,
    y_title: str,
    color: str | None = None,
    points: bool = False,
    diagonal: bool = False,
    rule: float | None = None,
) -> Spec:
    """Lines, with a band for an interval."""
    shared = {"x": channel(frame, x, x_title) | FREE} | _color(frame, color)
    height = channel(frame, y, y_title) | FREE
    line = {
        "mark": {"type": "line", "point": points},
        "encoding": shared | {"y": height, "tooltip": tooltip(frame)},
    }
    layers = _guides(frame, x, y, diagonal, rule)
    if _has_interval(frame):
        band = {"y": height | {"field": "low"}, "y2": {"field": "high"}}
        layers.append({"mark": {"type": "area", "opacity": 0.18}, "encoding": shared | band})
    return _layered(frame, [*layers, line], HEIGHT)


def scatter(
    frame: pd.DataFrame,
    *,
    x: str,
    y: str,
    x_title: str,
    y_title: str,
    color: str | None = None,
    diagonal: bool = False,
    rule: float | None = None,
) -> Spec:
    encoding = {"x": channel(frame, x, x_title) | FREE, "y": channel(frame, y, y_title) | FREE}
    dots = {
        "mark": {"type": "circle", "size": 60 if len(frame) < 50 else 16, "opacity": 0.7},
        "encoding": encoding | _color(frame, color) | {"tooltip": tooltip(frame)},
    }
    return _layered(frame, [*_guides(frame, x, y, diagonal, rule), dots], HEIGHT)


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
) -> Spec:
    """A cell for each line of the table. `x` and `y` hold labels, which keep the table's order."""
    scale = {"scheme": "blueorange", "domainMid": 0} if diverging else {"scheme": "blues"}
    encoding = {
        "x": channel(frame, x, x_title) | {"type": "ordinal"},
        "y": channel(frame, y, y_title) | {"type": "ordinal"},
        "color": channel(frame, value, title) | {"scale": scale},
        "tooltip": tooltip(frame),
    }
    height = min(max(HEIGHT, 16 * frame[y].nunique()), 2 * HEIGHT)
    return _layered(frame, [{"mark": "rect", "encoding": encoding}], height)


def _by_label(frame: pd.DataFrame, mark: Spec, label: str, length: Spec, color: str | None, rule: float | None) -> Spec:
    shared: Spec = {"y": channel(frame, label, "") | {"type": "nominal", "sort": None}}
    if color and frame[label].duplicated().any():
        shared["yOffset"] = {"field": color, "sort": None}
    marks = shared | _color(frame, color) | {"x": length, "tooltip": tooltip(frame)}
    layers = [{"mark": mark, "encoding": marks}]
    if _has_interval(frame):
        whisker = shared | {"x": length | {"field": "low"}, "x2": {"field": "high"}}
        tint = {} if mark["type"] == "bar" else _color(frame, color)
        layers.append({"mark": {"type": "rule"}, "encoding": whisker | tint})
    if rule is not None:
        layers.append(_rule("x", rule))
    return _layered(frame, layers, max(40, (14 if "yOffset" in shared else 22) * len(frame)))


def _guides(frame: pd.DataFrame, x: str, y: str, diagonal: bool, rule: float | None) -> list[Spec]:
    guides = [] if rule is None else [_rule("y", rule)]
    if diagonal and len(frame):
        ends = pd.DataFrame({"end": [frame[[x, y]].min(axis=None), frame[[x, y]].max(axis=None)]})
        end = {"field": "end", "type": "quantitative"} | FREE
        guides.append({"data": inline(ends), "mark": {"type": "line"} | GUIDE, "encoding": {"x": end, "y": end}})
    return guides


def _rule(axis: str, at: float) -> Spec:
    return {
        "data": {"values": [{}]},
        "mark": {"type": "rule"} | GUIDE,
        "encoding": {axis: {"datum": float(at)}},
    }


def _color(frame: pd.DataFrame, color: str | None) -> Spec:
    return {"color": channel(frame, color)} if color else {}


def _has_interval(frame: pd.DataFrame) -> bool:
    return {"low", "high"} <= set(frame.columns)


def _layered(frame: pd.DataFrame, layers: list[Spec], height: int) -> Spec:
    return {"data": inline(frame), "width": WIDTH, "height": height, "layer": layers}
