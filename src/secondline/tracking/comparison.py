"""What changed between two validations."""

import math
from dataclasses import dataclass, field

from scipy.special import ndtr, ndtri

from secondline.core.estimate import CONFIDENCE, Estimate
from secondline.core.finding import Finding
from secondline.core.outcome import Outcome, Status
from secondline.report.record import Record
from secondline.stats.multiple import holm

_Z = float(ndtri((1 + CONFIDENCE) / 2))


@dataclass(frozen=True)
class Move:
    key: str
    before: float
    after: float
    noise: float
    """Half the width of the difference's 95% interval. NaN for a figure that has no interval."""


@dataclass
class Comparison:
    inputs: list[str]
    """What differs in what was validated, and with what."""
    new: list[Finding] = field(default_factory=list)
    resolved: list[Finding] = field(default_factory=list)
    persisting: list[tuple[Finding, Finding]] = field(default_factory=list)
    unexamined: list[Finding] = field(default_factory=list)
    """Earlier findings whose check did not run, or could not tell, the second time."""
    moved: list[Move] = field(default_factory=list)
    """By more than their noise, the clearest first."""
    within_noise: list[Move] = field(default_factory=list)
    without_interval: list[Move] = field(default_factory=list)


def compare(before: Record, after: Record) -> Comparison:
    comparison = Comparison(_changed_inputs(before, after))
    earlier, later = _by_identity(before.outcome), _by_identity(after.outcome)
    for identity, finding in later.items():
        if identity in earlier:
            comparison.persisting.append((earlier[identity], finding))
        else:
            comparison.new.append(finding)
    for finding in (finding for identity, finding in earlier.items() if identity not in later):
        (comparison.resolved if _examined(finding, after.outcome) else comparison.unexamined).append(finding)
    _sort_metrics(before.outcome.estimates, after.outcome.estimates, comparison)
    return comparison


def _by_identity(outcome: Outcome) -> dict[object, Finding]:
    """Where two stages name one cause, the more severe speaks for both."""
    found: dict[object, Finding] = {}
    for finding in outcome.findings:
        found.setdefault(finding.identity, finding)
    return found


def _examined(finding: Finding, outcome: Outcome) -> bool:
    stage = outcome.stages.get(finding.stage)
    check = stage.checks.get(finding.evidence.check) if stage else None
    return bool(check and check.status is Status.DONE and check.result and not check.result.inconclusive)


def _sort_metrics(before: dict[str, Estimate], after: dict[str, Estimate], comparison: Comparison) -> None:
    """The runs are taken as independent, which overstates the noise where they share rows.

    Holm's correction is over every figure with an interval: of hundreds, a dozen would otherwise move by chance.
    """
    moves = [
        Move(key, before[key].value, after[key].value, _Z * math.hypot(_se(before[key]), _se(after[key])))
        for key in before
        if key in after
    ]
    tested = sorted((move for move in moves if math.isfinite(move.noise)), key=lambda move: -_z_score(move))
    for move, p_value in zip(tested, holm([2 * float(ndtr(-_z_score(move))) for move in tested]), strict=True):
        if _differs(move):
            (comparison.moved if p_value < 1 - CONFIDENCE else comparison.within_noise).append(move)
    comparison.without_interval = [move for move in moves if not math.isfinite(move.noise) and _differs(move)]


def _se(estimate: Estimate) -> float:
    return estimate.se if math.isfinite(estimate.se) else (estimate.high - estimate.low) / (2 * _Z)


def _differs(move: Move) -> bool:
    return not math.isclose(move.before, move.after, rel_tol=1e-9, abs_tol=1e-12)


def _z_score(move: Move) -> float:
    if not _differs(move):
        return 0.0
    return _Z * abs(move.after - move.before) / move.noise if move.noise else math.inf


def _changed_inputs(before: Record, after: Record) -> list[str]:
    def differing(one: dict[str, object] | dict[str, str], other: dict[str, object] | dict[str, str]) -> list[str]:
        return [key for key in one | other if one.get(key) != other.get(key)]

    fingerprints = differing(before.fingerprints, after.fingerprints)
    changed = [f"{key.removeprefix('data.')} data" if key.startswith("data.") else key for key in fingerprints]
    if keys := differing(before.plan, after.plan):
        changed.append(f"the plan ({', '.join(keys)})")
    changed += ["the policy's thresholds"] if before.policy != after.policy else []
    if libraries := differing(before.versions, after.versions):
        changed.append(f"versions ({', '.join(libraries)})")
    return changed
