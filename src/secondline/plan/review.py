"""The keys of a plan that only the report reads: what people say about the model and its findings."""

from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints, field_validator

from secondline.checks.catalogue import known_stages
from secondline.core.finding import Finding, Severity
from secondline.core.lists import Names
from secondline.core.settings import Settings

SUMMARY = "summary"
Form = Literal["html", "docx", "pdf", "xlsx"]


class Acceptance(Settings):
    """A known finding that stays in the report, and does not count for `--fail-on` until it expires."""

    kind: str
    """The kind of the finding."""
    features: Names = ()
    """Exactly the features of the finding, in any order."""
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    """Why it is accepted."""
    expires: date
    """The last day on which the acceptance holds."""
    up_to: Severity = Severity.HIGH
    """A finding that grows more severe than this counts again."""
    by: str = ""
    """Who accepted it."""

    def names(self, finding: Finding) -> bool:
        return finding.identity == (self.kind, tuple(sorted(self.features)))

    def holds(self, finding: Finding, day: date) -> bool:
        return self.names(finding) and day <= self.expires and finding.severity.rank <= self.up_to.rank


class ReportKeys(Settings):
    formats: tuple[Form, ...] = ()
    """Forms to write beside report.html."""
    template: Path | None = None
    """A Word file whose styles, headers, footers and opening pages the Word report takes."""


class ReviewKeys(Settings):
    purpose: str = ""
    """What the model is for."""
    owner: str = ""
    """Who answers for the model."""
    validator: str = ""
    """Who reviewed it."""
    opinion: str = ""
    """The validator's own conclusion."""
    comments: dict[str, str] = Field(default_factory=dict)
    """The validator's comments, by the name of a stage or a check, or under `summary`."""
    accepted: tuple[Acceptance, ...] = ()
    """Known findings that stay in the report, but do not count for `--fail-on` or alerts until they expire."""
    report: ReportKeys = Field(default_factory=ReportKeys)
    """The forms of the report that every run writes."""

    @field_validator("comments", mode="before")
    @classmethod
    def _text_is_the_summary(cls, given: Any) -> Any:
        return {SUMMARY: given} if isinstance(given, str) else given

    @field_validator("comments")
    @classmethod
    def _on_known_stages(cls, comments: dict[str, str]) -> dict[str, str]:
        known_stages(place.partition(".")[0] for place in comments if place != SUMMARY)
        return comments
