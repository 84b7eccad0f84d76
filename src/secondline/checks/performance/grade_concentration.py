"""How evenly customers and exposure are spread over the grades."""

import math

import numpy as np
import pandas as pd

from secondline import charts
from secondline.checks.performance.grading import GRADING, rating_of
from secondline.checks.step import Check, Context
from secondline.core.errors import NotApplicable
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.settings import Settings
from secondline.core.words import number, percent
from secondline.stats import rating
from secondline.stats.psi import bin_shares

CONCENTRATION = Kind(
    "concentration",
    size="rise in the coefficient of variation of the grades' shares",
    thresholds=(0.1, 0.25, 0.5),
    advice="Split the crowded grade if its customers differ in risk.",
)


def measure(context: Context[Settings]) -> Result:
    case, grading = context.case, context.need(GRADING)
    plan, count = rating_of(case), len(grading.labels)
    result = Result(rows=len(case.test), notes=grading.notes(list(case.samples.values())))
    initial, lines, spreads = plan.initial_cv, [], []
    for sample, grades in map(grading.graded, case.samples.values()):
        if not len(sample):
            continue
        shares = bin_shares(grades, count, sample.weights)
        cv = rating.variation(shares)
        p_value = math.nan if initial is None else rating.concentration_rose(initial, cv, count)
        figures = {"cv": cv, "herfindahl": rating.herfindahl(shares), "concentration_p": p_value}
        if plan.exposure:
            values = sample.column(plan.exposure)
            amounts = sample.weights * np.where(case.schema[plan.exposure].measured(values), values, 0).clip(0)
            spread = rating.herfindahl(bin_shares(grades, count, amounts)) if amounts.any() else math.nan
            figures["exposure_herfindahl"] = spread
        result.metrics |= {metric_key(sample.name, "rating", key): value for key, value in figures.items()}
        lines.append({"sample": sample.name, "rows": len(sample), **figures})
        spreads.append(pd.DataFrame({"sample": sample.name, "grade": grading.labels, "share": shares}))
        if initial is None:
            initial = cv
            result.notes.append(f"No decision.rating.initial_cv is given, so {sample.name} stands for the start.")
        elif sample.name != "train":
            sentence = (
                f"Grade {grading.labels[shares.argmax()]} holds {percent(shares.max())} of {sample.name}: the shares' "
                f"coefficient of variation has gone from {number(initial)} to {number(cv)}."
            )
            size = Estimate(cv - initial)
            result.suspicions.append(
                Suspicion(CONCENTRATION.name, (), size, p_value, sentence, "concentration", claim="observation")
            )
    if not lines:
        raise NotApplicable("No row has a grade.")
    if plan.exposure:
        result.notes.append("A missing or negative exposure counts as none.")
    result.tables = {"concentration": pd.DataFrame(lines), "shares": pd.concat(spreads, ignore_index=True)}
    return result


def draw(result: Result) -> list[charts.Chart]:
    spec = charts.bars(
        result.tables["shares"], label="grade", value="share", title="Share of rows", color="sample", percent=True
    )
    return [charts.Chart("Rows by grade", spec, "shares")]


CHECK = Check(
    name="performance.grade_concentration",
    title="Concentration in grades",
    about=(
        "Do too many customers share a grade? The Herfindahl index is 0 for an even spread and 1 for a single "
        "grade. The supervisory test counts grades, not rows, so its p-value can only lead to an observation."
    ),
    measure=measure,
    draw=draw,
    needs=[GRADING],
    kinds=[CONCENTRATION],
    order=72,
)
