"""Error rates, ranking and calibration by group."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from secondline import charts
from secondline.case.case import Case
from secondline.checks import requirements
from secondline.checks.fairness.groups import GROUPS
from secondline.checks.fairness.partition import Group, Partition, unsigned
from secondline.checks.step import Check, Context
from secondline.core.arrays import Mask
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion
from secondline.core.settings import Settings
from secondline.core.words import number, percent, with_interval
from secondline.stats.metrics import METRICS, headline_metric, loss_metric, measure_all
from secondline.stats.proportions import Proportion, difference, p_nonzero
from secondline.stats.recalibration import calibration_table

FEWEST_OF_AN_OUTCOME = 5
CURVE_BINS, MOST_CURVES = 5, 6
RATE_TITLES = {
    "good_declined": "Good outcomes declined",
    "bad_accepted": "Bad outcomes accepted",
    "bad_among_accepted": "Bad outcomes among the accepted",
}
BIAS = "Mean prediction less mean outcome"

ERROR_GAP = Kind(
    "error_gap",
    size="how many more of a group's good outcomes are declined than of the reference group's, as a share",
    thresholds=(0.05, 0.10, 0.20),
    advice="Where groups differ in risk, a calibrated model cannot equalise their error rates too: record why.",
    explained_by=("disparity",),
)
GROUP_BIAS = Kind(
    "group_bias",
    size="difference between two groups in the mean error of the prediction, in standard deviations of the outcome",
    thresholds=(0.05, 0.10, 0.20),
    advice="One score means different risks in these groups. Look for an input that is missing or means less in one.",
)
_COLUMNS = ["attribute", "group", "measure", "rows", "value", "low", "high"]


def error_masks(case: Case, accepted: Mask) -> dict[str, tuple[Mask, Mask]]:
    """For each error rate of a binary task, the rows that count and those among which they are counted."""
    bad = case.test.y == (case.decision.high_score == "bad")
    return {"good_declined": (~accepted, ~bad), "bad_accepted": (accepted, bad), "bad_among_accepted": (bad, accepted)}


def measure(context: Context[Settings]) -> Result:
    case, groups = context.case, context.need(GROUPS)
    masks = error_masks(case, groups.accepted) if case.task.name == "binary" else {}
    titles = {key: metric.title for key, metric in METRICS.items()} | RATE_TITLES | {"bias": BIAS}
    result = Result(rows=len(case.test), notes=[*groups.notes, *groups.limits])
    levels: list[list[object]] = []
    gaps: list[list[object]] = []
    curves = []
    for partition in groups.partitions:
        figures = {group: _figures(case, group, masks) for group in partition.groups if group.comparable}
        for key in next(iter(figures.values()), ()):
            apart = {g: difference(figures[g][key], figures[partition.reference][key]) for g in partition.others}
            for lines, estimates in ((levels, {g: each[key] for g, each in figures.items()}), (gaps, apart)):
                # Intersections show their gaps in the rates that matter most, which keeps the tables short.
                if partition.single or (lines is gaps and key in ("good_declined", "bad_accepted", "auc", "bias")):
                    lines += [
                        [partition.name, g.label, titles[key], len(g.rows), *each.cells().values()]
                        for g, each in estimates.items()
                    ]
            apart = {g: gap for g, gap in apart.items() if g.known and not math.isnan(gap.value)}
            if apart:
                result.metrics[partition.key(f"{key}_gap")] = max(
                    map(unsigned, apart.values()), key=lambda gap: gap.value
                )
            if partition.single:
                result.suspicions += [s for g, gap in apart.items() if (s := _observe(case, partition, g, key, gap))]
        if partition.single and case.task.name != "multiclass":
            largest = sorted(figures, key=lambda group: -len(group.rows))[:MOST_CURVES]
            curves += [_calibration(case, partition, group) for group in figures if group in largest]
    result.tables["by_group"] = pd.DataFrame(levels, columns=_COLUMNS)
    result.tables["gaps"] = pd.DataFrame(gaps, columns=_COLUMNS).rename(columns={"value": "gap_from_reference"})
    if curves:
        result.tables["calibration"] = pd.concat(curves, ignore_index=True)
    if not gaps:
        result.inconclusive = "No two groups have enough rows to compare."
    return result


def _figures(case: Case, group: Group, masks: dict[str, tuple[Mask, Mask]]) -> dict[str, Estimate]:
    task, design = case.task, group.design
    y, scores = case.test.y[group.rows], case.predictions["test"][group.rows]
    figures = {key: group.rate(*pair).estimate for key, pair in masks.items()}
    statistics = measure_all(task, y, scores, design)
    for key in (headline_metric(task), loss_metric(task)):
        figures[key] = design.estimate(statistics[key]).within(METRICS[key].lowest, METRICS[key].highest)
    if task.name == "binary":
        if min(y.sum(), len(y) - y.sum()) < FEWEST_OF_AN_OUTCOME:
            figures["auc"] = Estimate(figures["auc"].value)
        # With few events the residuals' own spread is too small, so the interval is at least the outcome rate's.
        if y.sum() < 2 * FEWEST_OF_AN_OUTCOME or len(y) - y.sum() < 2 * FEWEST_OF_AN_OUTCOME:
            rate = Proportion.of(y, design).estimate
            wide = Estimate(rate.value, rate.low, rate.high, (rate.high - rate.low) / 2)
            return figures | {"bias": wide.scaled(-1, float(design.shares @ scores))}
    return figures if task.name == "multiclass" else figures | {"bias": design.mean(scores - y)}


def _observe(case: Case, partition: Partition, group: Group, key: str, gap: Estimate) -> Suspicion | None:
    who, other = partition.naming(group), partition.naming(partition.reference)
    if key == "good_declined" and case.decision.threshold is not None:
        kind, size = ERROR_GAP, gap
        points = with_interval(gap.scaled(100), lambda value: number(value, 2))
        sentence = f"Good outcomes with {who} are declined {points} points more often than those with {other}."
    elif key == "bias":
        y, shares = case.test.y, case.test.design.shares
        spread, sign = math.sqrt(shares @ (y - shares @ y) ** 2) or math.nan, math.copysign(1, gap.value)
        kind, size = GROUP_BIAS, gap.scaled(sign / spread)
        spell: Callable[[float], str] = percent if case.task.classifies else number
        sentence = (
            f"Set against their outcomes, predictions for {who} run {with_interval(gap.scaled(sign), spell)} "
            f"{'higher' if sign > 0 else 'lower'} than for {other}."
        )
    else:
        return None
    return Suspicion(kind.name, partition.attributes, size, p_nonzero(gap), sentence, "gaps", claim="observation")


def _calibration(case: Case, partition: Partition, group: Group) -> pd.DataFrame:
    y, scores = case.test.y[group.rows], case.predictions["test"][group.rows]
    count = int(np.clip(len(y) // 50, 2, CURVE_BINS))
    table = calibration_table(case.task, y, scores, group.design, count)
    table = table.assign(attribute=partition.name, group=group.label)
    return table[["attribute", "group", "rows", "predicted", "observed", "low", "high"]]


def draw(result: Result) -> list[charts.Chart]:
    table, drawn = result.tables["by_group"].dropna(subset="value"), []
    if len(table):
        table = table.assign(label=table["attribute"] + " " + table["group"])
        table = table[table["label"].isin(table["label"].unique()[:20])]
        spec = charts.panels(
            table,
            by="measure",
            draw=lambda part: charts.intervals(
                part, label="label", value="value", title="", percent=part["measure"].iloc[0] in RATE_TITLES.values()
            ),
            columns=2,
        )
        drawn.append(charts.Chart("Errors and accuracy by group", spec, "by_group"))
    if "calibration" in result.tables:
        curves = result.tables["calibration"]
        axes: dict[str, Any] = {"x": "predicted", "y": "observed", "x_title": "Prediction", "y_title": "Mean outcome"}
        spec = charts.panels(
            curves.assign(label=curves["attribute"] + " " + curves["group"]),
            by="label",
            draw=lambda part: charts.lines(part, **axes, points=True, diagonal=True),
        )
        drawn.append(
            charts.Chart("Calibration by group", spec, "calibration", "A calibrated group follows the dashes.")
        )
    return drawn


CHECK = Check(
    name="fairness.errors",
    title="Errors by group",
    about=(
        "Does the model err more, rank worse or mean something else for one group? Gaps are a group's figure less the "
        "reference group's. Outcomes are known only for those once accepted, which may itself have been uneven."
    ),
    measure=measure,
    draw=draw,
    requires=[requirements.outcomes],
    needs=[GROUPS],
    kinds=[ERROR_GAP, GROUP_BIAS],
    order=20,
)
