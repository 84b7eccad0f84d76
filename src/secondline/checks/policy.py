"""The thresholds that turn a size into a severity, and each stage's share of the false alarms."""

from collections.abc import Iterable
from typing import Annotated, Self

from pydantic import Field, model_validator

from secondline.checks.catalogue import known_stages
from secondline.checks.stages import FALSE_ALARM_LIMIT, STAGES
from secondline.core.errors import BadInput, nearest
from secondline.core.finding import Kind, Severity
from secondline.core.settings import Settings


class Thresholds(Settings):
    low: float
    medium: float
    high: float

    @model_validator(mode="after")
    def _ascend(self) -> Self:
        if not self.low <= self.medium <= self.high:
            raise ValueError("thresholds must rise from low to medium to high.")
        return self

    def grade(self, size: float) -> Severity | None:
        reached = [each for each in (Severity.LOW, Severity.MEDIUM, Severity.HIGH) if size >= getattr(self, each)]
        return reached[-1] if reached else None


class Policy(Settings):
    """A team's overrides. Whatever it does not name keeps its default."""

    thresholds: dict[str, Thresholds] = Field(default_factory=dict)
    """By kind of finding."""
    false_alarms: dict[str, Annotated[float, Field(ge=0)]] = Field(default_factory=dict)
    """By stage."""

    @model_validator(mode="after")
    def _within_limit(self) -> Self:
        known_stages(self.false_alarms)
        total = sum(self.share_of(stage) for stage in STAGES)
        if total > FALSE_ALARM_LIMIT + 1e-12:
            raise ValueError(f"the stages' false_alarms add up to {total:.3f}, above {FALSE_ALARM_LIMIT}.")
        return self

    def share_of(self, stage: str) -> float:
        return self.false_alarms.get(stage, STAGES[stage].false_alarms)

    def thresholds_of(self, kind: Kind) -> Thresholds:
        low, medium, high = kind.thresholds
        return self.thresholds.get(kind.name) or Thresholds(low=low, medium=medium, high=high)

    def require_kinds(self, known: Iterable[str]) -> None:
        known = list(known)
        for name in self.thresholds:
            if name not in known:
                raise BadInput(f"The policy names an unknown kind of finding, '{name}'.{nearest(name, known)}")
