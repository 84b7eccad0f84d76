"""Each row's grade, which the rating tests share."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from secondline.case.case import Case
from secondline.case.decision import Rating
from secondline.checks import requirements
from secondline.checks.step import Context, Resource
from secondline.core.arrays import Floats, Ints
from secondline.core.errors import BadInput, NotApplicable, nearest
from secondline.core.lists import as_list
from secondline.core.schema import Column
from secondline.core.words import counted
from secondline.data.sample import Sample
from secondline.stats.binning import cuts_below

MOST_GRADES = 40
UNGRADED = -1


@dataclass(frozen=True)
class Grading:
    labels: list[str]
    """From the best grade to the worst."""
    codes: dict[str, Ints]
    """By sample: positions in `labels`, or UNGRADED."""
    previous: Ints | None
    """The test rows' grades at an earlier date, where a column gives them."""
    scale: Floats | None
    """The master scale."""
    exposure: str | None

    def graded(self, sample: Sample) -> tuple[Sample, Ints]:
        """The rows that have a grade, with no column but the exposure, and their grades."""
        codes = self.codes[sample.name]
        narrow = sample.only(sample.schema.select(as_list(self.exposure)))
        rows = slice(None) if (known := codes != UNGRADED).all() else known
        return narrow.take(rows), codes[rows]

    def notes(self, samples: list[Sample]) -> list[str]:
        counts = {sample.name: int((self.codes[sample.name] == UNGRADED).sum()) for sample in samples}
        return [f"Left out for want of a grade: {counted(n, 'row')} of {name}." for name, n in counts.items() if n]


def rating_of(case: Case) -> Rating:
    if case.decision.rating is None:
        raise NotApplicable("The plan gives no grades or score bands (decision.rating).")
    return case.decision.rating


def badness(case: Case, values: Floats) -> Floats:
    """Outcomes or probabilities of the event, as those of the bad outcome."""
    return values if case.decision.high_score == "bad" else 1 - values


def measure(context: Context[Any]) -> Grading:
    case, rating = context.case, rating_of(context.case)
    names = list(rating.grades or sorted(rating.pd, key=rating.pd.__getitem__))
    if rating.column:
        column = case.schema[rating.column]
        names = names or _by_risk(case, column)
        codes = {key: _positions(column, s.column(column.name), names) for key, s in case.samples.items()}
    else:
        ends = [f"{100 * end:.10g}%" for end in (0, *rating.bands, 1)]
        names = names or [f"{low} to {high}" for low, high in pairwise(ends)][:: int(case.decision.against)]
        codes = {key: _bands(case, scores) for key, scores in case.predictions.items()}
    if not 2 <= len(names) <= MOST_GRADES:
        raise NotApplicable(f"The rating tests take 2 to {MOST_GRADES} grades, not {len(names):,}.")
    previous = _previous(case, case.test, names) if rating.previous else None
    scale = np.array([rating.pd[name] for name in names]) if rating.pd else None
    hidden = rating.column in case.private and not (rating.grades or rating.pd)
    labels = [f"grade {k + 1}" for k in range(len(names))] if hidden else names
    return Grading(labels, codes, previous, scale, rating.exposure)


def _bands(case: Case, scores: Floats) -> Ints:
    cuts = rating_of(case).bands
    rising = cuts_below(scores, np.array(cuts))
    return np.where(np.isnan(scores), UNGRADED, rising if case.decision.high_score == "bad" else len(cuts) - rising)


def _found(column: Column, values: Floats) -> dict[str, float]:
    """Each grade that occurs, by its name."""
    present = np.unique(values[column.measured(values)])
    return {column.spell(code) if column.categorical else f"{code:g}": code for code in present.tolist()}


def _every_row(case: Case, name: str) -> Floats:
    return np.concatenate([sample.column(name) for sample in case.samples.values()])


def _by_risk(case: Case, column: Column) -> list[str]:
    values, risk = _every_row(case, column.name), badness(case, np.concatenate(list(case.predictions.values())))
    found = _found(column, values)
    if len(found) > MOST_GRADES:
        return list(found)
    return sorted(found, key=lambda name: risk[values == found[name]].mean())


def _positions(column: Column, values: Floats, names: list[str]) -> Ints:
    positions = np.full(len(values), UNGRADED)
    for name, code in list(_found(column, values).items())[: 2 * MOST_GRADES]:
        positions[values == code] = names.index(name) if name in names else UNGRADED
    return positions


def _previous(case: Case, sample: Sample, names: list[str]) -> Ints:
    column = case.schema[str(rating_of(case).previous)]
    values = sample.column(column.name)
    if rating_of(case).bands and not (column.categorical or column.integer):
        return _bands(case, np.where(column.measured(values), values, np.nan))
    return _positions(column, values, names)


def _on_the_scale(case: Case, _: object) -> None:
    rating = case.decision.rating
    if rating and rating.column and (names := rating.grades or tuple(rating.pd)):
        for name in _found(case.schema[rating.column], _every_row(case, rating.column)):
            if name not in names:
                which = "a grade" if rating.column in case.private else f"the grade '{name}'"
                raise BadInput(f"decision: rating: {rating.column} holds {which}, not listed.{nearest(name, names)}")
    if rating and rating.exposure and case.schema[rating.exposure].kind != "numeric":
        raise BadInput(f"decision: rating: the exposure '{rating.exposure}' must hold numbers.")


GRADING: Resource[Grading] = Resource(
    name="performance.grading",
    measure=measure,
    requires=[rating_of, requirements.task("binary")],
    validate=_on_the_scale,
)
