"""A chart for the table of each explanation method. The report and the Python functions share them.

Each takes the lines of one output: see `by_output` for a table of several classes.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from secondline import charts
from secondline.charts.chart import Chart

MOST_LINES, MOST_RANKED, MOST_PANELS = 20, 12, 12
MOST_CURVES, MOST_DOTS = 50, 300
EXTRAPOLATES = 0.1
"""From this share of altered rows outside the data, a partial dependence is marked."""


def by_output(table: pd.DataFrame, name: str, draw: Callable[[pd.DataFrame], Chart]) -> list[Chart]:
    """A chart for each class in the table called `name`."""
    parts = table.groupby("class", sort=False) if "class" in table else [("", table)]
    drawn = [(label, draw(part)) for label, part in parts if len(part)]
    return [replace(each, title=f"{each.title}: {label}" if label else each.title, table=name) for label, each in drawn]


def partial_dependence(table: pd.DataFrame) -> Chart:
    outside = outside_the_data(table)
    marked = {name: f"{name} ({share:.0%} extrapolated)" for name, share in outside[outside >= EXTRAPOLATES].items()}
    note = _with_panels(table, "The mean output when every row is given the value.")
    return Chart("Partial dependence", _along(table.assign(feature=table["feature"].replace(marked))), note=note)


def outside_the_data(table: pd.DataFrame) -> pd.Series:
    """For each feature of a partial dependence, the share of its altered rows that are unlike any real one."""
    mass = table["share"] + 1e-12
    sums = (
        pd.DataFrame({"outside": mass * table["extrapolated_share"], "all": mass})
        .groupby(table["feature"], sort=False)
        .sum()
    )
    return sums["outside"] / sums["all"]


def ice(table: pd.DataFrame, kind: str = "plain") -> Chart:
    first = table.drop_duplicates(["feature", "label"])
    mean = first[["feature", "value", "label"]].assign(effect=first["average"])
    shown = table[table["row"].isin(table["row"].unique()[:MOST_CURVES])]
    title = {"plain": "ICE", "centred": "Centred ICE", "normalised": "Normalised centred ICE"}[kind]
    spec = charts.effects(
        mean, by="feature", x="value", label="label", y="effect", y_title=_scale(table), ice=shown, columns=2
    )
    sign = "leave zero" if kind == "normalised" else "are not parallel"
    note = (
        f"A thin line for each of {shown['row'].nunique()} rows, and the average. Lines that {sign} show interaction."
    )
    return Chart(f"{title} curves", spec, note=note)


def accumulated_effects(table: pd.DataFrame) -> Chart:
    note = "Each row is moved only within its own bin, so the curve stays close to the data."
    return Chart("Accumulated local effects", _along(_without_tails(table), rule=0), note=_with_panels(table, note))


def total_derivative(table: pd.DataFrame) -> Chart:
    others = table["part"].str.startswith("through ")
    spec = _along(_without_tails(table[~others]), rule=0, color="part")
    note = "The gap between the curves is what comes through the features that move with this one."
    return Chart("Own and total effects", spec, note=_with_panels(table, note))


def pair(table: pd.DataFrame, title: str = "Joint partial dependence", centred: bool = False) -> Chart:
    def draw(part: pd.DataFrame) -> charts.Spec:
        names = {"x_title": part["feature_a"].iloc[0], "y_title": part["feature_b"].iloc[0], "title": _scale(part)}
        cells = part[["label_a", "label_b", "effect", "share"]]
        return charts.heatmap(cells, x="label_a", y="label_b", value="effect", diverging=centred, upward=True, **names)

    named = table.assign(pair=table["feature_a"] + " and " + table["feature_b"])
    if named["pair"].nunique() == 1:
        return Chart(title, draw(table))
    return Chart(title, charts.panels(named, by="pair", draw=draw, columns=2, most=4))


def accumulated_pair(table: pd.DataFrame) -> Chart:
    note = "What the two features do together, beyond their own accumulated effects."
    return replace(pair(table, "Accumulated interaction", centred=True), note=note)


def interactions(table: pd.DataFrame) -> Chart:
    top = table.head(15)
    names = [" × ".join(line) for line in top.filter(like="feature_").itertuples(index=False)]
    shown = top.assign(features=names)[["features", "h_unscaled", "h"]]
    spec = charts.bars(shown, label="features", value="h_unscaled", title=f"Unscaled H ({_scale(table).lower()})")
    return Chart(
        "Strongest triples" if "feature_c" in table else "Strongest interactions", spec, note=_left_out(table, top)
    )


def permutation(table: pd.DataFrame, title: str = "Permutation importance") -> Chart:
    return _ranked(table, "feature", "importance", title, f"Worsening of the {table['scale'].iloc[0]} when shuffled")


def impurity(table: pd.DataFrame) -> Chart:
    return _ranked(table, "feature", "importance", "Impurity importance", "Share of the fall in impurity", percent=True)


def shapley_effects(table: pd.DataFrame) -> Chart:
    return _ranked(
        table, "feature", "share", "Shapley effects", f"Share of the variance ({_scale(table).lower()})", percent=True
    )


def rankings(table: pd.DataFrame) -> Chart:
    top = table[table["feature"].isin(table["feature"].unique()[:MOST_LINES])]
    spec = charts.heatmap(
        top, x="method", y="feature", value="relative", x_title="", y_title="", title="Of the largest", percent=True
    )
    return Chart("Importance by each method", spec, note="Each method's scores as shares of its largest.")


def correlations(table: pd.DataFrame) -> Chart:
    spec = charts.heatmap(
        table,
        x="feature_a",
        y="feature_b",
        value="correlation",
        x_title="",
        y_title="",
        title="Correlation",
        diverging=True,
    )
    return Chart("Correlations", spec, note="Correlations of ranks as normal scores. One with a category has no sign.")


def linear_weights(table: pd.DataFrame) -> Chart:
    terms = table.dropna(subset="normalised").sort_values("normalised", key=np.abs, ascending=False)
    if not len(terms):
        return _ranked(table, "term", "weight", "Weights", _scale(table))
    spread = terms["normalised"] / terms["weight"]
    ends = {end: terms[end] * spread for end in ("low", "high") if end in terms and terms[end].notna().any()}
    shown = terms[["term", "normalised", "weight"]].assign(**ends)
    return _ranked(shown, "term", "normalised", "Normalised weights", f"{_scale(table)} for one standard deviation")


def contributions(table: pd.DataFrame) -> Chart:
    """From `row`, `feature`, `contribution` and `baseline`, and where known `label` and `rank` (0 to 1)."""
    size = table["contribution"].abs().groupby(table["feature"], sort=False).mean().sort_values(ascending=False)
    if table["row"].nunique() == 1:
        lines = table.set_index("feature").loc[size.index].reset_index()
        values = lines.reindex(columns=["label"])["label"].fillna("")
        named = [f"{name} = {value}" if value else name for name, value in zip(lines["feature"], values, strict=True)]
        steps = pd.DataFrame({"step": named, "contribution": lines["contribution"]})
        if len(steps) > MOST_RANKED + 1:
            rest = {
                "step": f"{len(steps) - MOST_RANKED} others",
                "contribution": steps["contribution"][MOST_RANKED:].sum(),
            }
            steps = pd.concat([steps[:MOST_RANKED], pd.DataFrame([rest])])
        start = float(table["baseline"].iloc[0])
        spec = charts.waterfall(
            steps, label="step", value="contribution", title=_scale(table), start=start, end_label="This row"
        )
        return Chart("Contributions", spec)
    rows = table["row"].unique()
    shown = table[table["row"].isin(rows[:: -(-len(rows) // MOST_DOTS)])]
    shown = pd.concat([shown[shown["feature"] == name] for name in size.index[:MOST_RANKED]])
    shown = shown.reindex(columns=["feature", "contribution", "rank"])
    spec = charts.strips(
        shown,
        label="feature",
        value="contribution",
        title=f"Contribution ({_scale(table).lower()})",
        shade="rank",
        shade_title="Value",
    )
    return Chart("Contributions by row", spec, note="A dot for each row shown, against the mean of the references.")


def lime(table: pd.DataFrame) -> Chart:
    shown = table.assign(feature=table["feature"] + " = " + table["label"])[["feature", "effect", "low", "high"]]
    drawn = _ranked(
        shown, "feature", "effect", "LIME", f"{_scale(table)} for one standard deviation, or for keeping the level"
    )
    return replace(
        drawn, note=f"The line explains {table['local_r2'].iloc[0]:.0%} of the variance around the row. {drawn.note}"
    )


def linear_region(table: pd.DataFrame) -> Chart:
    return replace(linear_weights(table), title="Exact local linear model")


def constant_box(table: pd.DataFrame) -> Chart:
    tested = table[table["rule"] != "any value"]
    shown = tested if len(tested) else table.assign(rule=table["feature"] + ": any value")
    return _ranked(
        shown[["rule", "share"]],
        "rule",
        "share",
        "Where the prediction is constant",
        "Rows that meet the condition",
        percent=True,
    )


def rules(table: pd.DataFrame) -> Chart:
    return _ranked(table[["rule", "value", "share"]], "rule", "value", "Rules", _scale(table))


def surrogate(nodes: pd.DataFrame, title: str = "Surrogate tree") -> Chart:
    shown = nodes.assign(
        of_rows=[f"{share:.0%} of rows" if share >= 0.01 else "under 1% of rows" for share in nodes["share"]]
    )
    spec = charts.tree(
        shown,
        node="node",
        parent="parent",
        label="condition",
        value="value",
        title=_scale(nodes),
        detail="of_rows",
        diverging=False,
    )
    return Chart(title, spec, note="Each box gives the mean output of its rows.")


def leaf_effects(table: pd.DataFrame) -> Chart:
    return Chart(
        "Effects within each leaf", _along(table.assign(leaf="leaf " + table["leaf"].astype(str)), rule=0, color="leaf")
    )


def prediction_map(table: pd.DataFrame, color: str = "prediction", method: str = "pca") -> Chart:
    axis = "Principal component" if method == "pca" else "t-SNE axis"
    spec = charts.scatter(table, x="x", y="y", x_title=f"{axis} 1", y_title=f"{axis} 2", color=color)
    return Chart(f"Rows by {color}", spec, note="Rows with similar inputs lie close together.")


def _along(table: pd.DataFrame, rule: float | None = None, color: str | None = None) -> charts.Spec:
    shown, density = (
        table.drop(columns=["scale", "class", "rows"], errors="ignore"),
        "share" if "share" in table else None,
    )
    return charts.effects(
        shown,
        by="feature",
        x="value",
        label="label",
        y="effect",
        y_title=_scale(table),
        density=density,
        rule=rule,
        color=color,
        most=MOST_PANELS,
    )


def _without_tails(table: pd.DataFrame) -> pd.DataFrame:
    """The least and greatest values would stretch the axis over a range with almost no rows."""
    values = table.groupby("feature", sort=False)["value"]
    extreme = (table["value"] == values.transform("min")) | (table["value"] == values.transform("max"))
    return table[~(extreme & (values.transform("nunique") > 15) & (table["share"] < 0.01))]


def _ranked(table: pd.DataFrame, label: str, value: str, title: str, axis: str, percent: bool = False) -> Chart:
    top = table.head(MOST_LINES)
    return Chart(
        title, charts.bars(top, label=label, value=value, title=axis, percent=percent), note=_left_out(table, top)
    )


def _scale(table: pd.DataFrame) -> str:
    return str(table["scale"].iloc[0]).capitalize()


def _left_out(table: pd.DataFrame, shown: pd.DataFrame) -> str:
    return f"The table has {len(table) - len(shown):,} more lines." if len(shown) < len(table) else ""


def _with_panels(table: pd.DataFrame, note: str) -> str:
    more = table["feature"].nunique() - MOST_PANELS
    return f"{note} The table has {more:,} more features." if more > 0 else note
