"""Effects along one feature, and of several together."""

from dataclasses import replace

import pandas as pd

from secondline import charts
from secondline.charts.chart import Chart
from secondline.charts.explanations.common import ranked, scale_of

MOST_PANELS, MOST_CURVES, MOST_PAIRED = 12, 50, 12
EXTRAPOLATES = 0.1
"""From this share of altered rows outside the data, a partial dependence is marked."""
ICE_TITLES = {
    "plain": "Partial dependence over single rows' curves (ICE)",
    "centred": "Single rows' curves from a common start (centred ICE)",
    "normalised": "Single rows' curves less the average (normalised centred ICE)",
}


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


def ice(table: pd.DataFrame, kind: str = "plain", columns: int = 2) -> Chart:
    first = table.drop_duplicates(["feature", "label"])
    mean = first[["feature", "value", "label", "share"]].assign(effect=first["average"])
    shown = table[table["row"].isin(table["row"].unique()[:MOST_CURVES])]
    spec = charts.effects(
        mean,
        by="feature",
        x="value",
        label="label",
        y="effect",
        y_title=scale_of(table),
        density="share",
        ice=shown,
        columns=columns,
    )
    sign = "leave zero" if kind == "normalised" else "are not parallel"
    note = f"A thin line for each of {shown['row'].nunique()} rows. Lines that {sign} show interaction."
    return Chart(ICE_TITLES[kind], spec, note=note)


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
        names = {"x_title": part["feature_a"].iloc[0], "y_title": part["feature_b"].iloc[0], "title": scale_of(part)}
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
    title = f"Unscaled H ({scale_of(table).lower()})"
    if "feature_c" in table:
        names = [" × ".join(line) for line in table.filter(like="feature_").itertuples(index=False)]
        shown = table.assign(features=names)[["features", "h_unscaled", "h"]]
        return ranked(shown, "features", "h_unscaled", "What triples do beyond their pairs", title)
    names = list(pd.unique(table[["feature_a", "feature_b"]].to_numpy().ravel())[:MOST_PAIRED])
    both_ways = pd.concat([table, table.rename(columns={"feature_a": "feature_b", "feature_b": "feature_a"})])
    cells = both_ways.set_index(["feature_a", "feature_b"])[["h_unscaled", "h"]]
    below = [(a, b) for place, b in enumerate(names) for a in names[:place] if (a, b) in cells.index]
    shown = cells.loc[below].reset_index()
    spec = charts.heatmap(shown, x="feature_a", y="feature_b", value="h_unscaled", x_title="", y_title="", title=title)
    return Chart("How strongly each pair interacts", spec, note="The features of the strongest pairs come first.")


def leaf_effects(table: pd.DataFrame) -> Chart:
    return Chart(
        "Effects within each leaf", _along(table.assign(leaf="leaf " + table["leaf"].astype(str)), rule=0, color="leaf")
    )


def _along(table: pd.DataFrame, rule: float | None = None, color: str | None = None) -> charts.Spec:
    shown = table.drop(columns=["scale", "class", "rows"], errors="ignore")
    density = "share" if "share" in table else None
    return charts.effects(
        shown,
        by="feature",
        x="value",
        label="label",
        y="effect",
        y_title=scale_of(table),
        density=density,
        rule=rule,
        color=color,
        most=MOST_PANELS,
    )


def _without_tails(table: pd.DataFrame) -> pd.DataFrame:
    """The least and greatest values would stretch the axis over a range with almost no rows."""
    values = table.groupby("feature", sort=False)["value"]
    extreme = (table["value"] == values.transform("min")) | (table["value"] == values.transform("max"))
    inner = table["value"].mask(extreme).groupby(table["feature"], sort=False)
    low, high = inner.transform("min"), inner.transform("max")
    far = (table["value"] - table["value"].clip(low, high)).abs() > (high - low) / 3
    return table[~(far & (inner.transform("nunique") > 4))]


def _with_panels(table: pd.DataFrame, note: str) -> str:
    more = table["feature"].nunique() - MOST_PANELS
    return f"{note} The table has {more:,} more features." if more > 0 else note
