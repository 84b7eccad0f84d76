"""Hold out each tail of the leading numeric inputs."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from secondline.checks import requirements
from secondline.checks.generalization.holdouts import (
    HoldOut,
    HoldOutSettings,
    Study,
    is_graded,
    large_enough,
    sampled,
    shuffled,
)
from secondline.checks.generalization.study_check import study_check
from secondline.checks.shared.geometry import GEOMETRY
from secondline.checks.step import Context
from secondline.core.lists import Names
from secondline.core.schema import Column
from secondline.data.sample import Sample
from secondline.stats.binning import quantiles

IN_USE = 0.02
"""A tail matters in use when this share of some hold-out sample lies beyond the training rows on its side."""


class TailSettings(HoldOutSettings):
    benchmarks: Names | None = ("linear", "ffnn")
    """Tree ensembles are all flat beyond their data, so by default only those that are not."""
    features: int = Field(3, ge=1, le=20)
    """How many leading numbers have their tails held out."""
    share: float = Field(0.1, gt=0, le=0.3)
    """Of the training rows, in each tail."""


def design(context: Context[TailSettings]) -> Study:
    case, notes = context.case, list[str]()
    pool, scored = sampled(context, case.train, notes), sampled(context, case.test, notes)
    ordered = [column for column in context.need(GEOMETRY).leading if is_graded(column, pool)]
    holdouts = [each for c in ordered[: context.settings.features] for each in _tails(context, c, pool, scored)]
    return Study(
        pool, scored, large_enough(holdouts, "tail of a leading number"), [shuffled(pool, context.rng())], notes
    )


def _tails(context: Context[TailSettings], column: Column, pool: Sample, scored: Sample) -> Iterator[HoldOut]:
    def oriented(sample: Sample, sign: int) -> np.ndarray:
        values = sample.column(column.name)
        return np.where(column.measured(values), sign * values, np.nan)

    for sign, side in ((-1, "below"), (1, "above")):
        values = oriented(pool, sign)
        measured = ~np.isnan(values)
        cut = quantiles(values[measured], np.array([1 - context.settings.share]), pool.weights[measured])[0]
        if (values > cut).mean() < context.settings.share / 2 and (values >= cut).mean() < 2 * context.settings.share:
            # The cut fell in a tie, which belongs in the tail.
            cut = values[values < cut].max(initial=-np.inf)
        if np.isfinite(cut) and (tail := values > cut).any():
            edge = np.nanmax(oriented(context.case.train, sign))
            beyond = max(float(s.design.shares @ (oriented(s, sign) > edge)) for s in context.case.holdouts)
            rule = f"{column.name} {side} {column.spell(sign * cut)}"
            details = {"share": float(pool.design.shares @ tail), "beyond_training_share": beyond}
            inside = oriented(scored, sign) > cut
            fitted = np.flatnonzero(~tail)
            yield HoldOut(rule, f"with {rule}", (column.name,), fitted, inside, 0, details, alleges=beyond >= IN_USE)


CHECK = study_check(
    "tails",
    design,
    what="tail",
    title="Tail hold-outs",
    about=(
        "What happens past the edge of the training data? The model is refitted without the top or bottom tenth "
        "of a leading input, and scored there. Trees are flat beyond their data by design, so a failure is only "
        "an observation until hold-out rows really lie beyond the training rows."
    ),
    order=20,
    settings=TailSettings,
    requires=[requirements.outcomes],
    needs=[GEOMETRY],
)
