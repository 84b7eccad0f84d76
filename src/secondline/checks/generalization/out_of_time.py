"""Hold out the future: fit on earlier periods and score the next."""

import numpy as np
from pydantic import Field

from secondline.case.case import Case
from secondline.checks.generalization.holdouts import (
    HoldOut,
    HoldOutSettings,
    Study,
    large_enough,
    shuffled,
)
from secondline.checks.generalization.study_check import study_check
from secondline.checks.shared.rows import sampling_note
from secondline.checks.step import Context
from secondline.core.arrays import Ints, draw_rows
from secondline.core.errors import NotApplicable
from secondline.core.lists import Names
from secondline.data.sample import Sample
from secondline.stats.binning import Bins


class TimeSettings(HoldOutSettings):
    benchmarks: Names | None = ("linear",)
    """Which of the run's benchmarks are refitted too."""
    periods: int = Field(5, ge=2, le=24)
    """How many periods of equal size the rows are cut into."""
    tested: int = Field(3, ge=1)
    """How many of the last periods are held out."""


def has_time(case: Case) -> None:
    if not case.roles.time or case.roles.time in case.private:
        raise NotApplicable("No time column was named.")


def design(context: Context[TimeSettings]) -> Study:
    case, settings, name = context.case, context.settings, str(context.case.roles.time)
    notes = ["A third of each period is scored. A random hold-out fits on as many rows, up to that period's end."]
    rows = _dated_rows(context, name, notes)
    if len(np.unique(rows.column(name))) < 2:
        raise NotApplicable(f"All rows have the same {name}.")
    bins = Bins.fit(case.schema[name], rows.column(name), settings.periods)
    period = bins.assign(rows.column(name))
    is_scored = rows.design.folds(3, context.rng("scored")) == 0
    order = shuffled(rows, context.rng("random"))
    holdouts, shuffles = list[HoldOut](), list[Ints]()
    for k in range(max(1, bins.ordinary - settings.tested), bins.ordinary):
        # Scored rows of earlier periods may be fitted on. With groups none is, so that both fits are new to them.
        usable = ~is_scored if rows.design.groups is not None else ~is_scored | (period < k)
        label = f"{name} {bins.labels[k]}"
        earlier = np.flatnonzero(usable & (period < k))
        holdouts.append(
            HoldOut(label, f"of {label} and later", (name,), earlier, period[is_scored] == k, len(shuffles))
        )
        shuffles.append(order[(usable & (period <= k))[order]])
    return Study(rows, rows.take(is_scored), large_enough(holdouts, "period"), shuffles, notes)


def _dated_rows(context: Context[TimeSettings], name: str, notes: list[str]) -> Sample:
    """Training and test rows together. They are sampled before they are joined, which would copy them all."""
    case, most = context.case, context.settings.most_rows
    samples = [case.train, case.test] if case.test.has_outcomes else [case.train]
    dated = [np.flatnonzero(~np.isnan(each.column(name))) for each in samples]
    if (total := sum(map(len, dated))) > most:
        notes.append(sampling_note(most, total, "dated"))
        rng = context.rng("dated")
        dated = [draw_rows(rows, round(len(rows) * most / total), rng) for rows in dated]
    first, *others = (sample.take(rows) for sample, rows in zip(samples, dated, strict=True))
    return first.join(others[0], "dated") if others else first


CHECK = study_check(
    "out_of_time",
    design,
    what="period",
    title="Out-of-time hold-outs",
    about=(
        "Does the model hold in a period that it has not seen? It is refitted on earlier periods and scored on "
        "the next, beside a refit on as many rows that include that period. The gap is what one period of age "
        "costs. With under a year of earlier rows, an unseen season looks the same."
    ),
    order=30,
    settings=TimeSettings,
    requires=[has_time],
)
