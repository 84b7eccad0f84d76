"""Rankings of the features."""

import numpy as np
import pandas as pd

from secondline import charts
from secondline.charts.chart import Chart
from secondline.charts.explanations.common import MOST_LINES, ranked, scale_of


def permutation(table: pd.DataFrame, title: str = "What is lost when a feature is shuffled") -> Chart:
    return ranked(table, "feature", "importance", title, f"Worsening of the {table['scale'].iloc[0]} when shuffled")


def impurity(table: pd.DataFrame) -> Chart:
    return ranked(table, "feature", "importance", "Impurity importance", "Share of the fall in impurity", percent=True)


def shapley_effects(table: pd.DataFrame) -> Chart:
    return ranked(
        table,
        "feature",
        "share",
        "Each feature's share of the model's variance",
        f"Share of the variance ({scale_of(table).lower()})",
        percent=True,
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
    return Chart(
        "How the features move together",
        spec,
        note="Correlations of ranks as normal scores. One with a category has no sign.",
    )


def linear_weights(table: pd.DataFrame) -> Chart:
    terms = table.dropna(subset="normalised").sort_values("normalised", key=np.abs, ascending=False)
    if not len(terms):
        return ranked(table, "term", "weight", "Weights", scale_of(table))
    spread = terms["normalised"] / terms["weight"]
    ends = {end: terms[end] * spread for end in ("low", "high") if end in terms and terms[end].notna().any()}
    shown = terms[["term", "normalised", "weight"]].assign(**ends)
    return ranked(shown, "term", "normalised", "Normalised weights", f"{scale_of(table)} for one standard deviation")
