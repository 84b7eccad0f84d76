"""What a declined applicant is compared with."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from secondline.case.case import Case
from secondline.core.arrays import Floats, Mask, Rows
from secondline.core.errors import BadInput, NotApplicable
from secondline.core.words import counted, listed, number
from secondline.data.stated import coded_value
from secondline.explain.budget import affordable_rows
from secondline.explain.predictor import Predictor
from secondline.reasons.boundary import Boundary
from secondline.reasons.typical import typical_row
from secondline.stats.binning import quantiles

JUST_ACCEPTED = 0.1
"""The share of accepted rows, the riskiest, that counts as just inside the cut-off."""


@dataclass(frozen=True)
class Reference:
    name: str
    description: str
    rows: Floats
    weights: Floats | None = None
    """Given for a population, over whose rows contributions are averaged."""
    paired: bool = False
    """Whether each applicant has a row of their own."""

    @property
    def population(self) -> bool:
        return self.weights is not None


class References:
    """Builds each kind of reference from the training rows or, without them, from the test rows."""

    def __init__(self, case: Case, predictor: Predictor, seed: int, most_rows: float = np.inf) -> None:
        """Above `most_rows`, a random part of the rows stands for them all."""
        self.case, self.predictor, self.seed = case, predictor, seed
        self.sample = case.samples.get("train", case.test)
        self.source = "training" if case.has_train else "test"
        self._rows: Rows = slice(None)
        if len(self.sample) > most_rows:
            self._rows = affordable_rows(self.sample.weights, most_rows, np.random.default_rng(seed))
        self.X, self.weights = self.sample.matrix(predictor.schema, self._rows), self.sample.weights[self._rows]

    def of(self, wanted: str | int | Mapping[str, Any], declined: Floats) -> Reference:
        match wanted:
            case "all":
                which = "all" if len(self.X) == len(self.sample) else "a random"
                return Reference("all", f"{which} {counted(len(self.X), f'{self.source} row')}", self.X, self.weights)
            case "just_accepted":
                return self._just_accepted()
            case "accepted":
                return Reference("accepted", "a typical accepted applicant", self._typical[None])
            case "boundary":
                points = self._boundary.nearest(declined) if len(declined) else declined
                return Reference("boundary", "the nearest point that would be accepted", points, paired=True)
            case int():
                return self._checked(self._numbered(wanted), f"{self.source} row {wanted}")
        assert isinstance(wanted, Mapping)
        return self._given(wanted)

    @property
    def _scores(self) -> Floats:
        return self.case.predictions[self.sample.name][self._rows]

    @cached_property
    def _accepted(self) -> Mask:
        accepted = ~self.case.decision.declines(self._scores)
        if not accepted.any():
            raise NotApplicable(f"The threshold accepts no {self.source} row, so there is no accepted reference.")
        return accepted

    @cached_property
    def _boundary(self) -> Boundary:
        return Boundary(self.predictor, self.case.decision, self.X, self._accepted, np.random.default_rng(self.seed))

    @cached_property
    def _typical(self) -> Floats:
        """The accepted rows' medians or, where those would be declined, the accepted row of median score."""
        X, weights = self.X[self._accepted], self.weights[self._accepted]
        row = typical_row(self.predictor.schema, X, weights)
        if not self.case.decision.declines(self.case.model.predict(row[None]))[0]:
            return row
        scores = self._scores[self._accepted]
        return X[np.argmax(scores == quantiles(scores, np.array([0.5]), weights)[0])]

    def _just_accepted(self) -> Reference:
        safety = -self.case.decision.against * self._scores
        edge = quantiles(safety[self._accepted], np.array([JUST_ACCEPTED]), self.weights[self._accepted])[0]
        near = self._accepted & (safety <= edge)
        description = f"the {counted(int(near.sum()), f'{self.source} row')} just inside the cut-off"
        return Reference("just_accepted", description, self.X[near], self.weights[near])

    def _numbered(self, position: int) -> Floats:
        positions = np.arange(len(self.sample)) if self.sample.positions is None else self.sample.positions
        if position not in positions:
            raise BadInput(f"decision: reference: row {position:,} is not among the {self.source} rows.")
        return self.sample.matrix(self.predictor.schema, positions == position)[0]

    def _given(self, values: Mapping[str, Any]) -> Reference:
        schema = self.predictor.schema
        absent = [name for name in schema.names if name not in values]
        row = self._typical.copy() if absent else np.empty(len(schema))
        for name, value in values.items():
            if name in schema:
                row[schema.index(name)] = coded_value(schema[name], value, "decision: reference")
        filled = f", with a typical accepted applicant's {listed(absent)}" if absent else ""
        return self._checked(row, f"the given row{filled}")

    def _checked(self, row: Floats, description: str) -> Reference:
        try:
            score = self.case.model.predict(row[None])
        except Exception as error:
            raise BadInput(f"decision: reference: the model cannot score it ({type(error).__name__}).") from error
        if np.isnan(score[0]) or self.case.decision.declines(score)[0]:
            raise BadInput(
                f"decision: reference: {description} scores {number(score[0])} and would itself be declined, "
                "so it cannot show why others were."
            )
        return Reference("given", description, row[None])
