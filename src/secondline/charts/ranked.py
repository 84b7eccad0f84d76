"""Charts with a labelled line for each row of a table, in the table's order."""

import numpy as np
import pandas as pd

from secondline.charts.chart import (
    INTERVAL,
    Spec,
    between,
    colour,
    guide,
    has_interval,
    labels_down,
    layered,
    measure,
    tooltip,
)
from secondline.charts.labels import speller
from secondline.charts.style import BLUE, DIVERGING, FAINT, INK, MUTED, RED

FIGURES = "figures"
"""Describes the layer that prints each line's value, which a narrow panel has no room for."""
_WIDTH = 420


def bars(
    frame: pd.DataFrame,
    *,
    label: str,
    value: str,
    title: str,
    color: str | None = None,
    rule: float | None = None,
    percent: bool = False,
    highlight: str | None = None,
    stacked: bool = False,
) -> Spec:
    """A horizontal bar for each line, with whiskers for an interval. `highlight` names a true/false column."""
    length = measure(value, title, percent=percent, zero=True) | {"stack": "zero" if stacked else None}
    frame, place, height = _lines(frame, label, None if stacked else color)
    marks = place | _paint(frame, color, highlight) | {"x": length, "tooltip": _tips(frame, value, percent)}
    if stacked and color:
        frame = frame.assign(_order=pd.factorize(frame[color])[0])
        marks["order"] = {"field": "_order"}
    thickness = {"band": 0.9} if "yOffset" in place else 14
    layers: list[Spec] = [{"mark": {"type": "bar", "height": thickness, "opacity": 0.85}, "encoding": marks}]
    if stacked:
        return layered(frame, [*layers, *guide("x", rule)], height, _WIDTH)
    if has_interval(frame):
        layers.append({"mark": {"type": "rule", "color": INK}, "encoding": place | between("x", length)})
    return _with_figures(frame, [*layers, *guide("x", rule)], place, value, percent, height)


def intervals(
    frame: pd.DataFrame,
    *,
    label: str,
    value: str,
    title: str,
    color: str | None = None,
    rule: float | None = None,
    percent: bool = False,
    highlight: str | None = None,
    log: bool = False,
) -> Spec:
    """A point with its interval for each line. `rule` marks a reference value."""
    position = measure(value, title, percent=percent, log=log)
    position["scale"] |= {"padding": 10, "nice": False}
    frame, place, height = _lines(frame, label, color)
    painted = place | _paint(frame, color, highlight)
    layers = guide("x", rule)
    if has_interval(frame):
        whisker = {"type": "rule", "strokeWidth": 2, "color": BLUE}
        layers.append({"mark": whisker, "encoding": painted | between("x", position)})
    marks = painted | {"x": position, "tooltip": _tips(frame, value, percent)}
    layers.append({"mark": {"type": "circle", "size": 70, "opacity": 1}, "encoding": marks})
    return _with_figures(frame, layers, place, value, percent, height)


def boxes(
    frame: pd.DataFrame,
    *,
    label: str,
    quantiles: tuple[str, str, str, str, str],
    title: str,
    color: str | None = None,
    rule: float | None = None,
    percent: bool = False,
) -> Spec:
    """A box plot from five columns: the lower whisker, the lower quartile, the median, and so on upwards."""
    lowest, lower, middle, upper, highest = quantiles
    position = measure(middle, title, percent=percent)
    frame, place, height = _lines(frame, label, color)
    box = place | colour(frame, color) | between("x", position, (lower, upper))
    box["tooltip"] = tooltip(frame, quantiles if percent else ())
    layers: list[Spec] = [
        {"mark": {"type": "rule", "color": MUTED}, "encoding": place | between("x", position, (lowest, highest))},
        {"mark": {"type": "bar", "height": 11, "opacity": 0.6}, "encoding": box},
        {"mark": {"type": "tick", "color": INK, "size": 13, "thickness": 2}, "encoding": place | {"x": position}},
    ]
    return layered(frame, [*guide("x", rule), *layers], height, _WIDTH)


def strips(frame: pd.DataFrame, *, label: str, value: str, title: str, shade: str, shade_title: str) -> Spec:
    """A swarm of points for each label, as in a SHAP summary. `shade` runs from 0 (low) to 1 (high), or is missing."""
    frame, side, text_height = labels_down(frame, label)
    frame = frame.assign(_spread=_swarm(frame, value))
    ends = {"values": [0, 1], "labelExpr": "datum.value ? 'high' : 'low'", "gradientLength": 120}
    scale = {"domain": [0, 1], "range": [DIVERGING[0], "#9a7fb8", RED], "interpolate": "rgb"}
    shading = {"field": shade, "type": "quantitative", "title": shade_title, "scale": scale, "legend": ends}
    encoding = {
        "y": side,
        "yOffset": {"field": "_spread", "type": "quantitative", "scale": {"domain": [-1.1, 1.1]}},
        "x": measure(value, title),
        "color": shading,
        "tooltip": tooltip(frame),
    }
    dots = {"mark": {"type": "circle", "size": 14, "opacity": 0.75, "invalid": "show"}, "encoding": encoding}
    spec = layered(frame, [*guide("x", 0), dots], max(28, text_height + 6) * max(frame["_down"].nunique(), 1), 500)
    return spec | {"config": spec["config"] | {"scale": {"invalid": {"color": {"value": FAINT}}}}}


