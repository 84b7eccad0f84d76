"""A drawn tree. It grows to the right, which leaves room for long conditions."""

import re
from typing import Any

import pandas as pd

from secondline.charts.chart import Spec, axis_title, inline, layered, tooltip
from secondline.charts.heat import shades
from secondline.charts.labels import shortened, speller, wrapped
from secondline.charts.style import DIVERGING, FAINT, INK, PAGE_WIDTH

_GAP, _LINE = 22, 13
_PALE = ("#f7fafd", "#74b3da")


def tree(
    frame: pd.DataFrame,
    *,
    node: str,
    parent: str,
    label: str,
    value: str,
    title: str,
    detail: str | None = None,
    diverging: bool = True,
    percent: bool = False,
    highlight: str | None = None,
) -> Spec:
    """A box for each line of the table, shaded by `value`. A root's `parent` is anything that is no node.

    `label` is the condition that leads to the node, `detail` a few more words for its box (such as its rows),
    and `highlight` a true/false column of nodes to outline.
    """
    frame = frame.reset_index(drop=True)
    position = {name: row for row, name in enumerate(frame[node])}
    above = [position.get(name) for name in frame[parent]]
    depth, level = _layout(above)
    step = min(200.0, (PAGE_WIDTH + _GAP) / (max(depth, default=0) + 1))
    letters = int((step - _GAP - 10) / 5.9)
    spell = speller(frame[value], percent)
    conditions = [wrapped(_bare(str(text)), letters, 2) for text in frame[label]]
    figures = frame[value].map(spell) + ("  ·  " + frame[detail].map(str) if detail else "")
    facts = [
        [text] if len(text) <= letters else [shortened(x, letters) for x in text.split("  ·  ", 1)] for text in figures
    ]
    box = _LINE * max((len(a) + len(b) for a, b in zip(conditions, facts, strict=True)), default=1) + 10
    # Only the pale part of the colours, on which small letters stay legible.
    scale = shades(frame[value], diverging)[0] | {"range": list(DIVERGING[1:-1] if diverging else _PALE)}
    left, middle = pd.Series(depth) * step, pd.Series(level) * (box + 8) + box / 2
    first = middle - _LINE / 2 * pd.Series([len(a) + len(b) - 1 for a, b in zip(conditions, facts, strict=True)])
    boxes = frame.assign(_left=left, _right=left + step - _GAP, _top=middle - box / 2, _bottom=middle + box / 2)
    boxes = boxes.assign(_words=left + 7, _condition=conditions, _facts=facts, _first=first)
    boxes = boxes.assign(_second=first + _LINE * pd.Series(map(len, conditions)))
    boxes["_marked"] = frame[highlight].astype(bool) if highlight else False
    links = [
        {"link": row, "turn": turn, "x": x, "y": y}
        for row, up in enumerate(above)
        if up is not None
        for turn, (x, y) in enumerate(_elbow(left[row], middle[up], middle[row]))
    ]
    legend = {"gradientLength": 140, "gradientThickness": 8} | ({"format": "~%"} if percent else {})
    shading = {"field": value, "type": "quantitative", "scale": scale, "title": axis_title(title), "legend": legend}
    tips = {"tooltip": tooltip(frame.drop(columns=[node, parent]), (value, "low", "high") if percent else ())}
    corners = _at("_left", "_top") | {"x2": {"field": "_right"}, "y2": {"field": "_bottom"}}
    outline = {"stroke": _either("_marked", INK, FAINT), "strokeWidth": _either("_marked", 2.2, 0.8)}
    words = {"type": "text", "align": "left", "baseline": "middle", "lineHeight": _LINE, "fontSize": 10.5}
    layers = [
        {
            "data": inline(pd.DataFrame(links)),
            "mark": {"type": "line", "color": FAINT, "strokeWidth": 1.2},
            "encoding": _at("x", "y") | {"detail": {"field": "link"}, "order": {"field": "turn"}},
        },
        {"mark": {"type": "rect", "cornerRadius": 4}, "encoding": corners | outline | {"fill": shading} | tips},
        {
            "mark": words | {"fontWeight": 700},
            "encoding": _at("_words", "_first") | tips | {"text": {"field": "_condition"}},
        },
        {"mark": words, "encoding": _at("_words", "_second") | tips | {"text": {"field": "_facts"}}},
    ]
    return layered(boxes, layers, float(max(boxes["_bottom"], default=20)), float(max(boxes["_right"], default=20)))


def _bare(condition: str) -> str:
    """A lone condition needs no brackets around its alternatives."""
    return re.sub(r"^\(([^()]* or [^()]*)\)$", r"\1", condition)


def _layout(above: list[int | None]) -> tuple[list[int], list[float]]:
    """Each node's depth, and its level: leaves take one each, and a parent sits amid its children."""
    depth, level = [0] * len(above), [0.0] * len(above)
    leaves = iter(range(len(above)))

    def place(row: int, deep: int) -> float:
        below = [place(child, deep + 1) for child, up in enumerate(above) if up == row]
        depth[row], level[row] = deep, (below[0] + below[-1]) / 2 if below else next(leaves)
        return level[row]

    for root in (row for row, up in enumerate(above) if up is None):
        place(root, 0)
    return depth, level


def _elbow(left: float, start: float, end: float) -> list[tuple[float, float]]:
    return [(left - _GAP, start), (left - _GAP / 2, start), (left - _GAP / 2, end), (left, end)]


def _at(x: str, y: str) -> Spec:
    pixels = {"type": "quantitative", "scale": None, "axis": None}
    return {"x": pixels | {"field": x}, "y": pixels | {"field": y}}


def _either(field: str, yes: Any, no: Any) -> Spec:
    return {"condition": {"test": f"datum.{field}", "value": yes}, "value": no}
