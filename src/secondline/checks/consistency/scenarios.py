"""The user's what-if scenarios, scored by the model's own code."""

from dataclasses import replace

import numpy as np
import pandas as pd
from pydantic import Field

from secondline import charts
from secondline.case.case import Case
from secondline.checks import requirements
from secondline.checks.consistency.probe import FEWEST_ROWS, one_score
from secondline.checks.consistency.what_if import Scenario
from secondline.checks.shared.rows import sampling_note
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats, draw_rows
from secondline.core.errors import BadInput, NotApplicable
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.settings import Settings
from secondline.core.words import listed, number, percent, with_interval
from secondline.data.sample import Sample
from secondline.stats.proportions import Proportion

FAILED_SCENARIO = Kind(
    "failed_scenario",
    size="share of a scenario's rows that do not behave as expected",
    thresholds=(0.01, 0.25, 0.75),
    advice="Show the scenario to the developer. If it lies beyond the training data, limit the use of the model.",
)

NONE_LISTED = "The plan lists no scenarios (set `what_if` under checks: consistency.scenarios)."


class ScenarioSettings(Settings):
    what_if: tuple[Scenario, ...] = ()
    """The scenarios, each with a name, a change and what is expected of it."""
    rows: int = Field(50_000, ge=1)
    """The most test rows to try for each scenario."""


def measure(context: Context[ScenarioSettings]) -> Result:
    case = context.case
    result, lines, decided, thin = Result(rows=len(case.test)), [], [], []
    for scenario in context.settings.what_if:
        rows = np.flatnonzero(scenario.applies(case.test))
        if len(rows) > (most := context.settings.rows):
            result.notes.append(sampling_note(most, len(rows), f"'{scenario.name}'"))
            rows = draw_rows(rows, most, context.rng(scenario.name))
        thin += [scenario.name] * (len(rows) < FEWEST_ROWS)
        if not len(rows):
            continue
        sample, before = (
            case.test if len(rows) == len(case.test) else case.test.take(rows),
            case.predictions["test"][rows],
        )
        altered = replace(sample, values=scenario.altered(sample))
        after, shares = _scored(case, altered, scenario), sample.design.shares
        change = result.metrics[metric_key("scenario", scenario.name, "change")] = sample.design.mean(after - before)
        lines.append(
            {"scenario": scenario.name, "expected": scenario.expect or "", "rows": len(rows)}
            | {"before": shares @ before, "after": shares @ after, **change.cells("change")}
            | {"share_up": shares @ (after - before > scenario.tolerance)}
            | {"share_down": shares @ (before - after > scenario.tolerance)}
        )
        if case.decision.threshold is not None:
            was, now = (shares @ case.decision.declines(each) for each in (before, after))
            decided.append({"scenario": scenario.name, "share_declined_before": was, "share_declined_after": now})
        result.suspicions += _judged(case, scenario, sample, altered, before, after)
    result.tables = {key: pd.DataFrame(each) for key, each in (("scenarios", lines), ("decisions", decided)) if each}
    if thin:
        result.inconclusive = f"Fewer than {FEWEST_ROWS} test rows fall under {listed(thin)}."
    return result


def _scored(case: Case, altered: Sample, scenario: Scenario) -> Floats:
    try:
        scores = case.model.score(altered)
    except Exception as error:
        raise NotApplicable(f"The model raises {type(error).__name__} on the rows of '{scenario.name}'.") from error
    if not np.isfinite(scores).all():
        raise NotApplicable(f"The model gives no prediction for some rows of '{scenario.name}'.")
    return scores


def _judged(
    case: Case, scenario: Scenario, sample: Sample, altered: Sample, before: Floats, after: Floats
) -> list[Suspicion]:
    if scenario.expect is None:
        return []
    design, p_value = sample.design, None
    if scenario.expect in ("declined", "accepted"):
        failing, should = case.decision.declines(after) != (scenario.expect == "declined"), f"be {scenario.expect}"
    elif scenario.expect == "no_change":
        failing, should = np.abs(after - before) > scenario.tolerance, "keep their predictions"
    else:
        old, new = (each.matrix(each.schema.select(scenario.changed)) for each in (sample, altered))
        touched = np.flatnonzero(~np.isclose(old, new, 0, 0, equal_nan=True).all(axis=1))
        if not len(touched):
            return []
        design, along = design.take(touched), (after - before)[touched] * (1 if scenario.expect == "increase" else -1)
        failing, should = along <= scenario.tolerance, f"see their predictions {scenario.expect}"
        # A direction is judged on the mean. A model that does not react at all needs no test.
        p_value = design.p_above(design.average(-along)) if (np.abs(along) > scenario.tolerance).any() else None
    share, shares = Proportion.of(failing, design).estimate, sample.design.shares
    sentence = (
        f"Under '{scenario.name}', rows should {should}, but {with_interval(share, percent)} do not: the mean "
        f"prediction goes from {number(float(shares @ before))} to {number(float(shares @ after))}."
    )
    features = scenario.changed or tuple(scenario.where)
    return [Suspicion(FAILED_SCENARIO.name, features, share, p_value, sentence, "scenarios")]


def _fit_the_case(case: Case, settings: ScenarioSettings) -> None:
    names = [scenario.name for scenario in settings.what_if]
    for scenario in settings.what_if:
        if names.count(scenario.name) > 1:
            raise BadInput(f"checks: consistency.scenarios: two scenarios are called '{scenario.name}'.")
        scenario.require_fit(case)


def draw(result: Result) -> list[charts.Chart]:
    if "scenarios" not in result.tables:
        return []
    title = "Change in the mean prediction"
    spec = charts.bars(result.tables["scenarios"].head(20), label="scenario", value="change", title=title, rule=0)
    return [charts.Chart("What each scenario does", spec, "scenarios")]


CHECK = Check(
    name="consistency.scenarios",
    title="What-if scenarios",
    about=(
        "How does the model react to the changes that the plan describes? Only the named inputs change, while in life "
        "others would move with them, so this tests the model's logic and is no forecast."
    ),
    measure=measure,
    draw=draw,
    settings=ScenarioSettings,
    idle=lambda settings: "" if settings.what_if else NONE_LISTED,
    validate=_fit_the_case,
    requires=[one_score, requirements.new_predictions],
    kinds=[FAILED_SCENARIO],
    order=40,
)
