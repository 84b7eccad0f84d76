"""Trend, seasons and autocorrelation in the residuals."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from pydantic import PositiveFloat

from secondline import charts
from secondline.case.case import Case
from secondline.checks.residuals._diagnosis import DIAGNOSIS
from secondline.checks.residuals._held_out import SCOPE, HeldOut
from secondline.checks.residuals._kinds import MISSED_EFFECT
from secondline.checks.residuals._profiles import along
from secondline.checks.shared.rows import views_of
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats, Ints
from secondline.core.errors import NotApplicable
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion
from secondline.core.schema import Column
from secondline.core.settings import Settings
from secondline.core.words import number, percent, with_interval
from secondline.stats.bias.fit import Fit, Problem
from secondline.stats.design import Design

DAY = 86_400
CALENDAR = {"hour of the day": (DAY, 24), "day of the week": (7 * DAY, 7), "time of the year": (365.2425 * DAY, 12)}
"""Each cycle's length in seconds, and the parts that it is shown in."""
MONDAY = 4 * DAY
BLOCKS, LAGS, FEWEST_MOMENTS = 40, 24, 30

AUTOCORRELATION = Kind(
    "autocorrelation",
    size="correlation of the residuals of one moment with those of the next",
    thresholds=(0.1, 0.3, 0.6),
    advice="Recent outcomes would improve the model. Name the period as the group, or other stages are too sure.",
)


class TimeSettings(Settings):
    periods: tuple[PositiveFloat, ...] = ()
    """Lengths of further cycles: in days for dates, else in the time column's own unit."""


@dataclass(frozen=True)
class _Pattern:
    phrase: str
    columns: Floats
    cycle: str = ""
    part: Floats | None = None
    """Each row's place in the cycle."""


def _timed(case: Case) -> None:
    if case.test.time is None:
        raise NotApplicable("No time column was named.")


def measure(context: Context[TimeSettings]) -> Result:
    held, found = HeldOut.of(context), context.need(DIAGNOSIS)
    held.require_enough()
    column = context.case.schema[str(context.case.roles.time)]
    known = np.isfinite(np.asarray(held.sample.time))
    time, design = np.asarray(held.sample.time)[known], held.sample.design.take(known)
    moments, moment = np.unique(time, return_inverse=True)
    if len(moments) < 3 or known.sum() < 50:
        raise NotApplicable("The test rows have too few different times.")
    view = held.views[found.leading_view].take(known)
    # What the named causes explain is not reported twice.
    problem = views_of(held.task, held.sample.y, found.repaired)[found.leading_view].take(known).problem(design)
    result = held.result(view)
    result.rows = int(known.sum())
    blocks = moment * min(BLOCKS, len(moments)) // len(moments)
    lines, profiles = [], []
    for pattern in _patterns(column, time, context.settings.periods):
        suspicion = _test(pattern, problem, blocks, held.loss[known], held.task.loss_name, column.name)
        result.suspicions.append(suspicion)
        lines.append({"pattern": pattern.phrase, **suspicion.size.cells("gain"), "p_value": suspicion.p_value})
        if pattern.part is not None:
            profiles.append(along(Column(pattern.cycle, "numeric"), pattern.part, view.y - view.mean, design, 24))
    result.tables["patterns"] = pd.DataFrame(lines)
    trend = along(Column(column.name, "numeric"), time, view.y - view.mean, design, 24)
    when = pd.to_datetime(trend["at"].round(), unit="s") if column.kind == "datetime" else trend["at"]
    result.tables["trend"] = trend.assign(time=when)[["time", "rows", "residual", "low", "high"]]
    if profiles:
        result.tables["cycles"] = pd.concat(profiles, ignore_index=True)
    if len(moments) >= FEWEST_MOMENTS:
        _autocorrelation(
            result, np.bincount(moment, design.shares * (view.y - view.mean)), np.bincount(moment, design.shares)
        )
    if len(moments) < BLOCKS / 2:
        result.inconclusive = f"{len(moments)} different times are too few to tell a trend from ups and downs."
    return result


