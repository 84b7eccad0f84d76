"""The declined test rows and their reasons, which the stage's checks share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from secondline.case.case import Case
from secondline.checks.shared.predictor import PREDICTOR
from secondline.checks.step import Context, Resource
from secondline.core.arrays import Floats, Mask, draw_rows
from secondline.core.errors import NotApplicable
from secondline.core.estimate import Estimate
from secondline.core.result import Result
from secondline.core.runtime import derive_seed
from secondline.core.settings import Settings
from secondline.core.words import counted
from secondline.data.sample import Sample
from secondline.explain.budget import sampling_error
from secondline.explain.predictor import Predictor
from secondline.reasons.principal import Reasoner, Reasons, require_decisions
from secondline.reasons.references import References
from secondline.stats.proportions import Proportion

ROWS_FOR_TREES, ROWS, FEWEST_ROWS = 5_000, 1_000, 30


class DeclinedSettings(Settings):
    rows: int | None = Field(None, ge=1)
    """The most declined rows to explain: by default 5,000 for trees and 1,000 for other models."""
    references: int = Field(100_000, ge=FEWEST_ROWS)
    """The most training rows from which references are built. `secondline reasons` always uses all."""


@dataclass(frozen=True)
class Declined:
    sample: Sample
    scores: Floats
    reasons: Reasons
    scale: str
    total: int
    """How many test rows are declined, explained or not."""
    most_references: int
    population: int
    """How many rows references could be built from."""

    def share(self, marked: Mask) -> Estimate:
        return Proportion.of(marked, self.sample.design).estimate

    def result(self) -> Result:
        """An empty Result that says which rows these are."""
        result = Result(rows=len(self.sample))
        if len(self.sample) < self.total:
            result.notes.append(f"{len(self.sample):,} of the {self.total:,} declined test rows were drawn at random.")
        if self.most_references < self.population:
            drawn = f"References come from a random {self.most_references:,} of {self.population:,} rows."
            result.notes.append(f"{drawn} {sampling_error(self.most_references)}")
        if self.total < FEWEST_ROWS:
            result.inconclusive = f"The threshold declines only {counted(self.total, 'test row')}."
        return result


def reasoner_of(context: Context[Any], most_references: int) -> Reasoner:
    """Seeded as `secondline reasons` is, so that the stage examines the reasons that applicants get."""
    return Reasoner(context.case, context.need(PREDICTOR), derive_seed(context.run_seed, "reasons"), most_references)


def measure(context: Context[DeclinedSettings]) -> Declined:
    case, predictor = context.case, context.need(PREDICTOR)
    every = np.flatnonzero(case.decision.declines(case.predictions["test"]))
    if not len(every):
        raise NotApplicable("The threshold declines no test row.")
    most = context.settings.rows or (ROWS_FOR_TREES if predictor.ensemble else ROWS)
    rows = draw_rows(every, most, context.rng("rows"))
    sample = case.test.take(rows)
    reasoner = reasoner_of(context, context.settings.references)
    reasons = reasoner.reasons(sample.matrix(predictor.schema))
    return Declined(
        sample,
        case.predictions["test"][rows],
        reasons,
        predictor.scale,
        len(every),
        context.settings.references,
        len(reasoner.references.sample),
    )


def _require_reference(case: Case) -> None:
    if case.decision.reference is None:
        raise NotApplicable("Reasons are worked out only when asked for: set decision.reference, or list the stage.")


def _given_row_is_accepted(case: Case, settings: DeclinedSettings) -> None:
    given = case.decision.reference
    if isinstance(given, int | dict):
        try:
            require_decisions(case)
            first = case.test.matrix(case.model.schema, slice(1))
            References(case, Predictor(case.model, first, engine=False), 0, settings.references).of(given, first)
        except NotApplicable:
            pass  # The stage is skipped with this reason when it runs.


DECLINED: Resource[Declined] = Resource(
    name="adverse_action.reasons",
    measure=measure,
    settings=DeclinedSettings,
    validate=_given_row_is_accepted,
    requires=[require_decisions],
    unasked_requires=[_require_reference],
    needs=[PREDICTOR],
)
