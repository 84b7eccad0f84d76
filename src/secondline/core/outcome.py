"""Everything that one validation found."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

from secondline.core.estimate import Estimate
from secondline.core.finding import Finding, Findings, Severity
from secondline.core.result import Result
from secondline.core.showing import Shown


class Status(StrEnum):
    DONE = "done"
    SKIPPED = "skipped"
    FAILED = "failed"


@dataclass
class CheckOutcome:
    name: str
    title: str
    about: str
    status: Status
    reason: str = ""
    result: Result | None = None
    seconds: float = 0.0


@dataclass
class StageOutcome:
    name: str
    title: str
    status: Status
    reason: str = ""
    checks: dict[str, CheckOutcome] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)


@dataclass(repr=False)
class Outcome(Shown):
    stages: dict[str, StageOutcome]
    subject: dict[str, Any] = field(default_factory=dict)
    """What was validated: see `Case.describe`."""
    seed: int = 0

    @property
    def results(self) -> dict[str, Result]:
        """The Result of each check that ran, by the check's name."""
        checks = (check for stage in self.stages.values() for check in stage.checks.values())
        return {check.name: check.result for check in checks if check.result is not None}

    @property
    def estimates(self) -> dict[str, Estimate]:
        """Every finite metric, with its interval where it has one."""
        found = {
            f"{check.partition('.')[0]}.{key}": value if isinstance(value, Estimate) else Estimate(value)
            for check, result in self.results.items()
            for key, value in result.metrics.items()
        }
        return {key: estimate for key, estimate in found.items() if math.isfinite(estimate.value)}

    @property
    def curves(self) -> dict[str, list[tuple[int, float]]]:
        """The finite points of each curve, by its key as a stepped metric."""
        found = {
            f"curve.{check.partition('.')[0]}.{key}": [(int(step), float(y)) for step, y in curve if math.isfinite(y)]
            for check, result in self.results.items()
            for key, curve in result.curves.items()
        }
        return {key: points for key, points in found.items() if points}

    @property
    def metrics(self) -> dict[str, float]:
        """One flat map: the same keys and values as results.json and MLflow, which gives a curve's last point."""
        ends = {key: max(points)[1] for key, points in self.curves.items()}
        counts = {
            f"findings.{severity}": float(sum(each.severity is severity for each in self.findings))
            for severity in Severity
        }
        return {key: float(estimate.value) for key, estimate in self.estimates.items()} | counts | ends

    @property
    def findings(self) -> list[Finding]:
        """The most severe first."""
        findings = [finding for stage in self.stages.values() for finding in stage.findings]
        return Findings(sorted(findings, key=lambda finding: -finding.severity.rank))

    @property
    def crashed(self) -> bool:
        return any(stage.status is Status.FAILED for stage in self.stages.values())

    def save(self, path: str | Path, *, name: str | None = None, template: str | Path | None = None) -> None:
        """Write the report as a .html, .docx, .pdf or .xlsx file; or, to a folder, the results with the report."""
        self._attached().save(Path(path), name, Path(template) if template else None)

    def __repr__(self) -> str:
        stages = [f"{stage.name}: {stage.status} {stage.reason}".strip() for stage in self.stages.values()]
        findings = [str(finding) for finding in self.findings]
        return "\n".join([*stages, *(findings or ["No findings."])])