def _patterns(column: Column, time: Floats, periods: tuple[float, ...]) -> list[_Pattern]:
    span, dated = np.ptp(time), column.kind == "datetime"
    line = (time - time.mean()) / time.std()
    patterns = [_Pattern("a trend", line[:, None]), _Pattern("a curved trend", np.column_stack([line, line**2]))]
    cycles = dict(CALENDAR if dated else {})
    cycles |= {f"phase of a cycle of {number(each)}": (each * (DAY if dated else 1), 12) for each in periods}
    for name, (length, parts) in cycles.items():
        phase = (time - MONDAY * (length == 7 * DAY)) % length / length
        part = np.floor(phase * parts + 1e-9)
        if span >= 1.5 * length and len(np.unique(part)) > 1:
            angles = 2 * np.pi * np.outer(phase, np.arange(1, 4 if parts == 7 else 3))
            waves = np.column_stack([np.sin(angles), np.cos(angles)])
            patterns.append(_Pattern(f"a cycle by {name}", waves, name, part + (parts != 24)))
    return patterns


def _test(pattern: _Pattern, problem: Problem, blocks: Ints, loss: Floats, loss_name: str, time: str) -> Suspicion:
    """Stretches of time count as the independent units, so that autocorrelation does not pass as a trend."""
    by_block = Design(problem.design.weights, blocks)
    designs = [by_block] if problem.design.groups is None else [by_block, problem.design]
    log_p = max(Fit(replace(problem, design=each)).test(pattern.columns).log_p for each in designs)
    before, after = (
        problem.loss(problem.margin + Fit(problem, each).held_out(blocks % 7)) for each in ([], [pattern.columns])
    )
    gain = by_block.estimate(by_block.average(before - after) / by_block.average(loss))
    sentence = (
        f"The residuals show {pattern.phrase} in {time}. Following it would cut hold-out {loss_name} by "
        f"{with_interval(gain, percent)}."
    )
    advice = (
        "Add the cycle as a feature." if "cycle" in pattern.phrase else "Find what changed, and refit on recent rows."
    )
    return Suspicion(MISSED_EFFECT.name, (time,), gain, math.exp(log_p), sentence, "patterns", advice)


def _autocorrelation(result: Result, totals: Floats, mass: Floats) -> None:
    """Of each moment's total residual, scaled so that moments with many rows do not dominate."""
    series = (totals - mass * totals.sum()) / np.sqrt(mass)
    series /= np.sqrt(np.mean(series**2)) or 1.0
    lines = []
    for lag in range(1, min(LAGS, len(series) // 4) + 1):
        products = series[lag:] * series[:-lag]
        design = Design(np.ones(len(products)), np.arange(len(products)) * BLOCKS // len(products))
        statistic = design.average(products) / design.average((series[lag:] ** 2 + series[:-lag] ** 2) / 2)
        estimate = design.estimate(statistic).within(-1, 1)
        lines.append({"lag": lag, **estimate.cells("autocorrelation")})
        if lag == 1:
            result.metrics["over_time.autocorrelation"] = estimate
            result.metrics["over_time.durbin_watson"] = float((np.diff(series) ** 2).sum() / len(series))
            sentence = f"Errors persist: from one moment to the next, their correlation is {with_interval(estimate)}."
            p_value = design.p_above(statistic)
            result.suspicions.append(
                Suspicion(AUTOCORRELATION.name, (), estimate, p_value, sentence, "lags", claim="observation")
            )
    result.tables["lags"] = pd.DataFrame(lines)


def draw(result: Result) -> list[charts.Chart]:
    trend = charts.lines(
        result.tables["trend"], x="time", y="residual", x_title="Time", y_title="Mean residual", rule=0
    )
    drawn = [charts.Chart("Residuals over time", trend, "trend")]
    if "cycles" in result.tables:
        table = result.tables["cycles"]
        cycles = charts.effects(table, by="feature", x="at", label="bin", y="residual", y_title="Mean residual", rule=0)
        drawn.append(charts.Chart("Residuals by season", cycles, "cycles", "Weeks start on Monday. Times are in UTC."))
    if "lags" in result.tables:
        lags = charts.lines(
            result.tables["lags"],
            x="lag",
            y="autocorrelation",
            points=True,
            rule=0,
            x_title="Lag, in distinct times",
            y_title="Autocorrelation",
        )
        drawn.append(charts.Chart("Autocorrelation of the residuals", lags, "lags"))
    return drawn


CHECK = Check(
    name="residuals.over_time",
    title="Errors over time",
    about=(
        "Do the residuals drift, follow the clock or calendar, or persist from one moment to the next? Tests treat "
        "stretches of time as their units. A very slow wander can still look like a trend."
    ),
    measure=measure,
    draw=draw,
    settings=TimeSettings,
    requires=[_timed],
    needs=[SCOPE, DIAGNOSIS],
    kinds=[MISSED_EFFECT, AUTOCORRELATION],
    order=55,
)
