"""Each grade's default rate against its probability: Jeffreys, binomial and Hosmer-Lemeshow tests."""

from typing import Any

import numpy as np
import pandas as pd

from secondline import charts
from secondline.case.case import Case
from secondline.checks import requirements
from secondline.checks.performance.grading import GRADING, UNGRADED, Grading, badness
from secondline.checks.step import Check, Context
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.settings import Settings
from secondline.core.words import percent, with_interval
from secondline.data.sample import Sample
from secondline.stats import rating
from secondline.stats.by_group import rows_by_group
from secondline.stats.proportions import Proportion

PORTFOLIO = "(all grades)"
FEWEST_EXPECTED = 5

UNDERESTIMATED_GRADE = Kind(
    "underestimated_grade",
    size="how far a grade's default rate exceeds its probability, as a share of that probability",
    thresholds=(0.10, 0.25, 0.50),
    advice="Raise the grade's probability or redraw its limits. A downturn moves all grades together: see the dates.",
    explained_by=("miscalibration",),
)


def measure(context: Context[Settings]) -> Result:
    case, grading = context.case, context.need(GRADING)
    samples = [s for s in case.holdouts if s.has_outcomes and (grading.codes[s.name] != UNGRADED).any()]
    result = Result(rows=len(case.test), notes=grading.notes(case.holdouts))
    tables, summary = [], []
    for sample in samples:
        table = pd.DataFrame(_lines(case, grading, sample))
        grades, whole = table.iloc[:-1], table.iloc[-1]
        size, rate, expected = (grades[name].to_numpy() for name in ("effective_rows", "default_rate", "pd"))
        statistic, p_value = rating.hosmer_lemeshow(size, size * rate, expected)
        for key, value in {"jeffreys_p": whole["jeffreys_p"], "hosmer_lemeshow_p": p_value}.items():
            result.metrics[metric_key(sample.name, "rating", key)] = float(value)
        summary.append({"sample": sample.name, "grades": len(grades), "statistic": statistic, "p_value": p_value})
        result.suspicions += [_suspicion(line) for line in table.itertuples()]
        if size @ expected < FEWEST_EXPECTED:
            result.inconclusive = f"Fewer than {FEWEST_EXPECTED} defaults are expected in {sample.name}."
        if sample.design.groups is not None or np.ptp(sample.weights) > 0:
            result.notes.append(f"The tests on {sample.name} count effective rows, since rows are weighted or grouped.")
        tables.append(table)
    if not tables:
        result.inconclusive = "No hold-out row with an outcome has a grade."
        return result
    result.tables = {"grades": pd.concat(tables, ignore_index=True), "hosmer_lemeshow": pd.DataFrame(summary)}
    return result


def _lines(case: Case, grading: Grading, sample: Sample) -> list[dict[str, Any]]:
    codes = grading.codes[sample.name]
    defaulted = badness(case, sample.y)
    expected = badness(case, case.predictions[sample.name]) if grading.scale is None else grading.scale[codes]
    parts = [(grading.labels[code], rows) for code, rows in rows_by_group(codes) if code != UNGRADED]
    lines = []
    for label, rows in [*parts, (PORTFOLIO, np.flatnonzero(codes != UNGRADED))]:
        design = sample.design.take(rows)
        rate, probability = Proportion.of(defaulted[rows], design), float(design.shares @ expected[rows])
        counts = {"rows": len(rows), "defaults": int(defaulted[rows].sum()), "effective_rows": rate.size}
        lines.append(
            {"sample": sample.name, "grade": label, **counts, "pd": probability, **rate.estimate.cells("default_rate")}
            | {"jeffreys_p": rating.jeffreys(rate.size, rate.count, probability)}
            | {"binomial_p": rating.binomial(rate.size, rate.count, probability)}
        )
    return lines


def _suspicion(line: Any) -> Suspicion:
    """By the binomial test, since the Jeffreys test exceeds its level where defaults are few."""
    rate = Estimate(line.default_rate, line.low, line.high)
    where = "Over all grades" if line.grade == PORTFOLIO else f"In grade {line.grade}"
    sentence = (
        f"{where}, {with_interval(rate, percent)} of {line.sample} defaulted, against a probability of "
        f"{percent(line.pd)}."
    )
    excess = rate.scaled(1 / max(line.pd, 1e-9), -1)
    return Suspicion(UNDERESTIMATED_GRADE.name, (), excess, line.binomial_p, sentence, "grades")


def draw(result: Result) -> list[charts.Chart]:
    drawn = []
    for name, table in result.tables["grades"].groupby("sample", sort=False) if result.tables else ():
        observed = table[["grade", "default_rate", "low", "high"]].assign(series="Observed")
        expected = pd.DataFrame({"grade": table["grade"], "default_rate": table["pd"], "series": "Expected"})
        both = pd.concat([observed, expected], ignore_index=True)
        spec = charts.intervals(
            both, label="grade", value="default_rate", title="Default rate", color="series", percent=True
        )
        drawn.append(charts.Chart(f"Default rate by grade: {name}", spec, "grades"))
    return drawn


CHECK = Check(
    name="performance.grade_backtest",
    title="Defaults by grade",
    about=(
        "Does any grade default more often than its probability says? Small p-values are adverse. The tests take "
        "defaults to be independent, so one bad year can fail every grade of a sound through-the-cycle scale."
    ),
    measure=measure,
    draw=draw,
    requires=[requirements.outcomes],
    needs=[GRADING],
    kinds=[UNDERESTIMATED_GRADE],
    order=70,
)
