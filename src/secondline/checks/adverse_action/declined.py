"""The declined test rows and their reasons, which the stage's checks share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from secondline.case.case import Case
from secondline.checks.shared.predictor import PREDICTOR
from secondline.checks.step import Context, Resource
from secondline.core.arrays import Floats, Mask
from secondline.core.errors import NotApplicable
from secondline.core.estimate import Estimate
from secondline.core.result import Result
from secondline.core.runtime import derive_seed
from secondline.core.settings import Settings
from secondline.core.words import counted
from secondline.data.sample import Sample
from secondline.explain.predictor import Predictor
from secondline.reasons.principal import Reasoner, Reasons, require_decisions
from secondline.reasons.references import References
from secondline.stats.proportions import Proportion

ROWS_FOR_TREES, ROWS, FEWEST_ROWS = 5_000, 1_000, 30


class DeclinedSettings(Settings):
    rows: int | None = Field(None, ge=1)
    """The most declined rows to explain: by default 5,000 for trees and 1,000 for other models."""


@dataclass(frozen=True)
class Declined:
    sample: Sample
    scores: Floats
    reasons: Reasons
    scale: str
    total: int
    """How many test rows are declined, explained or not."""

    def share(self, marked: Mask) -> Estimate:
        return Proportion.of(marked, self.sample.design).estimate

    def result(self) -> Result:
        """An empty Result that says which rows these are."""
        result = Result(rows=len(self.sample))
        if len(self.sample) < self.total:
            result.notes.append(f"{len(self.sample):,} of the {self.total:,} declined test rows were drawn at random.")
        if self.total < FEWEST_ROWS:
            result.inconclusive = f"The threshold declines only {counted(self.total, 'test row')}."
        return result


def reasoner_of(context: Context[Any]) -> Reasoner:
    """Seeded as `secondline reasons` is, so that the stage examines the reasons that applicants get."""
    return Reasoner(context.case, context.need(PREDICTOR), derive_seed(context.run_seed, "reasons"))


def measure(context: Context[DeclinedSettings]) -> Declined:
    case, predictor = context.case, context.need(PREDICTOR)
    every = np.flatnonzero(case.decision.declines(case.predictions["test"]))
    if not len(every):
        raise NotApplicable("The threshold declines no test row.")
    most = context.settings.rows or (ROWS_FOR_TREES if predictor.ensemble else ROWS)
    rows = np.sort(context.rng("rows").permutation(every)[:most])
    sample = case.test.take(rows)
    reasons = reasoner_of(context).reasons(sample.matrix(predictor.schema))
    return Declined(sample, case.predictions["test"][rows], reasons, predictor.scale, len(every))


def _require_reference(case: Case) -> None:
    if case.decision.reference is None:
        raise NotApplicable("Reasons are worked out only when asked for: set decision.reference, or list the stage.")


def _given_row_is_accepted(case: Case, _: Settings) -> None:
    given = case.decision.reference
    if isinstance(given, int | dict):
        try:
            require_decisions(case)
            first = case.test.take(slice(1)).matrix(case.model.schema)
            References(case, Predictor(case.model, first, engine=False), 0).of(given, first)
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
