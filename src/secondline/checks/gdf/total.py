"""Each model's GDF, beside its train-test gap and its ArPPV."""

import numpy as np
import pandas as pd

from secondline import charts
from secondline.checks.gdf.refits import FREEDOM, MODEL
from secondline.checks.robustness.sweep import SETUP, SWEEP
from secondline.checks.shared.benchmarks import BENCHMARKS
from secondline.checks.shared.refit import REFIT
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.settings import Settings
from secondline.core.words import listed, number, percent, with_interval
from secondline.data.sample import Sample
from secondline.models.benchmarks import title_of
from secondline.stats.proportions import difference, p_nonzero, ratio
from secondline.stats.task import Task

EXCESS_FREEDOM = Kind(
    "excess_freedom",
    size="the model's GDF, as a multiple of that of a benchmark that predicts as well",
    thresholds=(2.0, 5.0, 20.0),
    advice="Ask what the extra complexity buys. A more regularised fit would be steadier from one refit to the next.",
)
FEWEST_EXTRA = 20
"""A handful of parameters more is nothing to report, whatever their ratio."""


def measure(context: Context[Settings]) -> Result:
    case, freedom, benchmarks = context.case, context.need(FREEDOM), context.optional(BENCHMARKS) or {}
    sweep, setup = context.optional(SWEEP), context.optional(SETUP)
    changes = sweep[setup.settings.budget] if sweep and setup else {}
    result, lines, losses = Result(rows=len(freedom.rows), notes=[context.need(REFIT)]), [], {}
    for name, total in freedom.totals.items():
        predictions = case.predictions if name == MODEL else benchmarks[name].predictions
        train, losses[name] = (_mean_loss(case.task, s, predictions[s.name]) for s in (case.train, case.test))
        arppv = np.nan
        if setup and name in changes:
            shared = slice(min(map(len, changes.values())))
            arppv = setup.sample.design.take(shared).mean(changes[name]["rppv"].to_numpy()[shared]).value
        line = {"model": "Model" if name == MODEL else title_of(name), **total.cells("gdf")}
        line |= {"refits": freedom.refits[name], "train_loss": train, "test_loss": losses[name]}
        lines.append(line | {"gap": losses[name] - train, "arppv": arppv})
        result.metrics[metric_key(*(() if name == MODEL else ("benchmark", name)), "total")] = total
    own = freedom.totals[MODEL]
    result.metrics |= {"standard_error": own.se, "per_row": own.value / result.rows, "refits": freedom.refits[MODEL]}
    result.tables["models"] = pd.DataFrame(lines)
    result.notes += _notes(context)
    if own.se > 0.25 * max(abs(own.value), 1):
        result.inconclusive = "The refits differ too much for this budget to settle the GDF."
    if as_good := [name for name in losses if name != MODEL and losses[name] <= losses[MODEL]]:
        result.suspicions = _needless(context, min(as_good, key=lambda name: freedom.totals[name].high), losses)
    return result


def _mean_loss(task: Task, sample: Sample, predictions: Floats) -> float:
    """A benchmark has no prediction for training rows that it was not fitted to."""
    if not sample.has_outcomes:
        return np.nan
    losses = task.loss(sample.y, predictions)
    return float(np.average(np.nan_to_num(losses), weights=sample.weights * ~np.isnan(losses)))


def _notes(context: Context[Settings]) -> list[str]:
    case, freedom = context.case, context.need(FREEDOM)
    notes = [f"In the table, losses are {case.task.loss_name}, and ArPPV is on the rows that all models share."]
    if len(freedom.rows) < len(case.train):
        notes.append(
            f"Refits use a random {len(freedom.rows):,} of {len(case.train):,} rows. The GDF and its interval are "
            "those of a fit to so many: more rows give more."
        )
    errors = {name: total.se / max(abs(total.value), 1) for name, total in freedom.totals.items()}
    if short := [
        f"{'the model' if name == MODEL else title_of(name)} ({percent(error)})"
        for name, error in errors.items()
        if error > freedom.precision
    ]:
        notes.append(
            f"The budget of refits left a standard error above {percent(freedom.precision)} for {listed(short)}."
        )
    return notes


def _needless(context: Context[Settings], name: str, losses: dict[str, float]) -> list[Suspicion]:
    freedom = context.need(FREEDOM)
    own, theirs = freedom.totals[MODEL], freedom.totals[name]
    if own.value - theirs.value < FEWEST_EXTRA:
        return []
    sentence = (
        f"The model spends {with_interval(own)} degrees of freedom on {len(freedom.rows):,} training rows. A benchmark "
        f"({title_of(name)}) does as well with {number(theirs.value)}: its test {context.case.task.loss_name} is "
        f"{number(losses[name])} against {number(losses[MODEL])}."
    )
    p_value = min(1.0, p_nonzero(difference(own, theirs)) * (len(losses) - 1))
    return [Suspicion(EXCESS_FREEDOM.name, (), ratio(own, theirs), p_value, sentence, "models", claim="observation")]


def draw(result: Result) -> list[charts.Chart]:
    table = result.tables["models"]
    drawn = [
        charts.Chart(
            "Degrees of freedom of each model",
            charts.bars(table, label="model", value="gdf", title="Degrees of freedom"),
            "models",
        )
    ]
    if len(gaps := table[["model", "gdf", "gap"]].dropna()) > 1:
        spec = charts.scatter(gaps, x="gdf", y="gap", x_title="GDF", y_title="Test less training loss", label="model")
        drawn.append(charts.Chart("Degrees of freedom against the train-test gap", spec, "models"))
    return drawn


CHECK = Check(
    name="gdf.total",
    title="Generalized degrees of freedom",
    about=(
        "How many parameters is the model worth? It is refitted on slightly altered outcomes, and the GDF adds up "
        "how far each fitted value follows its own outcome. For least squares that is the number of coefficients. "
        "Settings stay fixed, so the freedom spent on tuning and on choosing inputs is not counted."
    ),
    measure=measure,
    draw=draw,
    needs=[FREEDOM, REFIT],
    wants=[BENCHMARKS, SWEEP, SETUP],
    kinds=[EXCESS_FREEDOM],
    order=10,
)
