"""Draw the result of any explanation function."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from secondline.charts import Chart, explanations, still
from secondline.charts.explanations.slices import pair_curves
from secondline.core.errors import BadInput
from secondline.core.schema import MISSING
from secondline.core.words import number

_METHODS = (
    *("partial_dependence", "pair", "accumulated_effects", "accumulated_pair", "total_derivative", "interactions"),
    *("permutation", "impurity", "shapley_effects", "linear_weights", "correlations", "contributions"),
    *("lime", "linear_region", "constant_box", "rules", "surrogate", "leaf_effects"),
)


@dataclass(frozen=True, repr=False)
class Figure(Chart):
    """Shows itself in a notebook. `spec` is Vega-Lite."""

    def save(self, path: str | Path) -> None:
        """As PNG or SVG, by the name's ending."""
        path = Path(path)
        if path.suffix.lower() not in (".png", ".svg"):
            raise BadInput(f"A chart is saved as .png or .svg, not as '{path.name}'.")
        path.write_bytes(still.png(self._titled) if path.suffix.lower() == ".png" else self._repr_svg_().encode())

    def _repr_svg_(self) -> str:
        return still.svg(self._titled)

    def __repr__(self) -> str:
        return f"<Figure: {self.title}>"

    @property
    def _titled(self) -> dict[str, Any]:
        return self.spec | {"title": {"text": self.title, "subtitle": self.note, "anchor": "start"}}


def chart(result: Any, X: pd.DataFrame | None = None, *, color: str = "prediction", curves: bool = False) -> Figure:
    """The chart of a result, or of some of its lines. Of several classes, the first is drawn.

    `X` adds the features' values to the chart of `baseline_shap` or `tree_shap`. `color` may be `"error"` for a map.
    `curves` draws a joint partial dependence as one curve for each of a few values, in place of a heat map.
    """
    table = result if isinstance(result, pd.DataFrame) else getattr(result, "nodes", getattr(result, "table", None))
    facts = table.attrs if isinstance(table, pd.DataFrame) else {}
    drawers: dict[str, Callable[[pd.DataFrame], Chart]] = {name: getattr(explanations, name) for name in _METHODS}
    drawers["ice"] = partial(explanations.ice, kind=facts.get("kind", ""))
    drawers["prediction_map"] = partial(explanations.prediction_map, color=color, method=facts.get("projection", ""))
    drawers["pair"] = pair_curves if curves else explanations.pair
    drawers["shap"] = explanations.contributions
    if table is None or (method := facts.get("method")) not in drawers or not len(table):
        raise BadInput("This is not the result of one of secondline's explanation functions, or it has no lines.")
    if method == "prediction_map" and color not in table:
        raise BadInput(f"The map has no '{color}' to colour by. An error needs the outcomes.")
    drawn = explanations.by_output(_long(table, X) if method == "shap" else table, "", drawers[method])[0]
    return Figure(drawn.title, drawn.spec, note=drawn.note)


def _long(wide: pd.DataFrame, X: pd.DataFrame | None) -> pd.DataFrame:
    rows, parts = np.arange(len(wide))[:: -(-len(wide) // explanations.MOST_DOTS)], []
    if X is not None and not X.index.equals(wide.index):
        if not (X.index.is_unique and wide.index.isin(X.index).all()):
            raise BadInput("X must hold the rows that were explained, under the same index.")
        X = X.loc[wide.index]
    for name in wide.columns:
        part = pd.DataFrame({"row": rows, "feature": str(name), "contribution": wide[name].to_numpy()[rows]})
        if X is not None and name in X:
            values = X[name].iloc[rows].reset_index(drop=True)
            numeric = pd.api.types.is_numeric_dtype(values)
            part["label"] = [MISSING if pd.isna(each) else number(each) if numeric else str(each) for each in values]
            part["rank"] = values.astype(float).rank(pct=True) if numeric else np.nan
        parts.append(part)
    return pd.concat(parts, ignore_index=True).assign(baseline=wide.attrs["baseline"] or 0.0, scale=wide.attrs["scale"])
