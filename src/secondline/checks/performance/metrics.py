"""The task's metrics on every sample, with intervals."""

from typing import Any

import numpy as np
import pandas as pd

from secondline import charts
from secondline.checks import requirements
from secondline.checks.step import Check, Context
from secondline.core.result import Result, metric_key
from secondline.core.settings import Settings
from secondline.stats.metrics import METRICS, Ranking, headline_metric, measure_all

ROC_POINTS = 101


def measure(context: Context[Settings]) -> Result:
    case = context.case
    result = Result(rows=len(case.test))
    lines, curves = [], []
    for sample in (each for each in case.samples.values() if each.has_outcomes):
        predictions = case.predictions[sample.name]
        ranking = Ranking(sample.y, predictions, sample.design) if case.task.name == "binary" else None
        for key, statistic in measure_all(case.task, sample.y, predictions, sample.design, ranking).items():
            metric = METRICS[key]
            estimate = sample.design.estimate(statistic).within(metric.lowest, metric.highest)
            result.metrics[metric_key(sample.name, key)] = estimate
            lines.append({"metric": metric.title, "sample": sample.name, **estimate.cells(), "rows": len(sample)})
        if ranking and ranking.defined:
            curves.append(_roc(ranking).assign(sample=sample.name))
            result.curves[metric_key(sample.name, "roc")] = list(enumerate(curves[-1]["events_flagged"]))
    result.tables["metrics"] = table = by_metric(lines)
    if curves:
        result.tables["roc"] = pd.concat(curves, ignore_index=True)
    if np.isnan(table["value"]).any():
        result.notes.append(f"{METRICS[headline_metric(case.task)].title} is undefined on a sample with one outcome.")
    return result


def by_metric(lines: list[dict[str, Any]]) -> pd.DataFrame:
    """A table with each metric's lines together, the headline metric first."""
    table = pd.DataFrame(lines)
    return table.iloc[np.argsort(pd.factorize(table["metric"])[0], kind="stable")].reset_index(drop=True)


def _roc(ranking: Ranking) -> pd.DataFrame:
    others, events = (np.append(0.0, shares[::-1]) for shares in ranking.roc())
    grid = np.linspace(0, 1, ROC_POINTS)
    return pd.DataFrame({"others_flagged": grid, "events_flagged": np.interp(grid, others, events)})


def draw(result: Result) -> list[charts.Chart]:
    table = result.tables["metrics"]
    headline = table["metric"].iloc[0]
    by_sample = charts.intervals(table[table["metric"] == headline], label="sample", value="value", title=headline)
    drawn = [charts.Chart(f"{headline} by sample", by_sample, "metrics")]
    if "roc" in result.tables:
        roc = charts.lines(
            result.tables["roc"],
            x="others_flagged",
            y="events_flagged",
            x_title="Share of non-events flagged",
            y_title="Share of events flagged",
            color="sample",
            diagonal=True,
            percent="xy",
        )
        drawn.append(charts.Chart("ROC curve", roc, "roc"))
    return drawn


CHECK = Check(
    name="performance.metrics",
    title="Metrics",
    about=(
        "How well does the model predict each sample? The 95% intervals show how far a figure could move on "
        "other rows from the same population. Figures on the training rows flatter the model."
    ),
    measure=measure,
    draw=draw,
    requires=[requirements.outcomes],
    order=10,
)
