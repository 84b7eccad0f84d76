"""Run checks in the calling process."""

from collections.abc import Mapping, Sequence
from typing import Any

from secondline.case.case import Case
from secondline.checks.agenda import Agenda
from secondline.checks.policy import Policy
from secondline.checks.schedule import Schedule
from secondline.checks.step import Check
from secondline.core.libraries import library_versions
from secondline.core.outcome import Outcome
from secondline.report.notebook import present
from secondline.report.record import Record


def examine(
    case: Case,
    stages: str | Sequence[str] | None = None,
    *more: str,
    seed: int = 0,
    checks: Mapping[str, Mapping[str, Any]] | None = None,
    policy: Policy | Mapping[str, Any] | None = None,
    own_checks: Sequence[Check] = (),
) -> Outcome:
    """Run the named stages or checks, by default all that apply, with no server started.

    `checks` holds settings by check name, and `policy` overrides thresholds, both as in a plan. A stage
    that crashes is marked failed, and the others finish.
    """
    listed = None if stages is None else [*([stages] if isinstance(stages, str) else stages), *more]
    parsed = Policy.parse(policy or {}, "policy")
    agenda = Agenda(listed, settings=checks, own_checks=own_checks, policy=parsed, seed=seed)
    outcome = Schedule(case, agenda, {}).run_here()
    record = Record(f"Model of {case.target.name}", outcome, versions=library_versions(), policy=parsed)
    return present(record, own_checks, case)
