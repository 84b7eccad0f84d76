"""What each sample and each column holds."""

import numpy as np
import pandas as pd

from secondline import charts
from secondline.checks.step import Check, Context
from secondline.core.result import Result, metric_key
from secondline.core.schema import Column
from secondline.core.settings import Settings
from secondline.core.words import percent
from secondline.data.sample import Sample
from secondline.stats.binning import quantiles

SHOWN = 20


def measure(context: Context[Settings]) -> Result:
    case = context.case
    described = case.samples.get("train", case.test)
    result = Result(rows=len(described), notes=[f"The columns are described on the {described.name} rows."])
    samples = []
    for sample in case.samples.values():
        line: dict[str, object] = {"sample": sample.name, "rows": len(sample)}
        result.metrics[metric_key(sample.name, "rows")] = len(sample)
        if sample.has_outcomes and case.task.name != "multiclass":
            mean = sample.design.mean(sample.y)
            result.metrics[metric_key(sample.name, "target_mean")] = mean
            line["event_rate" if case.task.classifies else "target_mean"] = mean.value
        samples.append(line)
    columns = [_describe(column, described, column.name in case.model.schema) for column in case.features]
    result.tables = {"samples": pd.DataFrame(samples), "columns": pd.DataFrame(columns)}
    return result


def _describe(column: Column, sample: Sample, used: bool) -> dict[str, object]:
    values = sample.column(column.name)
    measured = column.measured(values)
    present, weights = (values, sample.weights) if measured.all() else (values[measured], sample.weights[measured])
    typical = ""
    if column.categorical and len(present):
        mass = np.bincount(present.astype(int), weights)
        typical = f"commonest: {column.spell(float(mass.argmax()))} ({percent(mass.max() / sample.weights.sum())})"
    elif len(present):
        low, middle, high = map(column.spell, quantiles(present, np.array([0.01, 0.5, 0.99]), weights))
        typical = f"median {middle}; 98% from {low} to {high}"
    return {
        "column": column.name,
        "type": column.kind,
        "model_input": "yes" if used else "no",
        "distinct": len(np.unique(present)),
        "missing_share": float(sample.design.shares[~measured].sum()),
        "typical": typical,
    }


def draw(result: Result) -> list[charts.Chart]:
    table = result.tables["columns"]
    if table.empty or not table["missing_share"].any():
        return []
    gaps = table[table["missing_share"] > 0].nlargest(SHOWN, "missing_share")[["column", "missing_share"]]
    chart = charts.bars(
        gaps, label="column", value="missing_share", title="Share missing or specially coded", percent=True
    )
    return [charts.Chart("Missing values", chart, "columns")]


CHECK = Check(
    name="data.profile",
    title="Samples and columns",
    about=(
        "What was read: the size of each sample, and the type, range and missing values of each column. Check it "
        "against what the developer described. Ignored and identifying columns are not shown."
    ),
    measure=measure,
    draw=draw,
    order=5,
)
