"""How a score becomes a decision, a reason and a grade."""

from collections.abc import Collection
from itertools import pairwise
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from secondline.core.arrays import Floats, Mask
from secondline.core.errors import BadInput, nearest
from secondline.core.settings import Settings
from secondline.stats.task import Task

NamedReference = Literal["all", "just_accepted", "accepted", "boundary"]
NAMED_REFERENCES: tuple[str, ...] = get_args(NamedReference)
Probability = Annotated[float, Field(ge=0, le=1)]


class ReasonCode(Settings):
    code: str = ""
    """The lender's own code for this reason."""
    wording: str = ""
    """What the applicant is told."""


class Rating(Settings):
    """Grades, from a column or from bands of the score."""

    column: str | None = None
    """The column that holds each row's grade."""
    bands: tuple[Probability, ...] = ()
    """The highest prediction of each band but the last, rising."""
    grades: tuple[str, ...] = ()
    """The names, from the best to the worst."""
    pd: dict[str, Probability] = {}
    """The master scale: each grade's probability of the bad outcome. Without it, the mean prediction."""
    previous: str | None = None
    """The column that holds each row's grade, or with `bands` its score, at an earlier date."""
    initial_auc: Probability | None = None
    """The AUC of the grades at the initial validation."""
    initial_cv: float | None = Field(None, ge=0)
    """The coefficient of variation of the grades' shares at the initial validation."""
    exposure: str | None = None
    """The column of exposures, by which concentration is also measured."""

    @model_validator(mode="after")
    def _one_scale(self) -> Self:
        if (self.column is None) == (not self.bands):
            raise ValueError("give exactly one of `column` and `bands`.")
        if any(low >= high for low, high in pairwise(self.bands)):
            raise ValueError("`bands` must rise.")
        if len(set(self.grades)) < len(self.grades):
            raise ValueError("`grades` names a grade twice.")
        if self.bands and (names := self.grades or self.pd) and len(names) != len(self.bands) + 1:
            raise ValueError(f"`bands` makes {len(self.bands) + 1} grades, but {len(names)} are named.")
        if self.grades and self.pd and set(self.grades) != set(self.pd):
            raise ValueError("`pd` and `grades` must name the same grades.")
        return self


class Decision(Settings):
    threshold: float | None = Field(None, allow_inf_nan=False)
    """Decline above this prediction, or below it where a high score is good. The threshold itself is accepted."""
    high_score: Literal["bad", "good"] = "bad"
    """Whether a high prediction is `bad`, as a probability of default is, or `good`, as credit points are."""
    reference: NamedReference | int | dict[str, Any] | None = None
    """What a declined applicant is compared with: one of these names, the position of a training row, or a row's
    values. Setting it asks for adverse-action reasons."""
    most_reasons: int = Field(4, ge=1)
    """How many reasons each declined applicant gets at most."""
    reasons: dict[str, ReasonCode] = {}
    """By feature or feature group. Plain text is a wording without a code."""
    identifier: str | None = None
    """A column of the applicants that is carried through to their reasons."""
    rating: Rating | None = None
    """Grades or bands of the score, which add the rating tests."""

    @field_validator("reference", mode="before")
    @classmethod
    def _known_reference(cls, given: Any) -> Any:
        position = type(given) is int and given >= 0
        if given is None or position or isinstance(given, dict) or given in NAMED_REFERENCES:
            return given
        choices = f" Choose from {', '.join(NAMED_REFERENCES)}, or give a training row's position or a row's values."
        raise ValueError(f"there is no reference called '{given}'.{nearest(given, NAMED_REFERENCES) or choices}")

    @field_validator("reasons", mode="before")
    @classmethod
    def _plain_wording(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {name: {"wording": text} if isinstance(text, str) else text for name, text in given.items()}

    @property
    def against(self) -> float:
        """The sign that makes a higher score count against the applicant."""
        return 1.0 if self.high_score == "bad" else -1.0

    def declines(self, predictions: Floats) -> Mask:
        return predictions > self.threshold if self.high_score == "bad" else predictions < self.threshold

    def require_fit(self, task: Task, columns: Collection[str], groups: Collection[str] = ()) -> None:
        """Refuse settings that this task, these columns and these feature groups cannot honour."""
        if task.name == "binary" and self.threshold is not None and not 0 <= self.threshold <= 1:
            raise BadInput(f"decision: threshold: {self.threshold:g} is not a probability between 0 and 1.")
        rated = [self.rating.column, self.rating.previous, self.rating.exposure] if self.rating else []
        for key, names, known in [
            ("reasons", self.reasons, [*columns, *groups]),
            ("reference", self.reference if isinstance(self.reference, dict) else (), columns),
            ("rating", filter(None, rated), columns),
        ]:
            for name in names:
                if name not in known:
                    raise BadInput(f"decision: {key}: the data has no column '{name}'.{nearest(name, known)}")
