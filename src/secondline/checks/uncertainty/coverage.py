"""The coverage and width of every method, on rows that were not used to calibrate."""

from typing import Any

import numpy as np
import pandas as pd

from secondline import charts
from secondline.checks.step import Check, Context
from secondline.checks.uncertainty.calibration import CONFORMAL, Applied, Conformal
from secondline.checks.uncertainty.methods import TITLES
from secondline.checks.uncertainty.unevenness import UNEVEN_COVERAGE, clearest, uneven
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.settings import Settings
from secondline.core.words import percent, with_interval
from secondline.stats.conformal import p_undercovers
from secondline.stats.proportions import Proportion

UNDERCOVERAGE = Kind(
    "undercoverage",
    size="shortfall of coverage from its level",
    thresholds=(0.02, 0.05, 0.10),
    advice="Calibrate again on recent rows, and see whether the drift stage names what has changed.",
)
FEWEST_UNITS = 100
MOST_CLASSES = 30


def measure(context: Context[Settings]) -> Result:
    task, conformal = context.case.task, context.need(CONFORMAL)
    test = conformal.evaluated["test"]
    result = Result(
        rows=len(test.sample), notes=conformal.notes + conformal.sampling, metrics={"level": conformal.level}
    )
    lines = []
    for name, applied in conformal.evaluated.items():
        sample, suffix = applied.sample, () if name == "test" else ("sample", name)
        for method, bands in applied.bands.items():
            figures = {"width": sample.design.mean(bands.width)}
            if sample.has_outcomes:
                figures["coverage"] = Proportion.of(bands.covered, sample.design).estimate
            for prefix in [(method,), ()] if method == conformal.main else [(method,)]:
                result.metrics |= {metric_key(*suffix, *prefix, key): value for key, value in figures.items()}
            cells = figures.get("coverage", Estimate(np.nan)).cells("coverage")
            line = {"sample": name, "method": TITLES[method], "rows": len(sample), "level": conformal.level, **cells}
            lines.append(line | {"mean_width": figures["width"].value} | _set_sizes(task.classifies, applied, method))
        if sample.has_outcomes:
            result.suspicions.append(_undercoverage(conformal, applied))
        result.row_tables[metric_key(name)] = _by_row(applied)
    result.tables["methods"] = pd.DataFrame(lines)
    if task.classifies:
        result.tables["by_class"] = _by_class(test, task.classes)
        members = {label: np.flatnonzero(test.sample.y == k) for k, label in enumerate(task.classes)}
        tests = [
            uneven(conformal, test, rows, f"the outcome is {label}", (), "by_class") for label, rows in members.items()
        ]
        result.suspicions += clearest([each for found in tests for each in found])
    calibration = conformal.calibration
    reached = float(calibration.sample.design.shares @ calibration.bands[conformal.main].covered)
    if reached > conformal.level + 0.01 + 2 / conformal.calibration_units:
        result.notes.append(f"Many rows share one score, so the nearest level that can be had is {percent(reached)}.")
    if Proportion.of(test.bands[conformal.main].covered, test.sample.design).size < FEWEST_UNITS:
        result.inconclusive = f"Coverage cannot be told from fewer than {FEWEST_UNITS} independent rows."
    return result


def _set_sizes(classifies: bool, applied: Applied, method: str) -> dict[str, Any]:
    sizes, shares = applied.bands[method].width, applied.sample.design.shares
    return {"empty_share": shares @ (sizes == 0), "ambiguous_share": shares @ (sizes > 1)} if classifies else {}


def _undercoverage(conformal: Conformal, applied: Applied) -> Suspicion:
    covered = Proportion.of(applied.bands[conformal.main].covered, applied.sample.design)
    share = covered.estimate
    sentence = (
        f"{conformal.what.capitalize()}s calibrated on the test rows to cover "
        f"{percent(conformal.level)} cover only {with_interval(share, percent)} of the "
        f"{'other test' if applied.sample.name == 'test' else applied.sample.name} rows."
    )
    p_value = p_undercovers(covered, conformal.level, conformal.calibration_units)
    return Suspicion(UNDERCOVERAGE.name, (), share.scaled(-1, conformal.level), p_value, sentence, "methods")


def _by_row(applied: Applied) -> pd.DataFrame:
    columns: dict[str, Any] = {"row": applied.sample.positions}
    for method, bands in applied.bands.items():
        columns |= {f"{method}_{name}": values for name, values in bands.columns.items()}
    return pd.DataFrame(columns)


def _by_class(test: Applied, classes: tuple[str, ...]) -> pd.DataFrame:
    counts = np.bincount(test.sample.y.astype(int))
    lines = []
    for k in sorted(k for k in np.argsort(-counts, kind="stable")[:MOST_CLASSES] if counts[k]):
        rows = test.sample.y == k
        for method, bands in test.bands.items():
            share = Proportion.of(bands.covered[rows], test.sample.design.take(rows)).estimate
            lines.append({"class": classes[k], "method": TITLES[method], "rows": counts[k], **share.cells("coverage")})
    return pd.DataFrame(lines)


def draw(result: Result) -> list[charts.Chart]:
    table = result.tables["methods"]
    level, several = table["level"].iloc[0], table["sample"].nunique() > 1
    shared: dict[str, Any] = {"label": "sample", "color": "method"} if several else {"label": "method"}
    note = f"The dashed line is the level, {percent(level)}."
    covering: dict[str, Any] = {"value": "coverage", "title": "Coverage", "rule": level, "percent": True}
    drawn = [charts.Chart("Coverage", charts.intervals(table.dropna(), **covering, **shared), "methods", note)]
    if "by_class" in result.tables:
        spec = charts.intervals(result.tables["by_class"], label="class", color="method", **covering)
        note = "Sets that are calibrated on all rows together may reach their level by missing the rare class."
        return [*drawn, charts.Chart("Coverage of each class", spec, "by_class", note)]
    widths = charts.bars(table.drop(columns=["low", "high"]), value="mean_width", title="Mean width", **shared)
    return [*drawn, charts.Chart("Width of the intervals", widths, "methods")]


CHECK = Check(
    name="uncertainty.coverage",
    title="Conformal prediction",
    about=(
        "How wide must an interval, or how large a set of classes, be to hold the outcome nine times in ten? "
        "Conformal methods reach their level on average for any model, so judge the model by the width. Coverage "
        "falls on a later sample when it differs from the test rows. Plain quantile regression promises nothing."
    ),
    measure=measure,
    draw=draw,
    needs=[CONFORMAL],
    kinds=[UNDERCOVERAGE, UNEVEN_COVERAGE],
    order=10,
)
