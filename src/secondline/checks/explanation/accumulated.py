"""Where partial dependence extrapolates, and the accumulated effects that do not."""

import pandas as pd
from pydantic import Field

from secondline.charts import Chart, explanations
from secondline.charts.explanations import EXTRAPOLATES
from secondline.checks.explanation import dependence
from secondline.checks.explanation.subject import ASSOCIATION, NEEDS, Study
from secondline.checks.step import Check, Context
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion
from secondline.core.settings import Settings
from secondline.core.words import listed, percent

TOTAL_FEATURES, TOTAL_BINS = 6, 20

EXTRAPOLATED = Kind(
    name="extrapolated_effect",
    size="the share of a partial dependence's altered rows that lie outside the data",
    thresholds=(EXTRAPOLATES, 0.3, 0.5),
    advice="Read the accumulated local effects of these features instead, and their importance as a group.",
)


class AccumulatedSettings(Settings):
    bins: int = Field(40, ge=2, le=100)
    """The most quantile bins along a number."""


def measure(context: Context[AccumulatedSettings]) -> Result:
    study, curves = Study(context), context.need(dependence.CHECK).tables["partial_dependence"]
    partner, shares = context.need(ASSOCIATION).partner, explanations.outside_the_data(curves)
    lines = [(name, share, *partner(study.schema.index(name))) for name, share in shares.items()]
    reach = pd.DataFrame(lines, columns=["feature", "extrapolated_share", "closest_feature", "correlation"])
    flagged = reach["extrapolated_share"] >= EXTRAPOLATES
    order = [study.schema.index(name) for name in (*reach["feature"][flagged], *reach["feature"][~flagged])]
    numbers = [j for j in order if not study.schema[j].categorical][:TOTAL_FEATURES]
    result = study.result(
        extrapolation=reach.sort_values("extrapolated_share", ascending=False, kind="stable", ignore_index=True),
        accumulated=study.effects(lambda effects: effects.accumulated(order, context.settings.bins)),
        total_derivative=study.effects(lambda effects: effects.total_derivative(numbers, TOTAL_BINS, 1)),
    )
    worst = result.tables["extrapolation"].iloc[0]
    result.metrics["largest_extrapolated_share"] = float(worst["extrapolated_share"])
    names = tuple(reach["feature"][flagged]) or (worst["feature"],)
    sentence = (
        f"The partial dependence of {listed(names)} is partly an extrapolation: for {worst['feature']}, which moves "
        f"with {worst['closest_feature']}, {percent(worst['extrapolated_share'])} of the altered rows lie outside "
        "the data."
    )
    size = Estimate(float(worst["extrapolated_share"]))
    result.suspicions.append(
        Suspicion(EXTRAPOLATED.name, names, size, None, sentence, "extrapolation", claim="observation")
    )
    if flagged.any():
        result.notes.append(f"Partial dependence extrapolates for {listed(names, 12)}, so those come first.")
    return result


def draw(result: Result) -> list[Chart]:
    drawn = explanations.by_output(result.tables["accumulated"], "accumulated", explanations.accumulated_effects)
    return drawn + explanations.by_output(
        result.tables["total_derivative"], "total_derivative", explanations.total_derivative
    )


CHECK = Check(
    name="explanation.accumulated",
    title="Accumulated effects",
    about=(
        "What does a feature do to rows that really have about that value? Accumulated local effects (ALE) stay "
        "within the data, so prefer them where partial dependence extrapolates. The total effect (ATDEV) adds what "
        "comes through the numeric features that move with it."
    ),
    measure=measure,
    draw=draw,
    kinds=[EXTRAPOLATED],
    settings=AccumulatedSettings,
    needs=[*NEEDS, ASSOCIATION, dependence.CHECK],
    order=45,
)
