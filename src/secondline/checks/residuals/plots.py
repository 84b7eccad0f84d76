"""Residuals along the prediction and each leading column, and against a normal distribution."""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from secondline import charts
from secondline.checks.residuals._diagnosis import LEADING_CLASS
from secondline.checks.residuals._held_out import SCOPE, HeldOut, ResidualSettings
from secondline.checks.residuals._profiles import PREDICTION, along
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats
from secondline.core.result import Result
from secondline.core.schema import Column
from secondline.stats.binning import Bins, quantiles
from secondline.stats.by_group import rows_by_group
from secondline.stats.design import Design

COLUMNS_SHOWN, BINS, QQ_POINTS, FEWEST_DRAWN = 8, 12, 81, 20


def measure(context: Context[ResidualSettings]) -> Result:
    held = HeldOut.of(context)
    view, design = held.views[context.optional(LEADING_CLASS) or 0], held.sample.design
    residual = view.task.residual(view.y, view.mean, context.settings.residual)
    amounts = [design.shares * (each - design.shares @ each) for each in (residual, np.abs(residual))]
    columns = sorted(
        zip(held.schema, held.X.T, strict=True), key=lambda each: -_unevenness(each[0], each[1], amounts, design)
    )
    shown = [(PREDICTION, view.mean), *columns[:COLUMNS_SHOWN]]
    result = held.result(view)
    # With two possible outcomes, percentiles and a normal curve say nothing.
    profile = along if view.task.classifies else _with_percentiles
    result.tables["profiles"] = pd.concat([profile(*each, residual, design, BINS) for each in shown], ignore_index=True)
    mean = design.mean(residual)
    spread = float(np.sqrt(design.shares @ (residual - mean.value) ** 2))
    result.metrics |= {"plots.mean": mean, "plots.sd": spread}
    if spread > 0 and not held.exact and not view.task.classifies:
        standard = (residual - mean.value) / spread
        tail = max(0.5 / len(residual), 1e-4)
        normal = np.linspace(ndtri(tail), -ndtri(tail), min(QQ_POINTS, len(residual)))
        observed = quantiles(standard, ndtr(normal), design.weights)
        result.tables["qq"] = pd.DataFrame({"normal_quantile": normal, "residual_quantile": observed})
        result.metrics["plots.skewness"] = float(design.shares @ standard**3)
        result.metrics["plots.excess_kurtosis"] = float(design.shares @ standard**4 - 3)
    positions = held.scope.selection.positions if held.sample.positions is None else held.sample.positions
    result.row_tables["residuals"] = pd.DataFrame({"row": positions, "prediction": view.mean, "residual": residual})
    result.notes.append(f"Residuals are {context.settings.residual}: above zero, the model predicts too little.")
    return result


def _unevenness(column: Column, values: Floats, amounts: list[Floats], design: Design) -> float:
    """How much of the centred and weighted amounts the column's bins account for."""
    bins = Bins.fit(column, values, BINS).assign(values)
    mass = np.maximum(np.bincount(bins, design.shares), 1e-300)
    return sum(float((np.bincount(bins, each) ** 2 / mass).sum()) for each in amounts)


def _with_percentiles(column: Column, values: Floats, residual: Floats, design: Design, count: int) -> pd.DataFrame:
    bins = Bins.fit(column, values, count, design.weights).assign(values)
    ends = [quantiles(residual[rows], np.array([0.1, 0.9]), design.weights[rows]) for _, rows in rows_by_group(bins)]
    table = along(column, values, residual, design, count)
    table[["lowest_tenth", "highest_tenth"]] = ends
    return table


def draw(result: Result) -> list[charts.Chart]:
    table = result.tables["profiles"]
    series = [table.assign(figure="Mean")]
    for name, column in (("90th percentile", "highest_tenth"), ("10th percentile", "lowest_tenth")):
        if column in table:
            series.append(table.assign(figure=name, residual=table[column], low=np.nan, high=np.nan))
    long = pd.concat(series, ignore_index=True).drop(columns=["lowest_tenth", "highest_tenth"], errors="ignore")
    long, color = long[long["rows"] >= min(FEWEST_DRAWN, long["rows"].median())], "figure" if len(series) > 1 else None
    spec = charts.effects(
        long, by="feature", x="at", label="bin", y="residual", y_title="Residual", color=color, rule=0
    )
    drawn = [
        charts.Chart(
            "Residuals by prediction and by column", spec, "profiles", "Bins with very few rows are only in the table."
        )
    ]
    if "qq" in result.tables:
        qq = charts.scatter(
            result.tables["qq"],
            x="normal_quantile",
            y="residual_quantile",
            diagonal=True,
            x_title="Normal quantile",
            y_title="Standardised residual",
        )
        drawn.append(charts.Chart("QQ plot", qq, "qq", "Normal residuals lie on the line. No test here assumes that."))
    return drawn


CHECK = Check(
    name="residuals.plots",
    title="Residual plots",
    about=(
        "A mean that leaves zero shows bias along a column. Percentiles that part show uneven noise, or an "
        "interaction. The columns shown are the most uneven ones, so some waviness is chance."
    ),
    measure=measure,
    draw=draw,
    settings=ResidualSettings,
    needs=[SCOPE],
    wants=[LEADING_CLASS],
    order=45,
)
