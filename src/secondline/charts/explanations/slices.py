"""A joint partial dependence as curves, on which an interaction is easier to see than on a heat map."""

import numpy as np
import pandas as pd

from secondline import charts
from secondline.charts.chart import Chart
from secondline.charts.explanations.common import scale_of

MOST_CURVES = 5


def pair_curves(table: pd.DataFrame) -> Chart:
    """The table's first pair: along one feature, with a curve for each of a few values of the other."""
    first = table.iloc[0]
    pair = table[(table["feature_a"] == first["feature_a"]) & (table["feature_b"] == first["feature_b"])]
    along, fixed = sorted("ab", key=lambda side: -pair[f"value_{side}"].nunique())
    labels = pair[f"label_{fixed}"].unique()
    pair = pair[pair[f"label_{fixed}"].isin(labels[np.linspace(0, len(labels) - 1, MOST_CURVES).round().astype(int)])]
    moving, other = first[f"feature_{along}"], first[f"feature_{fixed}"]
    cells = {"feature": moving, "value": pair[f"value_{along}"], "label": pair[f"label_{along}"]}
    lines = pd.DataFrame(cells | {"where": f"{other} is " + pair[f"label_{fixed}"], "effect": pair["effect"]})
    spec = charts.effects(
        lines, by="feature", x="value", label="label", y="effect", y_title=scale_of(table), color="where"
    )
    return Chart(f"The effect of {moving} by {other}", spec, note="Curves that are not parallel show an interaction.")
