"""What the consistency checks share: the rows that they alter, and the spread that sizes are measured in."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from secondline.case.case import Case
from secondline.checks.shared.rows import sampling_note
from secondline.checks.step import Context
from secondline.core.arrays import Floats
from secondline.core.errors import BadInput, NotApplicable, nearest
from secondline.core.result import Result
from secondline.data.sample import Sample
from secondline.explain.predictor import Predictor

FEWEST_ROWS = 30


@dataclass(frozen=True)
class Probe:
    sample: Sample
    X: Floats
    output: Floats
    spread: float
    """The standard deviation of the output."""

    @classmethod
    def draw(cls, context: Context[Any], predictor: Predictor, most: int) -> "Probe":
        sample = context.case.test.at_most(most, context.rng("rows"))
        X, shares = sample.matrix(predictor.schema), sample.design.shares
        output = predictor.output(X)
        return cls(sample, X, output, float(np.sqrt(shares @ (output - shares @ output) ** 2)) or 1.0)

    def result(self, case: Case) -> Result:
        """An empty Result that says which rows these are."""
        result = Result(rows=len(self.sample))
        if len(self.sample) < len(case.test):
            result.notes.append(sampling_note(len(self.sample), len(case.test), "test"))
        if len(self.sample) < FEWEST_ROWS:
            result.inconclusive = f"There are fewer than {FEWEST_ROWS} test rows to try it on."
        return result


def one_score(case: Case) -> None:
    if case.task.name == "multiclass":
        raise NotApplicable("With several classes, the prediction has no single direction.")


def require_names(place: str, names: Iterable[str], known: Iterable[str]) -> None:
    known = list(known)
    for name in names:
        if name not in known:
            raise BadInput(f"checks: {place}: there is no column '{name}'.{nearest(name, known)}")
