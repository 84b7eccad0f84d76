"""A team's own check: does the model under-predict where it matters most? A plan names it in `own_checks`."""

import numpy as np
import pandas as pd

from secondline import charts
from secondline.checks import requirements
from secondline.checks.step import Check, Context
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion
from secondline.core.settings import Settings
from secondline.core.words import percent, with_interval
from secondline.stats.binning import quantiles

UNDERESTIMATED_RISK = Kind(
    "underestimated_risk",
    size="event rate less the mean prediction, among the highest scores",
    thresholds=(0.02, 0.05, 0.10),
    advice="Add a margin of conservatism to the highest scores.",
)


class Tail(Settings):
    share: float = 0.1


def measure(context: Context[Tail]) -> Result:
    test, predicted = context.case.test, context.case.predictions["test"]
    top = predicted >= quantiles(predicted, np.array([1 - context.settings.share]), test.weights)
    design = test.design.take(top)
    shortfall = design.average(test.y[top] - predicted[top])
    size = design.estimate(shortfall)
    sentence = f"Among the highest scores, events exceed predictions by {with_interval(size, percent)} of rows."
    rates = {"predicted": predicted[top], "observed": test.y[top]}
    table = pd.DataFrame([{"rate": name, **design.mean(values).cells()} for name, values in rates.items()])
    return Result(
        metrics={"riskiest_tenth.shortfall": size},
        tables={"rates": table},
        suspicions=[Suspicion(UNDERESTIMATED_RISK.name, (), size, design.p_above(shortfall), sentence, "rates")],
        rows=int(top.sum()),
    )


def draw(result: Result) -> list[charts.Chart]:
    chart = charts.intervals(result.tables["rates"], label="rate", value="value", title="Event rate")
    return [charts.Chart("The highest scores", chart, "rates")]


CHECK = Check(
    name="performance.riskiest_tenth",
    title="The riskiest tenth",
    about="Are events more frequent than predicted among the highest scores? Over-prediction is not tested.",
    measure=measure,
    draw=draw,
    settings=Tail,
    requires=[requirements.outcomes, requirements.task("binary")],
    kinds=[UNDERESTIMATED_RISK],
)
