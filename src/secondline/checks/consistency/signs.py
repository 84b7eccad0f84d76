"""Whether each feature's average effect has the expected sign."""

from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from secondline import charts
from secondline.checks.consistency.monotone import testable
from secondline.checks.consistency.probe import Probe, one_score, require_names
from secondline.checks.consistency.reversals import ranks
from secondline.checks.shared.predictor import PREDICTOR
from secondline.checks.step import Check, Context
from secondline.core.arrays import draw_by_weight
from secondline.core.errors import NotApplicable
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.settings import Settings
from secondline.core.words import with_interval

NONE_LISTED = "The plan lists no expected signs (set `expected` under checks: consistency.signs)."

WRONG_SIGN = Kind(
    "wrong_sign",
    size="mean move against the expected sign between two random values, in standard deviations of the score",
    thresholds=(0.02, 0.10, 0.30),
    advice="Look for a correlated input that takes the effect over, a coding error, or selection in the data.",
    explained_by=("non_monotone",),
)


class SignSettings(Settings):
    expected: dict[str, Literal["positive", "negative"]] = {}
    """By feature: positive if higher values should raise the prediction on average."""
    rows: int = Field(10_000, ge=1)
    """The most test rows to try."""


def measure(context: Context[SignSettings]) -> Result:
    case, predictor, expected = context.case, context.need(PREDICTOR), context.settings.expected
    names, skipped = testable(case, expected)
    if not names:
        raise NotApplicable(" ".join(skipped))
    probe = Probe.draw(context, predictor, context.settings.rows)
    result, lines, held, design = probe.result(case), [], predictor.hold(probe.X), probe.sample.design
    result.notes += skipped
    for name in names:
        column, position = predictor.schema[name], predictor.schema.index(name)
        values = probe.X[:, position]
        chances = design.shares * column.measured(values)
        if not chances.any():
            result.notes.append(f"{name} has no measured value.")
            continue
        pairs = values[draw_by_weight(chances, 2 * len(values), context.rng(name))].reshape(2, -1)
        first, second = held.output([position], pairs[:, :, None])
        rises = np.sign(ranks(column, pairs[1]) - ranks(column, pairs[0]))
        effect = design.average((second - first) * rises / probe.spread)
        estimate = result.metrics[metric_key("sign", name)] = design.estimate(effect)
        contrary = effect.scaled(-1 if expected[name] == "positive" else 1)
        lines.append({"feature": name, "expected": expected[name], **estimate.cells("effect")})
        lines[-1]["contrary"] = contrary.value > 0
        size = design.estimate(contrary)
        sentence = (
            f"The effect of {name} should be {expected[name]}, but on average a higher value "
            f"{'lowers' if expected[name] == 'positive' else 'raises'} the score by {with_interval(size)} standard "
            "deviations."
        )
        result.suspicions.append(Suspicion(WRONG_SIGN.name, (name,), size, design.p_above(contrary), sentence, "signs"))
    if not lines:
        raise NotApplicable(" ".join(result.notes))
    result.tables["signs"] = pd.DataFrame(lines)
    return result


def draw(result: Result) -> list[charts.Chart]:
    table = result.tables["signs"].sort_values("contrary", ascending=False, kind="stable").head(20)
    table = table.assign(feature=table["feature"] + " (expected " + table["expected"] + ")")
    title = "Mean effect of a higher value, in standard deviations of the score"
    spec = charts.bars(table, label="feature", value="effect", title=title, rule=0, highlight="contrary")
    return [charts.Chart("Average effects against their expected signs", spec, "signs")]


CHECK = Check(
    name="consistency.signs",
    title="Expected signs",
    about=(
        "On average, does a higher value move the score the expected way? Each row is scored at two random values of "
        "the feature. This asks less than a declared direction: a U-shape or a local reversal can pass."
    ),
    measure=measure,
    draw=draw,
    settings=SignSettings,
    idle=lambda settings: "" if settings.expected else NONE_LISTED,
    validate=lambda case, settings: require_names("consistency.signs", settings.expected, case.schema.names),
    requires=[one_score],
    needs=[PREDICTOR],
    kinds=[WRONG_SIGN],
    order=20,
)
