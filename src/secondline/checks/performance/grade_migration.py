"""How customers move between grades from one date to another."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from secondline import charts
from secondline.case.case import Case
from secondline.checks.performance.grading import GRADING, UNGRADED, Grading, rating_of
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats, Ints
from secondline.core.errors import BadInput, NotApplicable
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion
from secondline.core.settings import Settings
from secondline.core.words import percent
from secondline.stats import rating
from secondline.stats.by_group import rows_by_group
from secondline.stats.design import Design

GONE = "(left or defaulted)"
FEWEST_STARTERS = 30

IRREGULAR_MIGRATION = Kind(
    "irregular_migration",
    size="how much commoner a move is than the next shorter one, as a share of the starting grade",
    thresholds=(0.02, 0.05, 0.10),
    advice="Look for an input or an override that moves customers several grades at once, or a very narrow grade.",
)


class MigrationSettings(Settings):
    dates: tuple[Any, Any] | None = None
    """Two values of the time column. By default its last two."""


def measure(context: Context[MigrationSettings]) -> Result:
    case, grading = context.case, context.need(GRADING)
    if grading.previous is not None:
        before, after, design = grading.previous, grading.codes["test"], case.test.design
        note = f"From the grades in {rating_of(case).previous} to those of the test rows."
    else:
        before, after, design, note = _followed(case, grading, context.settings)
    started = before != UNGRADED
    if not started.all():
        note += f" Left out for want of an earlier grade: {int((~started).sum()):,}."
    before, after, design = before[started], after[started], design.take(started)
    if not (after != UNGRADED).any():
        raise NotApplicable("No customer has a grade at both dates.")
    count = len(grading.labels)
    # UNGRADED is -1, so those who left fall in the last column.
    moves = np.zeros((count, count + 1))
    np.add.at(moves, (before, after), design.weights)
    shares = moves / np.maximum(moves.sum(axis=1, keepdims=True), np.finfo(float).tiny)
    starters = np.zeros(count)
    for grade, rows in rows_by_group(before):
        starters[grade] = design.take(rows).effective_size
    result = Result(rows=len(before), notes=[note])
    upper, lower = rating.weighted_bandwidths(moves[:, :count])
    figures = {"upper_bandwidth": upper, "lower_bandwidth": lower, "unchanged": np.trace(moves) / moves.sum()}
    result.metrics = {f"rating.migration.{key}": float(value) for key, value in figures.items()}
    _test_cells(result, grading.labels, moves, shares, starters)
    if starters.max() < FEWEST_STARTERS:
        result.inconclusive = f"No grade starts with {FEWEST_STARTERS} customers."
    return result


def _followed(case: Case, grading: Grading, settings: MigrationSettings) -> tuple[Ints, Ints, Design, str]:
    """Each customer's grade at two dates or, without a time column, in the last two samples."""
    if not case.roles.group:
        raise NotApplicable("Migration needs decision.rating.previous, or a `group` column that names the customer.")
    samples = list(case.samples.values())
    when = np.concatenate([np.full(len(s), k) if s.time is None else s.time for k, s in enumerate(samples)])
    dates = _dates(case, settings) if settings.dates else np.unique(when[~np.isnan(when)])[-2:]
    if len(dates) < 2:
        raise NotApplicable("Migration needs rows at two dates.")
    customers = np.concatenate([s.column(case.roles.group) for s in samples])
    grades = np.concatenate([grading.codes[s.name] for s in samples])
    rows = pd.DataFrame({"grade": grades, "weight": np.concatenate([s.weights for s in samples])}, index=customers)
    # A customer with several rows at one date has the worst of their grades.
    first, second = (rows[when == date].groupby(level=0).agg({"grade": "max", "weight": "mean"}) for date in dates)
    after = second["grade"].reindex(first.index, fill_value=UNGRADED)
    names = [case.schema[case.roles.time].spell(date) if case.roles.time else samples[int(date)].name for date in dates]
    design = Design(first["weight"].to_numpy(), counts=case.test.design.counts)
    return first["grade"].to_numpy(), after.to_numpy(), design, f"From {names[0]} to {names[1]}, by customer."


def _dates(case: Case, settings: MigrationSettings) -> Floats:
    column = case.schema[str(case.roles.time)]
    return column.encode(pd.Series(settings.dates))


def _dates_occur(case: Case, settings: MigrationSettings) -> None:
    if settings.dates is None:
        return
    place = "checks: performance.grade_migration: dates"
    if not case.roles.time:
        raise BadInput(f"{place}: the data has no `time` column.")
    try:
        dates = _dates(case, settings)
    except (ValueError, TypeError):
        raise BadInput(f"{place}: these are not values of {case.roles.time}.") from None
    for date, given in zip(dates, settings.dates, strict=True):
        if not any((sample.time == date).any() for sample in case.samples.values() if sample.time is not None):
            raise BadInput(f"{place}: no row is dated {given}.")


def _test_cells(result: Result, labels: list[str], moves: Floats, shares: Floats, starters: Floats) -> None:
    count = len(labels)
    steps, z = rating.migration_steps(shares[:, :count], starters)
    lines = []
    for start, end in np.argwhere(moves > 0).tolist():
        score = z[start, end] if end < count else np.nan
        lines.append(
            {"from_grade": labels[start], "to_grade": [*labels, GONE][end], "customers": moves[start, end]}
            | {"share": shares[start, end], "z": score, "p_value": ndtr(score), "notches": end - start}
        )
        if not np.isnan(score) and starters[start] >= FEWEST_STARTERS:
            sentence = (
                f"From grade {labels[start]}, {percent(shares[start, end])} of customers moved to {labels[end]}, but "
                f"only {percent(shares[start, end] + steps[start, end])} ended one grade nearer."
            )
            size, p_value = Estimate(-steps[start, end]), float(ndtr(score))
            result.suspicions.append(
                Suspicion(IRREGULAR_MIGRATION.name, (), size, p_value, sentence, "migration", claim="observation")
            )
    table = pd.DataFrame(lines)
    result.tables["migration"] = table.assign(notches=table["notches"].where(table["to_grade"] != GONE))


def draw(result: Result) -> list[charts.Chart]:
    table = result.tables["migration"]
    titles: dict[str, Any] = {"x_title": "Grade afterwards", "y_title": "Grade before", "title": "Share"}
    spec = charts.heatmap(table, x="to_grade", y="from_grade", value="share", percent=True, **titles)
    return [charts.Chart("Migration between grades", spec, "migration")]


CHECK = Check(
    name="performance.grade_migration",
    title="Migration between grades",
    about=(
        "How do customers move between grades? Each longer move should be rarer than the one before it: a small "
        "p-value marks a cell that is not. The bandwidths are the mean move, as a share of the longest possible."
    ),
    measure=measure,
    draw=draw,
    settings=MigrationSettings,
    validate=_dates_occur,
    needs=[GRADING],
    kinds=[IRREGULAR_MIGRATION],
    order=73,
)