def waterfall(
    frame: pd.DataFrame,
    *,
    label: str,
    value: str,
    title: str,
    start: float = 0.0,
    start_label: str = "Reference",
    end_label: str = "Total",
    rule: float | None = None,
    percent: bool = False,
) -> Spec:
    """Steps that lead from `start` to their total, one for each line."""
    steps = frame[value].to_numpy(dtype=float)
    reached = start + np.cumsum([0.0, *steps])
    spell = speller(pd.Series([*steps, start, reached[-1]]), percent)
    table = pd.DataFrame(
        {
            "step": [start_label, *frame[label].map(str), end_label],
            "amount": [start, *steps, reached[-1]],
            "reaches": [*reached, reached[-1]],
            "_from": [start, *reached],
            "_paint": [INK, *(RED if step > 0 else BLUE for step in steps), INK],
            "_text": [spell(start), *("+" * bool(step > 0) + spell(step) for step in steps), spell(reached[-1])],
        }
    )
    # A step may bear the name of an end.
    repeats = table.groupby("step").cumcount()
    table["step"] += repeats.map(lambda count: "\u200b" * count)
    table, side, text_height = labels_down(table, "step")
    table["_next"] = table["_down"].shift(-1)
    position = measure("reaches", title, percent=percent)
    position["scale"] |= {"padding": 10, "nice": False}
    place = {"y": side}
    tips = {"tooltip": tooltip(table, ("amount", "reaches") if percent else ())}
    step = place | between("x", position, ("_from", "reaches")) | {"color": {"field": "_paint", "scale": None}}
    layers: list[Spec] = [
        {
            "transform": [{"filter": "isValid(datum._next)"}],
            "mark": {"type": "rule", "color": FAINT},
            "encoding": place | {"x": position, "y2": {"field": "_next"}},
        },
        {"mark": {"type": "bar", "height": 14}, "encoding": step | tips},
        {
            "transform": [{"filter": f"datum._paint == '{INK}'"}],
            "mark": {"type": "point", "shape": "diamond", "filled": True, "size": 110, "color": INK, "opacity": 1},
            "encoding": place | {"x": position} | tips,
        },
        _figures(place),
    ]
    return layered(table, [*guide("x", rule), *layers], max(22, text_height + 6) * len(table), _WIDTH)


def _lines(frame: pd.DataFrame, label: str, color: str | None) -> tuple[pd.DataFrame, Spec, int]:
    """The channels that give each row its line, and the height of them all."""
    frame, side, text_height = labels_down(frame, label)
    place, step = {"y": side}, max(22, text_height + 6)
    if color and frame["_down"].duplicated().any():
        side["scale"] |= {"paddingInner": 0.25, "paddingOuter": 0.1}
        place["yOffset"] = {"field": color, "type": "nominal", "sort": None}
        step = max(step, 16 * frame[color].nunique() + 4)
    return frame, place, step * max(frame["_down"].nunique(), 1)


def _paint(frame: pd.DataFrame, color: str | None, highlight: str | None) -> Spec:
    if highlight and not color:
        return {"color": {"condition": {"test": f"datum['{highlight}']", "value": RED}, "value": BLUE}}
    return colour(frame, color)


def _tips(frame: pd.DataFrame, value: str, percent: bool) -> list[Spec]:
    return tooltip(frame, (value, *INTERVAL) if percent else ())


def _with_figures(frame: pd.DataFrame, layers: list[Spec], place: Spec, value: str, percent: bool, height: int) -> Spec:
    shown = [value, *INTERVAL] if has_interval(frame) else [value]
    spell = speller(pd.concat([frame[name] for name in shown]).astype(float), percent)
    texts = [
        spell(middle) + (f"  ({spell(ends[0])} to {spell(ends[1])})" if ends and not pd.isna(ends).any() else "")
        for middle, *ends in frame[shown].itertuples(index=False)
    ]
    overprinted = "yOffset" not in place and frame["_down"].duplicated().any()
    return layered(frame.assign(_text=texts), layers if overprinted else [*layers, _figures(place)], height, _WIDTH)


def _figures(place: Spec) -> Spec:
    return {
        "description": FIGURES,
        "mark": {"type": "text", "align": "left", "dx": 12, "color": MUTED},
        "encoding": place | {"x": {"value": "width"}, "text": {"field": "_text"}},
    }


def _swarm(frame: pd.DataFrame, value: str) -> pd.Series:
    """Offsets from −1 to 1, so that a strip is as thick as its points are dense."""
    if frame.empty:
        return frame[value]
    span = float(frame[value].max() - frame[value].min()) or 1.0
    turn = frame.groupby(["_down", (frame[value] / span * 100).round()], dropna=False).cumcount()
    offset = (turn + 1) // 2 * (-1) ** (turn % 2)
    return (offset / offset.abs().groupby(frame["_down"]).transform("max").clip(lower=4)).round(2)
