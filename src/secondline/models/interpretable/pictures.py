"""Effects as tidy tables, and those tables as curves and heat maps."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from secondline import charts
from secondline.core.arrays import Floats
from secondline.core.schema import Column, Schema
from secondline.models.interpretable.effects import Effect, Located
from secondline.stats.binning import Bins, quantiles

CURVE_POINTS, MOST_LEVELS, MOST_BARS = 40, 12, 15


def curve(effect: Effect, schema: Schema, X: Floats, shares: Floats, points: int | None) -> pd.DataFrame:
    (feature,) = effect.term
    column, values = schema[feature], X[:, feature]
    missing, present = np.isnan(values), ~np.isnan(values) & (shares > 0)
    if column.categorical:
        at = Bins.fit(column, values, MOST_LEVELS if points else len(column.levels), shares).cuts
        mass = np.bincount(values[present].astype(np.intp), shares[present], len(column.levels))[at.astype(np.intp)]
    else:
        at = _numbers(effect, values[present], shares[present], points)
        mass = np.bincount(np.searchsorted((at[1:] + at[:-1]) / 2, values[present]), shares[present], len(at))
    if missing.any():
        at, mass = np.append(at, np.nan), np.append(mass, shares[missing].sum())
    lone = Effect((0,), effect.axes, effect.table)
    return pd.DataFrame(
        {
            "feature": column.name,
            "x": np.nan if column.categorical else at,
            "label": [column.spell(value) for value in at],
            "effect": lone.at(Located(at[:, None])),
            "share": mass,
        }
    )


def _numbers(effect: Effect, values: Floats, shares: Floats, points: int | None) -> Floats:
    distinct = np.unique(values)
    if len(distinct) <= (points or 0) or not len(distinct):
        return distinct
    if points:
        return np.unique(quantiles(values, np.linspace(0.005, 0.995, points), shares))
    nodes = effect.axes[0].node_values()[:-1]
    return np.unique(np.append(nodes, distinct[[0, -1]]).clip(distinct[0], distinct[-1]))


def surface(effect: Effect, schema: Schema, X: Floats, shares: Floats, count: int) -> pd.DataFrame:
    (across, x_labels), (down, y_labels) = (_occupied(schema[j], X[:, j], shares, count) for j in effect.term)
    cells, size = across * len(y_labels) + down, len(x_labels) * len(y_labels)
    mass, totals = np.bincount(cells, shares, size), np.bincount(cells, shares * effect.at(Located(X)), size)
    return pd.DataFrame(
        {
            "first": schema[effect.term[0]].name,
            "second": schema[effect.term[1]].name,
            "first_bin": np.repeat(x_labels, len(y_labels)),
            "second_bin": np.tile(y_labels, len(x_labels)),
            "effect": np.divide(totals, mass, out=np.full(size, np.nan), where=mass > 0),
            "share": mass,
        }
    )


def _occupied(column: Column, values: Floats, shares: Floats, count: int) -> tuple[Floats, list[str]]:
    bins = Bins.fit(column, values, count, shares)
    used, positions = np.unique(bins.assign(values), return_inverse=True)
    return positions, np.array(bins.labels, dtype=object)[used].tolist()


def draw(tables: Mapping[str, pd.DataFrame], scale: str, whose: str = "") -> list[charts.Chart]:
    """Charts of the tables that `FunctionalAnova.tables` gives. `whose` names the model in the titles."""
    drawn, of, unit = [], f": {whose}" if whose else "", f"Effect on the {scale}"
    for label in ("effect", "feature"):
        if len(table := tables.get(name := f"{label}_importance", ())):
            title = f"Share of the {label}s' summed variance"
            spec = charts.bars(
                pd.DataFrame(table).head(MOST_BARS), label=label, value="share", title=title, percent=True
            )
            drawn.append(charts.Chart(f"{label.capitalize()} importance{of}", spec, name))
    if len(tables.get("curves", ())):
        spec = charts.effects(
            tables["curves"], by="feature", x="x", label="label", y="effect", y_title=unit, density="share", rule=0
        )
        drawn.append(charts.Chart(f"Main effects{of}", spec, "curves"))
    if len(tables.get("surfaces", ())):
        for (first, second), cells in tables["surfaces"].groupby(["first", "second"], sort=False):
            spec = charts.heatmap(
                cells,
                x="first_bin",
                y="second_bin",
                value="effect",
                x_title=str(first),
                y_title=str(second),
                title=unit,
                diverging=True,
                annotate=False,
                upward=True,
            )
            note = "What the pair adds to its two main effects. Blank cells hold no rows."
            drawn.append(charts.Chart(f"{first} × {second}{of}", spec, "surfaces", note))
    return drawn
