"""Charts on two axes. `percent` and `log` name axes: "x", "y" or "xy"; True means "y"."""

import pandas as pd

from secondline.charts.chart import (
    INTERVAL,
    Spec,
    axis_title,
    between,
    channel,
    colour,
    guide,
    has_interval,
    inline,
    labels_across,
    layered,
    measure,
    tooltip,
)
from secondline.charts.labels import fitted
from secondline.charts.style import BLUE, GUIDE, HEIGHT, INK, LETTER_WIDTH, MUTED, WIDTH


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
    x_rule: float | None = None,
    percent: bool | str = False,
    log: bool | str = False,
    steps: bool = False,
    zero: bool = False,
) -> Spec:
    """Lines, with a band for an interval. `x` holds numbers, dates or ordered labels. `zero` starts y at 0."""
    frame, across, up, tips = _axes(frame, x, y, x_title, y_title, percent, log, zero)
    shared = {"x": across} | colour(frame, color)
    shape = {"interpolate": "step-after"} if steps else {}
    layers = [*guide("y", rule), *guide("x", x_rule), *(_diagonal(frame, x, y) if diagonal else [])]
    lone = len(frame) <= (frame[color].nunique() if color else 1)
    if has_interval(frame) and lone:
        # A band around a single point would have no width.
        layers.append({"mark": {"type": "rule", "color": BLUE}, "encoding": shared | between("y", up)})
    elif has_interval(frame):
        bands = frame.dropna(subset="low")[color].nunique() if color else 1
        layers.append(
            {
                "mark": {"type": "area", "opacity": 0.16 if bands <= 2 else 0.07} | shape,
                "encoding": shared | between("y", up),
            }
        )
    layers.append({"mark": {"type": "line"} | shape, "encoding": shared | {"y": up}})
    # Unseen points still answer the pointer with their values.
    seen = points or lone
    dots = {"type": "circle", "size": 36, "opacity": 1} if seen else {"type": "circle", "size": 90, "opacity": 0}
    layers.append({"mark": dots, "encoding": (shared if seen else {"x": across}) | {"y": up, "tooltip": tips}})
    return layered(frame, layers, *_size(diagonal)[::-1])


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
    x_rule: float | None = None,
    percent: bool | str = False,
    log: bool | str = False,
    label: str | None = None,
    size: str | None = None,
) -> Spec:
    """Points, with whiskers for an interval of y. `label` names each point, and `size` sets its area."""
    frame, across, up, tips = _axes(frame, x, y, x_title, y_title, percent, log, zero=False)
    for position in (across, up):
        if position["type"] == "quantitative":
            position["scale"] |= {"padding": 12, "nice": False}
    few = len(frame) < 60
    shared = {"x": across} | colour(frame, color)
    layers = [*guide("y", rule), *guide("x", x_rule), *(_diagonal(frame, x, y) if diagonal else [])]
    if has_interval(frame):
        layers.append({"mark": {"type": "rule", "color": BLUE, "opacity": 0.7}, "encoding": shared | between("y", up)})
    area = {"size": channel(frame, size) | {"scale": {"range": [20, 400]}, "legend": None}} if size else {}
    dots = {"type": "circle", "size": 60 if few else 16, "opacity": 0.9 if few else 0.5}
    layers.append({"mark": dots, "encoding": shared | area | {"y": up, "tooltip": tips}})
    if label:
        frame = _placed_names(frame, x, y, fitted(frame[label], 26), _size(diagonal))
        words = {"type": "text", "align": "left", "dx": 8, "dy": {"expr": "-datum._lift"}, "color": MUTED}
        layers.append({"mark": words, "encoding": {"x": across, "y": up, "text": {"field": "_name"}}})
    return layered(frame, layers, *_size(diagonal)[::-1])


def columns(
    frame: pd.DataFrame,
    *,
    x: str,
    y: str,
    x_title: str,
    y_title: str,
    color: str | None = None,
    rule: float | None = None,
    percent: bool = False,
    stacked: bool = False,
) -> Spec:
    """Upright bars over labels, such as bins. Series stand side by side unless stacked."""
    tips = tooltip(frame, (y, *INTERVAL) if percent else ())
    frame, across = labels_across(frame, x, x_title, WIDTH)
    up = measure(y, y_title, percent=percent, zero=True) | {"stack": "zero" if stacked else None}
    place = {"x": across}
    if color and not stacked and frame["_across"].duplicated().any():
        place["xOffset"] = {"field": color, "type": "nominal", "sort": None}
    marks = place | colour(frame, color) | {"y": up, "tooltip": tips}
    layers: list[Spec] = [{"mark": {"type": "bar", "opacity": 0.85}, "encoding": marks}]
    if has_interval(frame) and not stacked:
        layers.append({"mark": {"type": "rule", "color": INK}, "encoding": place | between("y", up)})
    return layered(frame, [*layers, *guide("y", rule)], HEIGHT - 30, min(WIDTH, 160 + 50 * len(frame)))


