"""Findings from the search for columns that give the target away."""

import pandas as pd

from secondline import charts
from secondline.case.case import Case
from secondline.checks.shared.leaks import LEAK_SCAN, SUSPECT, Scan, Strength
from secondline.checks.step import Check, Context
from secondline.core.finding import Kind, Severity
from secondline.core.result import Result, Suspicion
from secondline.core.settings import Settings
from secondline.core.words import listed, number

SHOWN = 15
LEAD = 1.2
"""How many times the runner-up's strength makes a column stand out."""
_STRENGTH = "Gini coefficient, or share of the RMSE removed, from these columns alone"

LEAKAGE = Kind(
    "leakage",
    size=_STRENGTH,
    thresholds=(SUSPECT, 0.93, 0.97),
    advice="Check when and how these columns are recorded. If they follow from the outcome, refit without them.",
)
DOMINANT = Kind(
    "dominant_feature",
    size=_STRENGTH,
    thresholds=(0.55, 0.55, 0.55),
    advice="Confirm that it is known when the prediction is made: no test of the data can tell.",
)


def measure(context: Context[Settings]) -> Result:
    case, scan = context.case, context.need(LEAK_SCAN)
    everything = [*scan.together, *scan.alone]
    unit = "Gini" if case.task.classifies else "Share of RMSE removed"
    lines = [
        {"columns": " + ".join(each.features), "measure": unit, **each.strength.cells("strength")}
        for each in everything[:SHOWN]
    ]
    result = Result(
        metrics={"leakage.strongest": max(each.strength.value for each in everything)},
        tables={"strength": pd.DataFrame(lines)},
        suspicions=[_leak(case, each) for each in everything] + _dominance(case, scan),
        rows=scan.rows,
    )
    result.notes.append(f"Fitted on half of {scan.rows:,} {scan.sample} rows and scored on the other half.")
    if scan.rows < (available := len(case.samples[scan.sample])):
        result.notes.append(f"These were drawn at random from {available:,}, and the intervals allow for that.")
    if len(everything) > SHOWN:
        result.notes.append(f"The strongest {SHOWN} of {len(everything):,} are shown.")
    return result


def _leak(case: Case, each: Strength) -> Suspicion:
    several = len(each.features) > 1
    used = any(name in case.model.schema for name in each.features)
    target = f"the class {each.outcome}" if each.outcome else "the target"
    sentence = (
        f"{listed(each.features)} {'together give' if several else 'alone gives'} away {target} "
        f"({_figure(case, each)}). The model {'takes' if used else 'does not take'} "
        f"{'them' if several else 'it'} as input."
    )
    # One class that is easy to tell from the rest is common in multiclass data.
    ceiling = Severity.HIGH if used and not each.outcome else Severity.LOW
    return Suspicion(LEAKAGE.name, each.features, each.strength, each.p_value, sentence, "strength", ceiling=ceiling)


def _dominance(case: Case, scan: Scan) -> list[Suspicion]:
    leaking = {name for each in scan.together for name in each.features}
    first, *others = scan.alone
    if not others or first.features[0] in leaking or first.strength.value >= SUSPECT:
        return []
    if not (first.strength.low > others[0].strength.high and first.strength.value > LEAD * others[0].strength.value):
        return []
    sentence = (
        f"{first.features[0]} alone predicts the target ({_figure(case, first)}) far better than any other column "
        f"(next is {others[0].features[0]}, {_figure(case, others[0])})."
    )
    return [Suspicion(DOMINANT.name, first.features, first.strength, None, sentence, "strength", claim="observation")]


def _figure(case: Case, each: Strength) -> str:
    value = each.strength.value
    return f"AUC {number((1 + value) / 2)}" if case.task.classifies else f"R² {number(1 - (1 - value) ** 2)}"


def draw(result: Result) -> list[charts.Chart]:
    table = result.tables["strength"]
    chart = charts.bars(table, label="columns", value="strength", title=table["measure"].iloc[0], rule=SUSPECT)
    return [charts.Chart("How nearly each column determines the target", chart, "strength")]


CHECK = Check(
    name="data.leakage",
    title="Leaks",
    about=(
        "Does one column, or a sum, product or rule of a few, give the target away? Past the dashed line a column "
        "is too good to be true. A weaker leak, such as a value recorded after the outcome, looks like any good "
        "predictor: only knowledge of the process finds it."
    ),
    measure=measure,
    draw=draw,
    needs=[LEAK_SCAN],
    kinds=[LEAKAGE, DOMINANT],
    order=10,
)
