"""A quantity along each feature, such as partial dependence over its ICE lines, above the data's density."""

from dataclasses import dataclass

import pandas as pd

from secondline.charts.chart import (
    INTERVAL,
    Spec,
    between,
    colour,
    guide,
    has_interval,
    inline,
    labels_across,
    layered,
    measure,
    tooltip,
)
from secondline.charts.multiples import MOST_PANELS, grid, panel_size, parts_of
from secondline.charts.style import BLUE, FAINT, GREY

_DENSITY_HEIGHT = 0.14


def effects(
    frame: pd.DataFrame,
    *,
    by: str,
    y: str,
    y_title: str,
    x: str | None = None,
    label: str | None = None,
    color: str | None = None,
    density: str | None = None,
    ice: pd.DataFrame | None = None,
    line: str = "row",
    rule: float | None = None,
    percent: bool = False,
    points: bool = False,
    steps: bool = False,
    shared_y: bool = True,
    columns: int = 3,
    most: int = MOST_PANELS,
) -> Spec:
    """A panel for each of the first `most` labels of `by`, whether the feature is numeric, categorical or both.

    Lines of the table with a number in `x` form a curve. The others (levels, missing values, special codes)
    are points over their `label`. `density` names each line's share of the rows. `ice` has the same `by`,
    `x`, `label` and `y`, and a column `line` that tells its curves apart.
    """
    parts = parts_of(frame, by, most)
    columns = max(1, min(columns, len(parts)))
    up = measure(y, y_title, percent=percent)
    up["axis"] |= {"tickCount": 4}
    if density:
        up["scale"] |= {"range": [panel_size(columns)[1] * (1 - _DENSITY_HEIGHT) - 3, 0]}
    tips = tooltip(frame.drop(columns=by), [*([y, *INTERVAL] if percent else []), *([density] if density else [])])
    painter = _Painter(x, label, up, colour(frame, color), tips, density, line, points, steps, *panel_size(columns))
    singles = {} if ice is None else parts_of(ice, by, len(ice))
    drawn = {name: painter.panel(part, singles.get(name), rule) for name, part in parts.items()}
    return grid(drawn, columns, shared_y)


@dataclass(frozen=True)
class _Painter:
    x: str | None
    label: str | None
    up: Spec
    series: Spec
    tips: list[Spec]
    density: str | None
    line: str
    points: bool
    steps: bool
    width: int
    height: int

    def panel(self, part: pd.DataFrame, ice: pd.DataFrame | None, rule: float | None) -> Spec:
        if self.density:
            rise = part[self.density].fillna(0) / (part[self.density].max() or 1)
            # Series that share a place share its bar.
            rise = rise.mask(part.duplicated([name for name in (self.x, self.label) if name]).to_numpy(), 0)
            part = part.assign(_top=(self.height * (1 - _DENSITY_HEIGHT * rise)).round(1))
        curve, levels = self._split(part)
        ice_curve, ice_levels = (None, None) if ice is None else self._split(ice)
        count = levels[self.label].nunique() if self.label else 0
        # The levels of a numeric feature stand to the right of its curve.
        edge = self.width - min(max(40, 26 * count) * bool(count), self.width // 2) if len(curve) else 0
        halves = [self._curve(curve, ice_curve, edge - 10 * bool(count))] if len(curve) else []
        halves += [self._levels(levels, ice_levels, edge)] if count else []
        spec = layered(part.iloc[:0], [*halves, *guide("y", rule)], self.height, self.width)
        return spec | {"resolve": {"scale": {"x": "independent", "xOffset": "independent"}}}

    def _split(self, part: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
        numeric = part[self.x].notna() if self.x else pd.Series(False, index=part.index)
        return part[numeric], part[~numeric]

    def _curve(self, part: pd.DataFrame, ice: pd.DataFrame | None, right: int) -> Spec:
        across = measure(str(self.x), "")
        across["scale"] |= {"range": [3, right - 3], "nice": False}
        across["axis"] |= {
            "orient": "bottom",
            "grid": False,
            "labelFlush": right < self.width,
            "tickCount": max(3, right // 55),
        }
        if part[self.x].dtype.kind == "M":
            across |= {"type": "temporal", "scale": {"type": "utc", "range": [3, right - 3]}}
        shape = {"interpolate": "step"} if self.steps else {}
        shared = {"x": across} | self.series
        layers = self._density(across, max(2, min(8, right // part[self.x].nunique() - 2)))
        if ice is not None and len(ice):
            thin = {"type": "line", "color": GREY, "strokeWidth": 0.7, "opacity": 0.5} | shape
            encoding = {"x": across, "y": self.up, "detail": {"field": self.line}}
            layers.append(
                {"data": inline(ice[[self.x, self.up["field"], self.line]]), "mark": thin, "encoding": encoding}
            )
        if has_interval(part):
            layers.append(
                {"mark": {"type": "area", "opacity": 0.18} | shape, "encoding": shared | between("y", self.up)}
            )
        layers.append({"mark": {"type": "line", "strokeWidth": 2.2} | shape, "encoding": shared | {"y": self.up}})
        seen = self.points or part[self.x].nunique() <= 3
        dots = {"type": "circle", "size": 26 if seen else 80, "opacity": int(seen)}
        layers.append({"mark": dots, "encoding": (shared if seen else {"x": across}) | self._value()})
        return {"data": inline(part), "layer": layers}

    def _levels(self, part: pd.DataFrame, ice: pd.DataFrame | None, left: int) -> Spec:
        label = str(self.label)
        part, across = labels_across(
            part, label, "", (self.width - left) * (1.7 if left and part[label].nunique() == 1 else 1)
        )
        across |= {"scale": {"type": "band", "range": [left, self.width], "paddingInner": 0.4, "paddingOuter": 0.2}}
        across["axis"] |= {"orient": "bottom", "domain": not left}
        layers = self._density(across, max(2, min(12, (self.width - left) // part[label].nunique() - 2)))
        if ice is not None and len(ice):
            shown = dict(zip(part[label], part["_across"], strict=True))
            ticks = ice.assign(_across=ice[label].map(shown))[["_across", self.up["field"]]].dropna()
            thin = {"type": "tick", "color": GREY, "thickness": 0.8, "size": 12, "opacity": 0.4}
            layers.append({"data": inline(ticks), "mark": thin, "encoding": {"x": across, "y": self.up}})
        shared = {"x": across} | self.series
        if self.series and part["_across"].duplicated().any():
            shared["xOffset"] = {"field": self.series["color"]["field"], "type": "nominal", "sort": None}
        if has_interval(part):
            whisker = {"type": "rule", "color": BLUE, "strokeWidth": 1.5}
            layers.append({"mark": whisker, "encoding": shared | between("y", self.up)})
        layers.append({"mark": {"type": "circle", "size": 48, "opacity": 1}, "encoding": shared | self._value()})
        return {"data": inline(part), "layer": layers}

    def _value(self) -> Spec:
        return {"y": self.up, "tooltip": self.tips}

    def _density(self, across: Spec, thickness: int) -> list[Spec]:
        if not self.density:
            return []
        mark = {"type": "rule", "color": FAINT, "opacity": 0.55, "strokeWidth": thickness}
        return [{"mark": mark | {"y": {"expr": "datum._top"}, "y2": self.height}, "encoding": {"x": across}}]
