"""Whether predictions match the mean outcome of the rows that get them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from secondline import charts
from secondline.checks import requirements
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats
from secondline.core.finding import Kind, Severity
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.settings import Settings
from secondline.core.words import number, percent, with_interval
from secondline.data.sample import Sample
from secondline.stats.metrics import relative_gain
from secondline.stats.recalibration import calibration_basis, calibration_table, miscalibration_p_value, recalibrated
from secondline.stats.task import Task

TWO_FOLDS_FROM = 500_000
"""With this many rows, half of them fit the four terms of a recalibration as well as four fifths do."""
FEWEST_EVENTS, FEWEST_ROWS = 10, 50
MOST_CLASSES = 10

MISCALIBRATION = Kind(
    "miscalibration",
    size="share of hold-out loss that recalibrating the predictions removes",
    thresholds=(0.005, 0.02, 0.08),
    advice="Recalibrate on rows that the model has not seen. Predictions that are too extreme suggest overfitting.",
)


@dataclass(frozen=True)
class _View:
    """One sample, and for a multiclass task one class against the rest."""

    sample: Sample
    task: Task
    y: Floats
    mean: Floats
    label: str = ""

    @property
    def name(self) -> str:
        return f"{self.sample.name}: {self.label}" if self.label else self.sample.name

    def key(self, metric: str) -> str:
        return metric_key(self.sample.name, "calibration", *filter(None, [self.label]), metric)


def measure(context: Context[Settings]) -> Result:
    result = Result(rows=len(context.case.test))
    tables, too_small = [], []
    for view in _views(context):
        design = view.sample.design
        table = calibration_table(view.task, view.y, view.mean, design, 10)
        tables.append(table.assign(sample=view.name)[["sample", "rows", "predicted", "observed", "low", "high"]])
        result.metrics[view.key("bias")] = design.mean(view.mean - view.y)
        result.metrics[view.key("error")] = float(table["share"] @ (table["observed"] - table["predicted"]).abs())
        if view.sample.name == "train":
            continue
        if _too_few(view):
            too_small.append(view.name)
        else:
            result.suspicions.append(suspicion := _test(context, view, table))
            result.metrics[view.key("gain")] = suspicion.size
    result.tables["bins"] = pd.concat(tables, ignore_index=True)
    if too_small:
        result.inconclusive = f"Too few rows or events to test the calibration of {', '.join(too_small)}."
    return result


def _views(context: Context[Settings]) -> list[_View]:
    case = context.case
    if case.task.name != "multiclass":
        return [_View(s, case.task, s.y, case.predictions[s.name]) for s in case.samples.values() if s.has_outcomes]
    commonest = np.argsort(-np.bincount(case.test.y.astype(int)), kind="stable")[:MOST_CLASSES]
    return [
        _View(s, Task("binary"), (s.y == k).astype(float), case.predictions[s.name][:, k], case.task.classes[k])
        for s in case.holdouts
        if s.has_outcomes
        for k in sorted(commonest)
    ]


def _too_few(view: _View) -> bool:
    size = view.sample.design.effective_size
    rates = (view.sample.design.shares @ values for values in (view.y, view.mean))
    return size < FEWEST_ROWS or (view.task.classifies and max(min(p, 1 - p) for p in rates) * size < FEWEST_EVENTS)


def _test(context: Context[Settings], view: _View, table: pd.DataFrame) -> Suspicion:
    task, design = view.task, view.sample.design
    basis = calibration_basis(task, view.mean, design)
    folds = design.folds(5 if len(view.y) < TWO_FOLDS_FROM else 2, context.rng(view.sample.name))
    corrected = recalibrated(task, view.y, view.mean, basis, design, folds)
    gain = design.estimate(relative_gain(task.loss(view.y, view.mean), task.loss(view.y, corrected), design))
    cost = table["share"] * (table["observed"] - table["predicted"]) ** 2 / task.variance(table["predicted"].to_numpy())
    worst = table.loc[cost.idxmax()]
    spell = percent if task.classifies else number
    subject = f"Probabilities of {view.label}" if view.label else "Predictions"
    # The test is sharper than the gain's interval, so a real fault may come with a gain that is not yet sure.
    remedy, ceiling = "though these are too few to size the gain from recalibrating", Severity.LOW
    if gain.low > 0:
        cut = with_interval(gain.within(-np.inf, 1), percent)
        remedy, ceiling = f"and recalibrating them would cut {task.loss_name} by {cut}", Severity.HIGH
    sentence = (
        f"{subject} are {_manner(view, basis, corrected)} on {view.sample.name} rows, {remedy}. Where the model says "
        f"{spell(worst['predicted'])}, the outcome averages {spell(worst['observed'])}."
    )
    p_value = miscalibration_p_value(task, view.y, view.mean, basis, design)
    return Suspicion(MISCALIBRATION.name, (), gain, p_value, sentence, "bins", ceiling=ceiling)


def _manner(view: _View, basis: Floats, corrected: Floats) -> str:
    """In words, the direction that the correction mostly takes."""
    shift = view.task.link(corrected) - view.task.link(view.mean)
    along = basis.T @ (view.sample.design.shares * shift)
    direction = int(np.abs(along).argmax())
    if direction > 1:
        return "miscalibrated"
    return [("too high", "too low"), ("too extreme", "too timid")][direction][int(along[direction] > 0)]


def draw(result: Result) -> list[charts.Chart]:
    chart = charts.lines(
        result.tables["bins"],
        x="predicted",
        y="observed",
        x_title="Mean prediction",
        y_title="Mean outcome",
        color="sample",
        points=True,
        diagonal=True,
    )
    return [charts.Chart("Outcome against prediction, by tenth of the rows", chart, "bins")]


CHECK = Check(
    name="performance.calibration",
    title="Calibration",
    about=(
        "Do outcomes average what was predicted, at every level? A calibrated model follows the diagonal, within "
        "the bands. Good calibration says nothing about ranking, and it can hide errors that cancel between segments."
    ),
    measure=measure,
    draw=draw,
    requires=[requirements.outcomes],
    kinds=[MISCALIBRATION],
    order=20,
)
