"""Leverage by row, and where the high ones lie."""

from typing import Any

import numpy as np
import pandas as pd

from secondline import charts
from secondline.checks.gdf.refits import FREEDOM
from secondline.checks.shared.geometry import GEOMETRY
from secondline.checks.step import Check, Context
from secondline.core.result import Result
from secondline.core.settings import Settings
from secondline.stats.binning import quantiles
from secondline.stats.by_group import by_group
from secondline.stats.design import Design
from secondline.stats.peaks import peaks

MOST_ROWS = 20_000
BARS = 30
HIGH = 3
"""Times the mean leverage, as for linear models."""
LEVELS = (0.5, 0.75, 0.9, 0.975)
BANDS = ("densest 50%", "50 to 75%", "75 to 90%", "90 to 97.5%", "sparsest 2.5%")


def measure(context: Context[Settings]) -> Result:
    case, freedom, geometry = context.case, context.need(FREEDOM), context.optional(GEOMETRY)
    leverage = freedom.leverage
    by_row = pd.DataFrame({"row": np.asarray(case.train.positions)[freedom.rows], "leverage": leverage})
    result = Result(rows=len(leverage), row_tables={"leverage": by_row})
    result.notes.append(
        "The refits settle the total, not single rows: each row's leverage is drawn toward that of similar rows. "
        "A finer precision for gdf.refits sharpens them."
    )
    result.metrics = {
        "high_leverage_share": float(np.mean(leverage > HIGH * abs(leverage.mean()))),
        "leverage_p99": float(np.quantile(leverage, 0.99)),
    }
    low, high = np.quantile(leverage, [0.001, 0.999])
    counts, edges = np.histogram(leverage.clip(low, high), BARS, (min(low, 0), max(high, 1e-9)))
    result.tables["distribution"] = pd.DataFrame({"from": edges[:-1], "to": edges[1:], "share": counts / len(leverage)})
    chosen = context.rng("rows").permutation(len(leverage))[:MOST_ROWS]
    if len(chosen) < len(leverage):
        result.notes.append(f"Regions rest on a random {MOST_ROWS:,} rows, as do their intervals.")
    # Leverage already holds each row's weight.
    sample, values, design = case.train.take(freedom.rows[chosen]), leverage[chosen], Design.simple(len(chosen))
    if found := peaks(case.features, sample.matrix(case.features), values, design, np.arange(len(chosen)) % 2 == 0):
        result.tables["regions"] = pd.DataFrame(peak.cells("mean_leverage") for peak in found)
    if geometry:
        distance = geometry.distance(sample)
        bands = by_group(np.searchsorted(quantiles(distance, np.array(LEVELS)), distance), BANDS, values, design)
        names = {"group": "distance", "value": "mean_leverage"}
        result.tables["by_distance"] = bands.drop(columns=["se", "share"]).rename(columns=names)
    return result


def draw(result: Result) -> list[charts.Chart]:
    titles: dict[str, Any] = {"x_title": "Leverage", "y_title": "Share of rows"}
    spread = charts.histogram(result.tables["distribution"], start="from", end="to", y="share", percent=True, **titles)
    drawn = [charts.Chart("Leverage of the training rows", spread, "distribution")]
    for table, label, title in (
        ("by_distance", "distance", "Leverage by distance from other rows"),
        ("regions", "region", "Regions of high leverage"),
    ):
        if table in result.tables:
            spec = charts.bars(result.tables[table], label=label, value="mean_leverage", title="Mean leverage")
            drawn.append(charts.Chart(title, spec, table))
    return drawn


CHECK = Check(
    name="gdf.leverage",
    title="Leverage",
    about=(
        "Which training rows does the model bend to? A leverage near 1 means that it repeats the row's outcome, "
        "right or wrong. High leverage is usual where rows are sparse; in the thick of the data it is memorising."
    ),
    measure=measure,
    draw=draw,
    needs=[FREEDOM],
    wants=[GEOMETRY],
    order=20,
)
