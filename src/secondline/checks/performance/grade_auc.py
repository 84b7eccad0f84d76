"""The AUC of the grades against that of the initial validation."""

import math

import pandas as pd

from secondline import charts
from secondline.checks import requirements
from secondline.checks.performance.grading import GRADING, badness, rating_of
from secondline.checks.step import Check, Context
from secondline.core.errors import NotApplicable
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.settings import Settings
from secondline.core.words import number, with_interval
from secondline.stats import rating
from secondline.stats.metrics import Ranking

FEWEST_OF_AN_OUTCOME = 10

WEAKER_RANKING = Kind(
    "weaker_ranking",
    size="fall in the grades' AUC since the initial validation",
    thresholds=(0.02, 0.05, 0.10),
    advice="See the drift stage: a narrower population lowers AUC as surely as a model that has aged.",
)


def measure(context: Context[Settings]) -> Result:
    case, grading = context.case, context.need(GRADING)
    initial, initial_variance = rating_of(case).initial_auc, 0.0
    result = Result(rows=len(case.test), notes=grading.notes(case.holdouts))
    if initial is None:
        result.notes.append("No decision.rating.initial_auc is given, so the test sample is the initial validation.")
    lines = []
    for sample, grades in map(grading.graded, case.holdouts):
        if not (len(sample) and sample.has_outcomes):
            continue
        defaulted, design = badness(case, sample.y), sample.design
        auc, variance = rating.auc_with_variance(grades, defaulted, design)
        statistic = Ranking(defaulted, grades, design).auc()
        estimate = result.metrics[metric_key(sample.name, "rating", "auc")] = design.estimate(statistic).within(0, 1)
        p_value = math.nan if initial is None else rating.auc_fell(initial, auc, variance + initial_variance)
        lines.append(
            {"sample": sample.name, "rows": len(sample), **estimate.cells("auc"), "variance": variance}
            | {"initial_auc": math.nan if initial is None else initial, "p_value": p_value}
        )
        if initial is None:
            initial, initial_variance = auc, variance
        elif min(defaulted.sum(), (1 - defaulted).sum()) < FEWEST_OF_AN_OUTCOME or math.isnan(p_value):
            result.inconclusive = f"{sample.name} has too few defaults, or too few others, to test its AUC."
        else:
            result.metrics[metric_key(sample.name, "rating", "auc_p")] = p_value
            cautious = max(p_value, design.p_above(statistic.scaled(-1), -initial))
            result.suspicions.append(_suspicion(sample.name, estimate, initial, cautious))
    if not lines:
        raise NotApplicable("No hold-out row with an outcome has a grade.")
    result.tables["auc"] = pd.DataFrame(lines)
    return result


def _suspicion(sample: str, auc: Estimate, initial: float, p_value: float) -> Suspicion:
    sentence = f"The grades' AUC on {sample} is {with_interval(auc)}, against {number(initial)} when first validated."
    return Suspicion(WEAKER_RANKING.name, (), auc.scaled(-1, initial), p_value, sentence, "auc")


def draw(result: Result) -> list[charts.Chart]:
    table = result.tables["auc"]
    initial = next(iter(table["initial_auc"].dropna()), None)
    title = "AUC of the grades" + ("" if initial is None else " (dashed: the initial validation)")
    spec = charts.intervals(table, label="sample", value="auc", title=title, rule=initial)
    return [charts.Chart("How well the grades rank", spec, "auc")]


CHECK = Check(
    name="performance.grade_auc",
    title="Ranking by grade",
    about=(
        "Do the grades rank as well as they did at the initial validation? Rows of one grade tie, so this AUC is "
        "below the score's. A stated initial AUC is taken as exact, though it had an error of its own."
    ),
    measure=measure,
    draw=draw,
    requires=[requirements.outcomes],
    needs=[GRADING],
    kinds=[WEAKER_RANKING],
    order=71,
)
