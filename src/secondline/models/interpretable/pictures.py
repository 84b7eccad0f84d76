"""Effects as tidy tables, and those tables as curves and heat maps."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from secondline import charts
from secondline.core.arrays import Floats
from secondline.core.schema import Column, Schema
from secondline.models.interpretable.effects import Effect, Located
from secondline.stats.binning import Bins, quantiles

if TYPE_CHECKING:
    from secondline.models.interpretable.anova import FunctionalAnova

CURVE_POINTS, MOST_LEVELS, MOST_BARS = 30, 12, 12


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


def side_by_side(
    views: Mapping[str, "FunctionalAnova"],
    *,
    curves: int = 9,
    surfaces: int = 4,
    lines: int = 60,
    hidden: Collection[str] = (),
) -> dict[str, pd.DataFrame]:
    """The tables that `draw` needs, for models by title. The values of `hidden` features appear nowhere."""

    def stacked(parts: Iterable[tuple[str, pd.DataFrame]]) -> pd.DataFrame:
        frames = [part.assign(model=title, scale=views[title].scale) for title, part in parts]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame()

    def leading(table: pd.DataFrame, label: str) -> pd.DataFrame:
        rank = table.groupby(label, sort=False)["share"].sum().rank(ascending=False, method="first")
        return table.sort_values(label, key=lambda names: names.map(rank), kind="stable", ignore_index=True).head(
            lines * len(views)
        )

    shares: Counter[tuple[str, ...]] = Counter()
    own = {title: view.effect_shares() for title, view in views.items()}
    for each in own.values():
        shares.update(each)
    shown = [term for term, _ in shares.most_common() if not set(term) & set(hidden)]
    mains, pairs = ([term for term in shown if len(term) == order] for order in (1, 2))
    holders = {term: [title for title in views if term in own[title]] for term in shown}
    # One heat map a pair, from the model that makes most of it.
    mapped = {pair: max((own[title][pair], title) for title in holders[pair])[1] for pair in pairs[:surfaces]}
    tables = {
        "effect_importance": leading(stacked((t, view.effect_importance()) for t, view in views.items()), "effect"),
        "feature_importance": leading(stacked((t, view.feature_importance()) for t, view in views.items()), "feature"),
        "curves": stacked((t, views[t].curve(term[0], CURVE_POINTS)) for term in mains[:curves] for t in holders[term]),
        "surfaces": stacked((t, views[t].surface(pair[0], pair[1])) for pair, t in mapped.items()),
    }
    return {name: table for name, table in tables.items() if len(table)}


def draw(tables: Mapping[str, pd.DataFrame]) -> list[charts.Chart]:
    features = tables["feature_importance"]
    drawn, unit = [], f"Effect on the {features['scale'].iloc[0]}"
    color = "model" if features["model"].nunique() > 1 else None
    for label in ("effect", "feature"):
        if (table := tables.get(name := f"{label}_importance")) is not None:
            first = table[table[label].isin(table[label].unique()[:MOST_BARS])]
            title = f"Share of the {label}s' summed variance"
            spec = charts.bars(first, label=label, value="share", title=title, color=color, percent=True)
            drawn.append(charts.Chart(f"{label.capitalize()} importance", spec, name))
    if "curves" in tables:
        spec = charts.effects(
            tables["curves"],
            by="feature",
            x="x",
            label="label",
            y="effect",
            y_title=unit,
            color=color,
            density="share",
            rule=0,
        )
        drawn.append(charts.Chart("Main effects", spec, "curves"))
    if "surfaces" in tables:
        cells = tables["surfaces"]
        names = cells["first"] + " × " + cells["second"]
        names = names + " (" + cells["model"] + ")" if color else names
        spec = charts.panels(cells.assign(pair=names), by="pair", draw=partial(_heat_map, unit), columns=2)
        note = "What each pair adds to its two main effects. Blank cells hold no rows."
        drawn.append(charts.Chart("Pairs", spec, "surfaces", note))
    return drawn


def _heat_map(unit: str, cells: pd.DataFrame) -> charts.Spec:
    return charts.heatmap(
        cells,
        x="first_bin",
        y="second_bin",
        value="effect",
        x_title=cells["first"].iloc[0],
        y_title=cells["second"].iloc[0],
        title=unit,
        diverging=True,
        annotate=False,
        upward=True,
    )
