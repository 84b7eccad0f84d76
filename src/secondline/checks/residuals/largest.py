"""How the rows with the largest residuals differ from the rest."""

import numpy as np
import pandas as pd
from pydantic import Field

from secondline import charts
from secondline.checks.residuals._diagnosis import LEADING_CLASS
from secondline.checks.residuals._held_out import SCOPE, HeldOut, ResidualSettings
from secondline.checks.shared.shares import BinShares, histograms
from secondline.checks.step import Check, Context
from secondline.core.errors import NotApplicable
from secondline.core.result import Result
from secondline.core.words import percent
from secondline.stats.binning import quantiles

MOST_LISTED, HISTOGRAMS = 50, 6


class LargestSettings(ResidualSettings):
    share: float = Field(0.05, gt=0, le=0.5)
    """The part of the rows, by absolute residual, that is set against the rest."""


def measure(context: Context[LargestSettings]) -> Result:
    held, settings = HeldOut.of(context), context.settings
    held.require_enough()
    view, design = held.views[context.optional(LEADING_CLASS) or 0], held.sample.design
    sizes = np.abs(view.task.residual(view.y, view.mean, settings.residual))
    cut = quantiles(sizes, np.array([1 - settings.share]), design.weights)[0]
    top = sizes > cut if (sizes > cut).any() else sizes >= cut
    if top.all():
        raise NotApplicable("All residuals are of one size.")
    rest, worst = design.take(~top), design.take(top)
    shares = [
        BinShares.of(column, x[~top], rest, x[top], worst) for column, x in zip(held.schema, held.X.T, strict=True)
    ]
    shares.sort(key=lambda each: -each.psi)
    result = held.result(view)
    lines = [(each.bins.column.name, each.psi, each.psi_by_chance) for each in shares[:MOST_LISTED]]
    result.tables["psi"] = pd.DataFrame(lines, columns=["feature", "psi", "psi_by_chance"])
    names = "The rest", f"Largest {percent(design.shares[top].sum())}"
    result.tables["histograms"] = pd.concat([each.table(*names) for each in shares[:HISTOGRAMS]], ignore_index=True)
    result.metrics["largest.psi"] = shares[0].psi
    result.notes.append(f"{top.sum():,} rows have the largest {settings.residual} residuals.")
    if len(shares) > MOST_LISTED:
        result.notes.append(f"The {MOST_LISTED} columns with the highest PSI are listed, of {len(shares):,}.")
    return result


def draw(result: Result) -> list[charts.Chart]:
    table = result.tables["psi"].head(12)
    ranked = charts.bars(table, label="feature", value="psi", title="PSI", rule=table["psi_by_chance"].max())
    return [
        charts.Chart(
            "PSI of the largest residuals against the rest",
            ranked,
            "psi",
            "The dashed line is the PSI that chance alone would give.",
        ),
        charts.Chart("The columns that differ most", histograms(result.tables["histograms"]), "histograms"),
    ]


CHECK = Check(
    name="residuals.largest",
    title="The largest residuals",
    about=(
        "Which columns set the worst-predicted rows apart? A high PSI says where to look, and raises no finding: "
        "a perfect model has it too wherever noise is uneven, and few rows give it by chance."
    ),
    measure=measure,
    draw=draw,
    settings=LargestSettings,
    needs=[SCOPE],
    wants=[LEADING_CLASS],
    order=40,
)
