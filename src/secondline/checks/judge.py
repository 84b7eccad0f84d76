"""Judge a stage's suspicions together: correct for their number, grade them, and merge them by cause."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from secondline.checks.policy import Policy
from secondline.core.finding import Evidence, Finding, Kind, Severity
from secondline.core.result import Result, Suspicion
from secondline.stats.multiple import holm

OBSERVATION_LEVEL = 0.01
"""Observations allege nothing, so they take no share of the false alarms; but they should be real."""


def judge(stage: str, results: Mapping[str, Result], kinds: Mapping[str, Kind], policy: Policy) -> list[Finding]:
    findings = []
    for check, suspicion, p_value in _corrected(results):
        kind = kinds[suspicion.kind]
        level = policy.share_of(stage) if suspicion.claim == "defect" else OBSERVATION_LEVEL
        severity = _grade(suspicion, kind, policy)
        if severity and (p_value is None or p_value < level):
            evidence = Evidence(check, suspicion.table, suspicion.size, kind.size, p_value)
            advice = suspicion.advice or kind.advice
            findings.append(
                Finding(kind.name, severity, suspicion.features, suspicion.sentence, evidence, advice, stage)
            )
    return _merged(findings, kinds)


def _corrected(results: Mapping[str, Result]) -> Iterator[tuple[str, Suspicion, float | None]]:
    """Holm's correction within a check, and Bonferroni's over the checks that tested something.

    Equal shares keep a check with hundreds of tests from taking the power of one with a single test.
    """
    for claim in ("defect", "observation", "negligible"):
        claimed = {check: [s for s in result.suspicions if s.claim == claim] for check, result in results.items()}
        testing = sum(any(s.p_value is not None for s in suspicions) for suspicions in claimed.values())
        for check, suspicions in claimed.items():
            adjusted = iter(holm([s.p_value for s in suspicions if s.p_value is not None]))
            for suspicion in suspicions:
                yield (
                    check,
                    suspicion,
                    None if suspicion.p_value is None else min(1.0, float(next(adjusted)) * testing),
                )


def _grade(suspicion: Suspicion, kind: Kind, policy: Policy) -> Severity | None:
    thresholds = policy.thresholds_of(kind)
    if suspicion.claim == "negligible":
        return Severity.INFO if suspicion.size.high < thresholds.low else None
    severity = thresholds.grade(suspicion.size.value)
    ceiling = Severity.INFO if suspicion.claim == "observation" else suspicion.ceiling
    return severity and min(severity, ceiling, key=lambda each: each.rank)


def _merged(findings: list[Finding], kinds: Mapping[str, Kind]) -> list[Finding]:
    """One finding a cause. The sentences of those it absorbs stay with its evidence."""
    worst_first = sorted(findings, key=lambda each: (-each.severity.rank, -each.evidence.size.value))
    kept: list[Finding] = []
    # Findings that another kind could explain go last, so that their causes are already in place.
    for finding in sorted(worst_first, key=lambda each: bool(kinds[each.kind].explained_by)):
        for position, cause in enumerate(kept):
            if _explains(cause, finding, kinds[finding.kind]):
                also = (*cause.evidence.also, finding.sentence)
                kept[position] = replace(cause, evidence=replace(cause.evidence, also=also))
                break
        else:
            kept.append(finding)
    return sorted(kept, key=lambda each: -each.severity.rank)


def _explains(cause: Finding, finding: Finding, kind: Kind) -> bool:
    covers = set(finding.features) <= set(cause.features) and cause.severity.rank >= finding.severity.rank
    return cause.identity == finding.identity or (cause.kind in kind.explained_by and covers)
