"""Whether the noise is even."""

import math
from typing import Any

import numpy as np
import pandas as pd

from secondline import charts
from secondline.checks.residuals._diagnosis import REPAIRED_AMOUNTS
from secondline.checks.residuals._held_out import SCOPE, HeldOut
from secondline.checks.residuals._kinds import NOISY_REGION
from secondline.checks.residuals._profiles import PREDICTION
from secondline.checks.step import Check, Context
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion
from secondline.core.settings import Settings
from secondline.core.words import number
from secondline.stats.bias.fit import Fit, Problem
from secondline.stats.bias.products import Tabled
from secondline.stats.binning import Bins
from secondline.stats.task import Task

BINS, MOST_LISTED, FEWEST_ROWS = 5, 30, 20

UNEQUAL_VARIANCE = Kind(
    "unequal_variance",
    size="standard deviation of the errors in the noisiest band over that in the calmest",
    thresholds=(1.5, 2.0, 3.0),
    advice="Intervals of one width will mislead. Consider a log link, or intervals from quantile regression.",
    explained_by=(NOISY_REGION.name,),
)


def measure(context: Context[Settings]) -> Result:
    held = HeldOut.of(context)
    held.require_enough()
    design, repaired = held.sample.design, context.need(REPAIRED_AMOUNTS)
    squares = held.task.residual(held.sample.y, repaired, "pearson") ** 2
    # Absolute values are the steadier test, but for counts their mean moves even where the variance is as expected.
    sizes = squares if held.task.log_link else np.sqrt(squares)
    fit = Fit(Problem(Task("regression"), sizes, np.zeros(len(sizes)), design))
    lines: list[tuple[Any, ...]] = []
    for column, values in [(PREDICTION, held.predictions), *zip(held.schema, held.X.T, strict=True)]:
        bins = Bins.fit(column, values, 2 * BINS if column.categorical else BINS, design.weights)
        codes = bins.assign(values)
        full = np.flatnonzero(np.bincount(codes) >= FEWEST_ROWS)
        if len(full) > 1:
            spread = np.sqrt(
                np.bincount(codes, design.shares * squares)[full] / np.bincount(codes, design.shares)[full]
            )
            ends = (bins.labels[full[end]] for end in (spread.argmax(), spread.argmin()))
            log_p = fit.test(Tabled(codes, np.eye(len(bins))[:, full])).log_p
            lines.append((log_p, column.name, spread.max() / max(spread.min(), 1e-6 * spread.max(), 1e-300), *ends))
    lines.sort(key=lambda line: line[0])
    table = pd.DataFrame([line[1:] for line in lines], columns=["feature", "ratio", "noisiest", "calmest"])
    table["p_value"] = [min(1.0, math.exp(line[0]) * len(lines)) for line in lines]
    result = held.result()
    result.tables["variance"] = table.head(MOST_LISTED)
    if lines:
        name, ratio, noisiest, calmest, p_value = table.iloc[0]
        features, subject = ((), "the prediction") if name == PREDICTION.name else ((name,), name)
        sentence = (
            f"Errors are {number(ratio, 2)} times as large where {subject} is {noisiest} as where it is {calmest}."
        )
        size = Estimate(float(ratio))
        result.metrics["variance.ratio"] = size
        result.suspicions.append(
            Suspicion(UNEQUAL_VARIANCE.name, features, size, float(p_value), sentence, "variance", claim="observation")
        )
    return result


def draw(result: Result) -> list[charts.Chart]:
    table, title = (
        result.tables["variance"].head(10).sort_values("ratio", ascending=False),
        "Standard deviation in the noisiest band over the calmest",
    )
    spec = charts.bars(table, label="feature", value="ratio", title=title, rule=1) if len(table) else None
    return [charts.Chart("Uneven noise", spec, "variance")] if spec else []


CHECK = Check(
    name="residuals.variance",
    title="Unequal variance",
    about=(
        "Does the size of the errors depend on the prediction or a column, once the named causes are corrected? "
        "For counts and amounts, errors are measured against the variance that the task expects. Uneven noise is "
        "no fault in a model of the mean."
    ),
    measure=measure,
    draw=draw,
    needs=[SCOPE, REPAIRED_AMOUNTS],
    kinds=[UNEQUAL_VARIANCE],
    order=50,
)
