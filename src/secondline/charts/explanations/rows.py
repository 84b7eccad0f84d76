"""Single rows, and regions of rows."""

from dataclasses import replace

import pandas as pd

from secondline import charts
from secondline.charts.chart import Chart
from secondline.charts.explanations.common import ranked, scale_of
from secondline.charts.explanations.importance import linear_weights

MOST_RANKED, MOST_DOTS = 12, 300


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
            steps, label="step", value="contribution", title=scale_of(table), start=start, end_label="This row"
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
        title=f"Contribution ({scale_of(table).lower()})",
        shade="rank",
        shade_title="Value",
    )
    return Chart(
        "Contributions by row",
        spec,
        note="A dot for each row shown, against the mean of the references. Grey: no number.",
    )


def lime(table: pd.DataFrame) -> Chart:
    shown = table[["feature", "label", "effect", "low", "high"]]
    drawn = ranked(
        shown,
        "feature",
        "effect",
        "What would change it nearby (LIME)",
        f"{scale_of(table)} for one standard deviation, or for keeping the level",
    )
    return replace(
        drawn, note=f"The line explains {table['local_r2'].iloc[0]:.0%} of the variance around the row. {drawn.note}"
    )


def linear_region(table: pd.DataFrame) -> Chart:
    return replace(linear_weights(table), title="Exact local linear model")


def constant_box(table: pd.DataFrame) -> Chart:
    tested = table[table["rule"] != "any value"]
    shown = tested if len(tested) else table.assign(rule=table["feature"] + ": any value")
    return ranked(
        shown[["rule", "share"]],
        "rule",
        "share",
        "Where the prediction is constant",
        "Rows that meet the condition",
        percent=True,
    )


def rules(table: pd.DataFrame) -> Chart:
    return ranked(table[["rule", "value", "share"]], "rule", "value", "Rules", scale_of(table))


def surrogate(nodes: pd.DataFrame, title: str = "A tree that imitates the model") -> Chart:
    shown = nodes.assign(
        of_rows=[f"{share:.0%} of rows" if share >= 0.01 else "under 1% of rows" for share in nodes["share"]]
    )
    spec = charts.tree(
        shown,
        node="node",
        parent="parent",
        label="condition",
        value="value",
        title=scale_of(nodes),
        detail="of_rows",
        diverging=False,
    )
    return Chart(title, spec, note="Each box gives the mean output of its rows.")


def prediction_map(table: pd.DataFrame, color: str = "prediction", method: str = "pca") -> Chart:
    axis = {"pca": "Principal component", "tsne": "t-SNE axis", "autoencoder": "Autoencoder code"}[method]
    spec = charts.scatter(table, x="x", y="y", x_title=f"{axis} 1", y_title=f"{axis} 2", color=color)
    return Chart(f"Rows by {color}", spec, note="Rows with similar inputs lie close together.")
