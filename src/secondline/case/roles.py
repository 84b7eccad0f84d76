"""What each column is for."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from secondline.core.errors import BadInput, nearest
from secondline.core.lists import Names, Values, as_list
from secondline.core.settings import Settings
from secondline.stats.task import TaskName


class DataRoles(Settings):
    target: str
    """The column of outcomes."""
    positive: Any = None
    """The event. Needed when the labels are not 0/1 or true/false."""
    task: TaskName | None = None
    """If absent: two values are binary, other text is multiclass, other numbers are regression."""
    tweedie_power: float = Field(default=1.5, gt=1, lt=2)
    """The variance of a Tweedie amount grows as its mean to this power."""
    missing_outcomes: Literal["refuse", "allow"] = "refuse"
    """With `allow`, rows without an outcome are left out of a sample that has some, and all rows may lack one."""
    weight: str | None = None
    """The column of weights."""
    weight_kind: Literal["sampling", "counts"] = "sampling"
    """Scaling sampling weights changes nothing. Counts say how many identical rows a row stands for."""
    exposure: str | None = None
    """The column that the expected count or amount is proportional to, such as years insured."""
    offset: str | None = None
    """The column that is added to the prediction on the scale of the task's link."""
    time: str | None = None
    """The column of dates or period numbers."""
    group: str | None = None
    """Rows with one value belong together, such as one customer's accounts."""
    protected: Names = ()
    """Tested for fairness, and kept out of models trained here."""
    ignore: Names = ()
    """Never examined or shown. A fitted model that needs one still receives it."""
    categorical: Names = ()
    """Numbers that are codes."""
    missing: dict[str, Values] = {}
    """For each column, the special codes that stand for no measurement. A model receives them as they are."""

    @model_validator(mode="after")
    def _roles_agree(self) -> Self:
        if self.exposure and self.offset:
            raise ValueError("give `exposure` or `offset`, not both.")
        if self.offset and self.task is None:
            raise ValueError("an `offset` is on the scale of the task's link, so `task` must be set.")
        for role, name in self.named():
            if name == self.target:
                raise ValueError(f"the target '{name}' cannot also be `{role}`.")
        return self

    def named(self) -> Iterator[tuple[str, str]]:
        """Each column that has a role other than the target, with that role."""
        for role in ("weight", "exposure", "offset", "time", "group", "protected", "ignore", "categorical", "missing"):
            yield from ((role, name) for name in as_list(getattr(self, role)))


class Roles(DataRoles):
    scores: Names = ()
    """The columns that hold the model's predictions."""

    @property
    def reserved(self) -> set[str]:
        """Columns that are no feature, unless a fitted model asks for them."""
        return {*self._of_the_design, *self.ignore}

    @property
    def _of_the_design(self) -> list[str]:
        return [name for name in (self.weight, self.exposure, self.offset, self.time, self.group, *self.scores) if name]

    @property
    def needed(self) -> list[str]:
        """The columns that every sample must have."""
        return [*self._of_the_design, *self.protected]

    def named(self) -> Iterator[tuple[str, str]]:
        yield from super().named()
        yield from (("scores", name) for name in self.scores)

    def require_columns(self, present: dict[str, Sequence[str]]) -> None:
        """`present` holds the columns of each sample."""
        anywhere = [name for names in present.values() for name in names]
        for role, name in self.named():
            for sample, names in present.items():
                if name not in (names if name in self.needed else anywhere):
                    raise BadInput(f"The {sample} data has no column '{name}' ({role}).{nearest(name, names)}")
