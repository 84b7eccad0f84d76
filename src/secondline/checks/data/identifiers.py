"""Columns that name rows, and whether the model's predictions depend on them."""

import numpy as np
import pandas as pd
from pydantic import Field

from secondline.checks.step import Check, Context
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind, Severity
from secondline.core.result import Result, Suspicion
from secondline.core.settings import Settings
from secondline.core.words import percent

IDENTIFIER = Kind(
    "identifier",
    size="share of the column's values that are distinct",
    thresholds=(0.5, 0.5, 0.5),
    advice="Refit without it: what a model learns from an identifier does not carry over to new rows.",
)


class IdentifierSettings(Settings):
    most_rows: int = Field(5_000, ge=100)
    """An identifier is shuffled among this many random rows at most."""


def measure(context: Context[IdentifierSettings]) -> Result:
    case = context.case
    result = Result(metrics={"identifiers": len(case.identifiers)}, rows=sum(map(len, case.samples.values())))
    lines = []
    for name in case.identifiers:
        values = np.concatenate([sample.column(name) for sample in case.samples.values()])
        values = values[~np.isnan(values)]
        distinct, moved = Estimate(len(np.unique(values)) / len(values)), _share_moved(context, name)
        lines.append({"column": name, "distinct_share": distinct.value, "predictions_moved_by_shuffling": moved})
        if moved:
            sentence = f"The model depends on {name}, which looks like an identifier: shuffling it moves "
            sentence += f"{percent(moved)} of predictions."
            found = Suspicion(IDENTIFIER.name, (name,), distinct, None, sentence, "columns", ceiling=Severity.MEDIUM)
        else:
            sentence = f"{name} looks like an identifier, so it is left out of benchmarks, searches and tables."
            advice = "List it under `ignore` to confirm."
            found = Suspicion(IDENTIFIER.name, (name,), distinct, None, sentence, "columns", advice, "observation")
        result.suspicions.append(found)
    if lines:
        result.tables["columns"] = pd.DataFrame(lines)
        if len(case.samples.get("train", case.test)) > context.settings.most_rows:
            most = context.settings.most_rows
            error = percent(0.5 / most**0.5)
            result.notes.append(f"{most:,} random rows were shuffled: a share's standard error is at most {error}.")
    else:
        result.notes.append("No column looks like an identifier.")
    return result


def _share_moved(context: Context[IdentifierSettings], name: str) -> float:
    """A function receives every column, so only its predictions show which it uses."""
    model = context.case.model
    if name not in model.schema or model.cannot_predict:
        return 0.0
    rng = context.rng(name)
    X = (
        context.case.samples.get("train", context.case.test)
        .at_most(context.settings.most_rows, rng)
        .matrix(model.schema)
    )
    before = model.predict(X)
    X[:, model.schema.index(name)] = rng.permutation(X[:, model.schema.index(name)])
    return float((~np.isclose(model.predict(X), before, rtol=1e-9, atol=0)).reshape(len(X), -1).any(axis=1).mean())


CHECK = Check(
    name="data.identifiers",
    title="Identifiers",
    about=(
        "Which columns name rows instead of describing them, and does the model depend on one? They are recognised "
        "by being nearly all distinct and being text, a counter, or named as an identifier."
    ),
    measure=measure,
    settings=IdentifierSettings,
    kinds=[IDENTIFIER],
    order=30,
)
