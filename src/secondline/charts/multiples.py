"""Small multiples: the same chart for each label of a column."""

from collections.abc import Callable, Iterator

import pandas as pd

from secondline.charts.chart import Spec, axis_title, colour, slant
from secondline.charts.heat import CELL_FIGURES
from secondline.charts.labels import wrapped
from secondline.charts.ranked import FIGURES
from secondline.charts.style import CONFIG, LETTER_WIDTH, PAGE_WIDTH

MOST_PANELS = 12


def panels(
    frame: pd.DataFrame,
    *,
    by: str,
    draw: Callable[[pd.DataFrame], Spec],
    columns: int = 3,
    most: int = MOST_PANELS,
    shared_y: bool = False,
) -> Spec:
    """`draw` of each part of the table, titled by its label, with axes of its own and one legend.

    Only the first `most` labels are drawn, so put those that matter first.
    """
    parts = parts_of(frame, by, most)
    columns = max(1, min(columns, len(parts)))
    drawn = {name: _as_panel(draw(part), frame, columns) for name, part in parts.items()}
    return grid(drawn, columns, shared_y)


def parts_of(frame: pd.DataFrame, by: str, most: int) -> dict[str, pd.DataFrame]:
    return {str(name): part for name, part in list(frame.groupby(by, sort=False, observed=True, dropna=False))[:most]}


def panel_size(columns: int) -> tuple[int, int]:
    return min(PAGE_WIDTH // columns - 62, 480), {1: 220, 2: 180}.get(columns, 145)


def grid(drawn: dict[str, Spec], columns: int, shared_y: bool) -> Spec:
    cells = []
    for position, (name, spec) in enumerate(drawn.items()):
        for layer in _layers(spec):
            up = layer["encoding"].get("y", {})
            if up.get("type") == "quantitative" and up.get("title"):
                title = axis_title(" ".join(up["title"]), int(spec["height"] / LETTER_WIDTH) + 4)
                layer["encoding"]["y"] = up | {"title": None if position % columns else title}
        heading = wrapped(name, int(max(spec["width"], 190) / 6.6), 2)
        cells.append({key: value for key, value in spec.items() if key != "config"} | {"title": {"text": heading}})
    shaded = any(
        layer["mark"]["type"] == "rect" and "x2" not in layer["encoding"] for layer in _layers({"layer": cells})
    )
    scales = {"x": "independent", "y": "shared" if shared_y else "independent"}
    scales |= {"color": "independent" if shaded else "shared", "xOffset": "independent", "yOffset": "independent"}
    return {"concat": cells, "columns": columns, "spacing": 22, "resolve": {"scale": scales}, "config": CONFIG}


def _as_panel(spec: Spec, whole: pd.DataFrame, columns: int) -> Spec:
    width, height = panel_size(columns)
    values = spec["data"]["values"]
    if values and "_down" in values[0]:
        side = LETTER_WIDTH * max(len(line) for each in values for line in each["_down"].split("\n"))
        heat = "_across" in values[0]
        width = max(110, int(width + 40 - side - 70 * heat))
        height = min(spec["height"], max(width, 200)) if heat else spec["height"]
    width = min(width, spec["width"])
    dropped = (FIGURES, CELL_FIGURES) if width < spec["width"] else ()
    layers = [layer for layer in spec["layer"] if layer.get("description", "") not in dropped]
    for layer in _layers({"layer": layers}):
        encoding = layer["encoding"]
        across = encoding.get("x", {})
        if across.get("field") == "_across":
            across["axis"] = across["axis"] | slant([each["_across"] for each in values], width)
        if isinstance(across.get("title"), list):
            encoding["x"] = across | {"title": axis_title(" ".join(across["title"]), int(width / LETTER_WIDTH) + 6)}
        for axis, pixels in (("x", width // 60), ("y", height // 40)):
            if encoding.get(axis, {}).get("type") == "quantitative" and "axis" in encoding[axis]:
                encoding[axis]["axis"]["tickCount"] = max(3, pixels)
        series = encoding.get("color", {})
        if series.get("type") == "nominal" and series["field"] in whole:
            encoding |= colour(whole, series["field"])
    return spec | {"width": width, "height": height, "layer": layers}


def _layers(spec: Spec) -> Iterator[Spec]:
    for layer in spec["layer"]:
        yield from _layers(layer) if "layer" in layer else [layer]
