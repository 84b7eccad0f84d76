"""The whole of one validation: what was found, and what is needed to judge, show and repeat it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from typing import Any, Self

from secondline.case.case import Case
from secondline.case.fingerprint import predictions_fingerprint, sample_fingerprint
from secondline.checks.catalogue import built_in_checks, kinds_of
from secondline.checks.judge import judge
from secondline.checks.policy import Policy
from secondline.checks.step import Check
from secondline.core.finding import Finding, Kind, Severity
from secondline.core.outcome import Outcome
from secondline.plan.review import Acceptance, ReviewKeys
from secondline.report.drawing import Drawing, Drawings


def fingerprints_of(case: Case) -> dict[str, str]:
    """Of each sample as `data.NAME`, and of the model. One that came from no file is known by its predictions."""
    model = {"model": case.model_fingerprint} if case.model_fingerprint else {}
    data = {f"data.{name}": sample_fingerprint(sample) for name, sample in case.samples.items()}
    return data | (model or {"predictions": predictions_fingerprint(case)})


@dataclass
class Record:
    name: str
    outcome: Outcome
    plan: dict[str, Any] = field(default_factory=dict)
    """As JSON, without passwords."""
    fingerprints: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    mlflow: dict[str, str] = field(default_factory=dict)
    prefect: dict[str, str] = field(default_factory=dict)
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    period: str = ""
    """The date that a scheduled run's data stands for."""
    policy: Policy = field(default_factory=Policy)
    """The policy that graded the findings."""
    rejudged: str = ""
    """The name of that policy, if it is not the one that the run had."""
    kinds: dict[str, Kind] = field(default_factory=dict)
    """Kept with the results, so that they can be judged again without the checks' code."""
    own_drawings: dict[str, Drawing] = field(default_factory=dict)
    """The charts of a team's own checks, kept for the same reason."""
    first_drawings: dict[str, Drawing] = field(default_factory=dict)
    """The charts as the run drew them, for checks that a later release has dropped or changed."""
    drawn: Drawings = field(default_factory=Drawings, compare=False, repr=False)
    """The charts that this process has drawn so far."""

    def adopt(self, own_checks: Sequence[Check]) -> None:
        """Keep what a later reader needs of the checks that ran."""
        ran = [check for check in (*built_in_checks(), *own_checks) if check.name in self.outcome.results]
        self.kinds = kinds_of(ran) | self.kinds
        self.own_drawings |= Drawings().of_all(self.outcome, own_checks)

    def drawings(self) -> dict[str, Drawing]:
        """The charts of every check that ran, by its name."""
        fresh = self.drawn.of_all(self.outcome, built_in_checks())
        good = {name: drawing for name, drawing in fresh.items() if not drawing.problem}
        return fresh | self.first_drawings | good | self.own_drawings

    @property
    def review(self) -> ReviewKeys:
        keys = {key: value for key, value in self.plan.items() if key in ReviewKeys.model_fields}
        return ReviewKeys.parse(keys, "the stored plan")

    def acceptance(self, finding: Finding, day: date | None = None) -> Acceptance | None:
        """The plan's acceptance of a finding, if one holds on that day: by default, today."""
        return next((each for each in self.review.accepted if each.holds(finding, day or date.today())), None)

    def counting(self, least: Severity = Severity.LOW, day: date | None = None) -> list[Finding]:
        """The findings that count for `--fail-on` and alerts: this severe or worse, and not accepted."""
        severe = (finding for finding in self.outcome.findings if finding.severity.rank >= least.rank)
        return [finding for finding in severe if not self.acceptance(finding, day)]

    def under(self, policy: Policy, name: str) -> Self:
        """The same measurements, judged under another policy."""
        kinds = kinds_of(built_in_checks()) | self.kinds
        policy.require_kinds(kinds)
        stages = {}
        for key, stage in self.outcome.stages.items():
            results = {check.name: check.result for check in stage.checks.values() if check.result is not None}
            stages[key] = replace(stage, findings=judge(key, results, kinds, policy))
        return replace(self, outcome=replace(self.outcome, stages=stages), policy=policy, rejudged=name)

    def reviewed(self, review: ReviewKeys) -> Self:
        """The same results, with another plan's purpose, comments and accepted findings."""
        kept = {key: value for key, value in self.plan.items() if key not in ReviewKeys.model_fields}
        given = review.model_dump(mode="json", include=set(ReviewKeys.model_fields), exclude_defaults=True)
        return replace(self, plan=kept | given)
