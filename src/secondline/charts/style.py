"""The one visual style. Series colours follow Okabe and Ito, so that colour-blind readers can tell them apart."""

from collections.abc import Iterable
from itertools import cycle
from typing import Any

WIDTH, HEIGHT = 560, 250
PAGE_WIDTH = 780
"""The room for a whole chart, with its labels."""
FONT = "Arial, 'Liberation Sans', Helvetica, sans-serif"
LETTER_WIDTH = 6.1
"""Pixels that a letter of a label takes, on average."""

INK, MUTED, FAINT, GRID = "#1b2430", "#566170", "#aab3bf", "#e9ecf0"
BLUE, ORANGE, RED, GREY = "#0072b2", "#e69f00", "#d55e00", "#8a94a2"
SERIES = (BLUE, ORANGE, "#009e73", "#cc79a7", "#56b4e9", RED, "#332288", "#999933", "#882255", "#222222")
SEQUENTIAL = ("#f4f8fc", "#b9d7ec", "#5aa3d0", "#1268a8", "#08386b")
DIVERGING = ("#0b5394", "#7db6dc", "#f7f7f5", "#f2ac6b", "#b04400")
GUIDE = {"color": MUTED, "strokeDash": [4, 3], "strokeWidth": 1}

_SETTLED_COLOURS = {"test": BLUE, "model": BLUE, "the model": BLUE, "train": GREY, "training": GREY, "reference": GREY}
_SHORT_NUMBER = (
    "abs(datum.value) >= 1000 && datum.value % 50 == 0 ? replace(format(datum.value, '~s'), 'G', 'B')"
    " : abs(datum.value) < 1e4 ? replace(datum.label, ',', '') : datum.label"
)
_WORDS = {"labelColor": MUTED, "labelFontSize": 11, "titleColor": INK, "titleFontSize": 11.5, "titleFontWeight": 400}

CONFIG: dict[str, Any] = {
    "font": FONT,
    "background": "white",
    # The page describes each chart as a whole. Descriptions of single marks would put titles into expressions.
    "aria": False,
    "padding": 6,
    "view": {"stroke": None},
    "mark": {"color": BLUE},
    "line": {"strokeWidth": 2, "strokeJoin": "round"},
    "text": {"color": INK, "fontSize": 11},
    "title": {"color": INK, "fontSize": 12, "fontWeight": 700, "anchor": "start", "frame": "group", "offset": 6},
    "axis": _WORDS | {"gridColor": GRID, "domainColor": FAINT, "tickColor": FAINT, "tickSize": 4, "titlePadding": 8},
    "axisQuantitative": {"labelExpr": _SHORT_NUMBER, "labelSeparation": 6},
    "axisXQuantitative": {"labelFlush": False, "tickCount": 6, "grid": True},
    # Flush labels stay inside the plot, which keeps the titles of panels level.
    "axisYQuantitative": {
        "domain": False,
        "ticks": False,
        "labelPadding": 5,
        "labelFlush": True,
        "tickCount": 5,
        "grid": True,
    },
    "axisDiscrete": {"ticks": False, "labelPadding": 6, "labelColor": INK, "labelLimit": 320},
    "legend": _WORDS | {"orient": "top", "labelColor": INK, "labelLimit": 260, "offset": 10, "symbolOpacity": 1},
    "range": {"category": list(SERIES), "heatmap": list(SEQUENTIAL), "ramp": list(SEQUENTIAL)},
}


def series_colours(names: Iterable[Any], of_models: bool = False) -> dict[str, list[Any]]:
    """A colour scale in which the model and each sample look the same in every chart.

    Among models, the colour of the one that is validated goes to no other.
    """
    domain = list(dict.fromkeys(names))
    colours: dict[Any, str] = {}
    for name in domain:
        settled = _SETTLED_COLOURS.get(str(name).lower())
        if settled and settled not in colours.values():
            colours[name] = settled
    free = cycle(colour for colour in SERIES[of_models:] if colour not in colours.values())
    return {"domain": domain, "range": [colours.get(name) or next(free) for name in domain]}
