"""The watched figures of a monitoring run, beside those of earlier periods and of the validation baseline."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from secondline import charts
from secondline.case.case import Case
from secondline.checks.step import Check
from secondline.core.estimate import Estimate
from secondline.core.finding import Severity
from secondline.core.outcome import CheckOutcome, Outcome, Status
from secondline.core.result import Result, metric_key
from secondline.pipeline.validation import Validation
from secondline.stats.metrics import METRICS, headline_metric
from secondline.tracking.periods import Period

MOST_PERIODS = 60
MOST_LABELS = 3
"""With more periods than this, the axis is one of time."""

# With `{}` for the sample's name.
_WATCHED = {
    "performance.{}.calibration.bias": "Mean prediction less mean outcome",
    "performance.{}.calibration.error": "Calibration error",
    "drift.{}.score_psi": "PSI of the score",
    "drift.{}.largest_psi": "Largest PSI of a feature",
    "uncertainty.sample.{}.coverage": "Coverage",
    "data.{}.target_mean": "Mean outcome",
    "data.{}.expectations_failed": "Failed data expectations",
    "data.{}.rows": "Rows",
}
_ALLEGATIONS = "findings.allegations"


def watched_titles(case: Case) -> dict[str, str]:
    headline = headline_metric(case.task)
    return {f"performance.{{}}.{headline}": METRICS[headline].title} | _WATCHED


def this_period(outcome: Outcome, validation: Validation) -> Period:
    figures = _figures(outcome, validation.case, validation.watched)
    figures[_ALLEGATIONS] = Estimate(sum(each.severity is not Severity.INFO for each in outcome.findings))
    return Period(str(validation.period), validation.fingerprints[f"data.{validation.watched}"], figures)


def add_history(outcome: Outcome, validation: Validation, periods: Sequence[Period]) -> Check:
    """`periods` ends with this run's. Returns the check under whose name the history now stands in the outcome."""
    case = validation.case
    periods, sample = periods[-MOST_PERIODS:], case.samples[validation.watched]
    baseline = {} if sample is case.test else _figures(outcome, case, "test")
    titles = {_general(key): title for key, title in watched_titles(case).items()} | {
        _ALLEGATIONS: "Findings above info"
    }
    result, lines = Result(rows=len(sample)), []
    for key, title in titles.items():
        points = [(step, period) for step, period in enumerate(periods) if key in period.figures]
        reference = baseline.get(key, Estimate(float("nan"))).value
        for _, period in points:
            lines.append({"figure": title, "period": period.day, **period.figures[key].cells(), "baseline": reference})
        if points:
            result.curves[f"history.{key}"] = [(step, period.figures[key].value) for step, period in points]
    result.tables["history"] = pd.DataFrame(lines)
    if same := [period.day for period in periods[:-1] if period.data == periods[-1].data]:
        result.notes.append(f"The {sample.name} data are those of {same[0]}: nothing newer has arrived.")
    if not sample.has_outcomes:
        result.notes.append("This period's outcomes have not arrived. Rerun it once they have, to fill in its figures.")
    stage = max(outcome.stages.values(), key=lambda each: (each.status is not Status.SKIPPED, each.name == "drift"))
    check = replace(_HISTORY, name=f"{stage.name}.history")
    stage.checks[check.name] = CheckOutcome(check.name, check.title, check.about, Status.DONE, "", result)
    return check


def _figures(outcome: Outcome, case: Case, sample: str) -> dict[str, Estimate]:
    estimates, found = outcome.estimates, {}
    for pattern in watched_titles(case):
        # Some figures of the test sample carry no sample's name.
        keys = [pattern.format(metric_key(sample)), *([_general(pattern)] if sample == "test" else [])]
        if key := next((key for key in keys if key in estimates), None):
            found[_general(pattern)] = estimates[key]
    return found


def _general(pattern: str) -> str:
    return pattern.replace(".sample.{}", "").replace(".{}", "")


def _draw(result: Result) -> list[charts.Chart]:
    def panel(part: pd.DataFrame) -> dict[str, object]:
        baseline = part["baseline"].dropna()
        rule = float(baseline.iloc[0]) if len(baseline) else None
        return charts.lines(part, x="period", y="value", x_title="", y_title="", points=True, rule=rule)

    table = result.tables["history"]
    if table["period"].nunique() > MOST_LABELS:
        table = table.assign(period=pd.to_datetime(table["period"]))
    spec = charts.panels(table, by="figure", draw=panel)
    return [charts.Chart("Each period so far", spec, "history", "A dashed line is the figure on the test sample.")]


_HISTORY = Check(
    name="drift.history",
    title="History",
    about=(
        "How have the main figures moved from period to period? Each point comes from the latest run for its period. "
        "A figure that needs outcomes has no point until they arrive. Findings come from the other checks."
    ),
    measure=lambda context: Result(),
    draw=_draw,
)
