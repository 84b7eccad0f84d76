"""What a validator reports."""

from dataclasses import dataclass
from enum import StrEnum

from secondline.core.estimate import Estimate
from secondline.core.showing import Shown


class Severity(StrEnum):
    INFO = "info"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"

    @property
    def rank(self) -> int:
        return list(Severity).index(self)


@dataclass(frozen=True)
class Kind:
    """A sort of finding, declared by the checks that can raise it."""

    name: str
    size: str
    """What a suspicion's size measures."""
    thresholds: tuple[float, float, float]
    """The default sizes from which it is low, medium and high."""
    advice: str
    explained_by: tuple[str, ...] = ()
    """Kinds that name the cause better: their findings absorb this one when they cover its features."""


@dataclass(frozen=True)
class Evidence:
    check: str
    table: str
    size: Estimate
    measure: str
    """What the size measures."""
    p_value: float | None
    """Corrected for the number of tests in the stage; None for a counted fact."""
    also: tuple[str, ...] = ()
    """Sentences of other suspicions with the same cause."""


@dataclass(frozen=True)
class Finding(Shown):
    kind: str
    severity: Severity
    features: tuple[str, ...]
    sentence: str
    evidence: Evidence
    advice: str
    stage: str

    @property
    def identity(self) -> tuple[str, tuple[str, ...]]:
        """What stays the same from run to run."""
        return self.kind, tuple(sorted(self.features))

    @property
    def alleges(self) -> bool:
        return self.severity is not Severity.INFO

    def __str__(self) -> str:
        return f"[{self.severity}] {self.kind}: {self.sentence}"


class Findings(list[Finding]):
    """A list that displays its findings in a notebook."""

    def _repr_html_(self) -> str | None:
        return "".join(finding._repr_html_() or "" for finding in self) or None