def histogram(
    frame: pd.DataFrame,
    *,
    start: str,
    end: str,
    y: str,
    x_title: str,
    y_title: str,
    color: str | None = None,
    x_rule: float | None = None,
    percent: bool | str = False,
) -> Spec:
    """Counted bins from `start` to `end` on a numeric axis. Series lie over one another."""
    frame, across, up, tips = _axes(frame, start, y, x_title, y_title, percent, log=False, zero=True)
    encoding = between("x", across, (start, end)) | {"y": up, "y2": {"datum": 0}, "tooltip": tips}
    mark = {"type": "rect", "opacity": 0.22} if color else {"type": "rect", "stroke": "white", "strokeWidth": 0.5}
    layers = [{"mark": mark, "encoding": encoding | colour(frame, color)}, *guide("x", x_rule)]
    if color:
        # Outlines keep series that overlap from looking stacked.
        rims = between("x", across, (start, end)) | {"y": up} | colour(frame, color)
        layers.append({"mark": {"type": "rule", "strokeWidth": 2}, "encoding": rims})
    return layered(frame, layers, HEIGHT - 30)


def _axes(
    frame: pd.DataFrame, x: str, y: str, x_title: str, y_title: str, percent: bool | str, log: bool | str, zero: bool
) -> tuple[pd.DataFrame, Spec, Spec, list[Spec]]:
    shares, logs = ("y" if each is True else each or "" for each in (percent, log))
    tips = tooltip(frame, [*([x] if "x" in shares else []), *([y, *INTERVAL] if "y" in shares else [])])
    up = measure(y, y_title, percent="y" in shares, log="y" in logs, zero=zero) | {"title": axis_title(y_title, 44)}
    across = channel(frame, x, x_title)
    if across["type"] == "nominal":
        frame, across = labels_across(frame, x, x_title, WIDTH)
    elif across["type"] == "quantitative":
        across = measure(x, x_title, percent="x" in shares, log="x" in logs)
        across["scale"] |= {"nice": False}
        if frame[x].dtype.kind in "iu":
            across["axis"] |= {"tickMinStep": 1}
    return frame, across, up, tips


def _size(diagonal: bool) -> tuple[int, int]:
    """Width and height. Where the diagonal matters, the plot is nearly square."""
    return (340, 300) if diagonal else (WIDTH, HEIGHT)


def _diagonal(frame: pd.DataFrame, x: str, y: str) -> list[Spec]:
    ends = pd.DataFrame({"end": [frame[[x, y]].min(axis=None), frame[[x, y]].max(axis=None)]})
    end = {"field": "end", "type": "quantitative"}
    return [{"data": inline(ends), "mark": {"type": "line"} | GUIDE, "encoding": {"x": end, "y": end}}]


def _placed_names(frame: pd.DataFrame, x: str, y: str, names: pd.Series, size: tuple[int, int]) -> pd.DataFrame:
    """Each name at the first height that is clear of points and earlier names. With none, it is left to the tooltip."""
    if channel(frame, x)["type"] != "quantitative":
        return frame.assign(_name=names, _lift=0)
    across, up = (
        (frame[each] - frame[each].min()) / (frame[each].max() - frame[each].min() or 1) * (pixels - 24)
        for each, pixels in zip((x, y), size, strict=True)
    )
    taken = [(left - 3, left + 3, level) for left, level in zip(across, up, strict=True)]
    lifts = []
    for left, level, name in zip(across + 8, up, names, strict=True):
        right = left + LETTER_WIDTH * len(name)
        near = [other - level for start, stop, other in taken if start <= right and stop >= left]
        lift = next((each for each in (0, 7, -7, 13, -13, 19) if all(abs(each - other) > 10 for other in near)), None)
        taken += [] if lift is None else [(left, right, level + lift)]
        lifts.append(lift)
    shown = ["" if lift is None else name for name, lift in zip(names, lifts, strict=True)]
    return frame.assign(_name=shown, _lift=[lift or 0 for lift in lifts])
