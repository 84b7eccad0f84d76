"""A chart, and the encoding of a table's columns as its channels."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pandas as pd

from secondline.charts.labels import fitted, harmless, wrapped
from secondline.charts.style import CONFIG, GUIDE, HEIGHT, LETTER_WIDTH, WIDTH, series_colours

Spec = dict[str, Any]
INTERVAL = ("low", "high")
SPLIT_LINES = {"labelExpr": "split(datum.value, '\\n')"}


@dataclass(frozen=True)
class Chart:
    """One Vega-Lite spec serves the interactive page and every still image."""

    title: str
    spec: Spec
    table: str = ""
    """The table of the same Result that the chart draws."""
    note: str = ""
    """A sentence under the chart: what its marks mean, or what it leaves out."""


def inline(frame: pd.DataFrame) -> Spec:
    text = frame.to_json(orient="records", date_format="iso", double_precision=15)
    return {"values": json.loads(text, parse_float=_rounded, object_hook=_harmless)}


def _harmless(line: dict[str, Any]) -> dict[str, Any]:
    return {field: harmless(value) if isinstance(value, str) else value for field, value in line.items()}


def _rounded(text: str) -> float:
    """Digits that no chart can show would be most of the report's size."""
    value = float(text)
    return float(f"{value:.7g}") if abs(value) < 1e6 else value


def channel(frame: pd.DataFrame, field: str, title: str | None = None) -> Spec:
    """Encode a column by its type. Text keeps the table's order."""
    encoding = {"field": field, "title": field.replace("_", " ").capitalize() if title is None else title or None}
    if pd.api.types.is_datetime64_any_dtype(frame[field]):
        return encoding | {"type": "temporal", "scale": {"type": "utc"}}
    if is_numeric(frame[field]):
        return encoding | {"type": "quantitative"}
    return encoding | {"type": "nominal", "sort": None}


def is_numeric(values: pd.Series) -> bool:
    return pd.api.types.is_numeric_dtype(values) and not pd.api.types.is_bool_dtype(values)


def measure(field: str, title: str, *, percent: bool = False, zero: bool = False, log: bool = False) -> Spec:
    """A numeric position."""
    scale = {"type": "log"} if log else {"zero": zero}
    axis = {"format": "~%"} if percent else {"format": ",~g", "tickCount": 5} if log else {}
    return {"field": field, "type": "quantitative", "title": axis_title(title), "scale": scale, "axis": axis}


def axis_title(title: str, width: int = 90) -> list[str] | None:
    return wrapped(title, width, 2) if title else None


def labels_across(frame: pd.DataFrame, field: str, title: str, width: float) -> tuple[pd.DataFrame, Spec]:
    """Labels along the bottom, in the table's order: level where they fit, and otherwise slanted."""
    shown = fitted(frame[field], 22)
    return frame.assign(_across=shown), {
        "field": "_across",
        "type": "nominal",
        "sort": list(shown.unique()) if len(shown) else None,
        "title": axis_title(title),
        "axis": slant(shown, width),
    }


def slant(labels: Collection[str], width: float) -> Spec:
    distinct = set(labels)
    room = width / max(len(distinct), 1)
    words = [label.split(" ") for label in distinct]
    level = {"labelAngle": 0, "labelExpr": "datum.value"}
    if max(map(len, distinct), default=0) * LETTER_WIDTH <= room + 2:
        return level
    if all(len(each) <= 3 and max(map(len, each)) * LETTER_WIDTH <= room + 2 for each in words):
        return level | {"labelExpr": "split(datum.value, ' ')"}
    return level | {"labelAngle": -40 if room >= 24 else -55 if room >= 14 else -90, "labelOverlap": room < 10}


def labels_down(frame: pd.DataFrame, field: str, title: str = "", lines: int = 3) -> tuple[pd.DataFrame, Spec, int]:
    """Labels down the side, in the table's order, and the height that the tallest needs."""
    shown = fitted(frame[field], 40, lines)
    tallest = 1 + max((label.count("\n") for label in shown), default=0)
    centred = {"labelOffset": {"expr": "-6 * (length(split(datum.value, '\\n')) - 1)"}, "labelLineHeight": 12}
    axis = {"domain": False} | (SPLIT_LINES | centred if tallest > 1 else {})
    order = list(shown.unique())
    encoding = {"field": "_down", "type": "nominal", "title": axis_title(title, 40), "axis": axis}
    return frame.assign(_down=shown), encoding | {"scale": {"domain": order}}, 12 * tallest


def colour(frame: pd.DataFrame, field: str | None) -> Spec:
    """The colour channel for a column of series, or of numbers."""
    if not field:
        return {}
    if frame[field].dtype.kind == "f" and frame[field].nunique() > 6:
        return {"color": channel(frame, field) | {"scale": {"scheme": "viridis"}}}
    names = [line[field] for line in inline(frame[[field]].drop_duplicates())["values"]]
    longest = max((len(str(name)) for name in names), default=1)
    legend = {"columns": max(2, int(WIDTH / (min(longest, 42) * LETTER_WIDTH + 30))), "titleOrient": "left"}
    scale = series_colours(names, of_models=field in ("model", "benchmark", "challenger"))
    # Names speak for themselves, but a legend of numbers must say what they are.
    title = None if pd.api.types.is_numeric_dtype(frame[field]) else ""
    return {"color": channel(frame, field, title) | {"type": "nominal", "scale": scale, "legend": legend}}


def tooltip(frame: pd.DataFrame, percent: Collection[str] = ()) -> list[Spec]:
    """Every column but those that only lay the chart out."""
    entries = []
    for field in (name for name in frame.columns if not name.startswith("_")):
        entry = {key: value for key, value in channel(frame, field).items() if key in ("field", "title", "type")}
        if entry["type"] == "quantitative":
            large = frame[field].dtype.kind != "f" or frame[field].abs().median() >= 1000
            entry["format"] = ".3~p" if field in percent else ",.0f" if large else ",.4~g"
        entries.append(entry)
    return entries


def guide(axis: str, at: float | None) -> list[Spec]:
    """A dashed reference line."""
    if at is None or pd.isna(at):
        return []
    position = {axis: {"datum": float(at), "type": "quantitative"}}
    return [{"data": {"values": [{}]}, "mark": {"type": "rule"} | GUIDE, "encoding": position}]


def has_interval(frame: pd.DataFrame) -> bool:
    return set(INTERVAL) <= set(frame.columns) and bool(frame["low"].notna().any())


def between(axis: str, position: Spec, ends: tuple[str, str] = INTERVAL) -> Spec:
    """The channels of a mark that runs from one column to another, on the scale of `position`."""
    return {axis: position | {"field": ends[0]}, f"{axis}2": {"field": ends[1]}}


def layered(frame: pd.DataFrame, layers: list[Spec], height: float = HEIGHT, width: float = WIDTH) -> Spec:
    return {"data": inline(frame), "width": width, "height": height, "layer": layers, "config": CONFIG}
