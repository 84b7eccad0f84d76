"""The graph of a validation: which units can run now, and what it all came to."""

from dataclasses import replace
from importlib import import_module
from typing import Any

from secondline.case.case import Case
from secondline.checks.agenda import Agenda
from secondline.checks.execution import Receipt, Store, Unit, attempt, context_of, execute
from secondline.checks.judge import judge
from secondline.checks.stages import STAGES
from secondline.checks.step import Check, Part, Resource
from secondline.core.cores import one_blas_thread, side_by_side
from secondline.core.outcome import CheckOutcome, Outcome, StageOutcome, Status

USED_BY_PARTS = ("sklearn.cluster", "sklearn.compose", "sklearn.ensemble", "lightgbm", "xgboost", "numba")
"""Two threads that enter a package's circular imports at different points can find a module half loaded."""


class Schedule:
    """Call `ready`, run those units anywhere, report each with `finish`, and repeat until none is left."""

    def __init__(self, case: Case, agenda: Agenda, store: Store) -> None:
        agenda.validate(case)
        self.case, self.agenda, self.store = case, agenda, store
        self.receipts: dict[str, Receipt] = {}
        """For each step that is settled. At first, those that are known not to apply."""
        self._parts: dict[str, dict[Part, Receipt]] = {name: {} for name in agenda.steps}
        self._running: dict[str, set[Part | None]] = {name: set() for name in agenda.steps}
        self.steps = self._steps_worth_running()

    def ready(self) -> list[Unit]:
        """Units whose needs are met and that were not handed out before, with shared work first."""
        units = []
        for name, step in self.steps.items():
            declared = (*step.needs, *step.wants)
            if name in self.receipts or self._running[name] or any(d.name not in self.receipts for d in declared):
                continue
            for unit in self._next_units(step):
                self._running[name].add(unit.part)
                units.append(unit)
        return sorted(units, key=lambda unit: isinstance(self.steps[unit.step], Check))

    def finish(self, unit: Unit, receipt: Receipt) -> None:
        self._running[unit.step].discard(unit.part)
        if unit.part is not None:
            self._parts[unit.step][unit.part] = receipt
        else:
            seconds = receipt.seconds + sum(part.seconds for part in self._parts[unit.step].values())
            self.receipts[unit.step] = replace(receipt, seconds=seconds)

    def run_here(self) -> Outcome:
        """Run everything in this process: whole steps in turn, and parts side by side where the code allows it."""

        def run(unit: Unit) -> Receipt:
            with one_blas_thread():
                return execute(unit, self.case, self.agenda, self.store)

        parts: list[Unit] = []
        while (units := self.ready()) or parts:
            for unit in units:
                if unit.part is None or unit.step in self.agenda.own_steps:
                    self.finish(unit, run(unit))
                else:
                    parts.append(unit)
            # Parts wait until nothing else can run, so that as many as possible share the cores.
            if not units:
                safe = len(parts) > 1 and self.case.model.thread_safe
                for module in USED_BY_PARTS if safe else ():
                    import_module(module)
                for unit, receipt in zip(parts, side_by_side(run, parts, safe=safe), strict=True):
                    self.finish(unit, receipt)
                parts = []
        return self.outcome()

    def outcome(self) -> Outcome:
        stages = {name: self._stage_outcome(name) for name in self.agenda.stages}
        return Outcome(stages, self.case.describe(), self.agenda.seed)

    def _steps_worth_running(self) -> dict[str, Resource[Any]]:
        """Settle what cannot apply, and leave out Resources that nothing is left to use."""
        for name, step in self.agenda.steps.items():
            if obstacle := self._unmet_requirement(step) or self._missing_need(step):
                self.receipts[name] = obstacle
        used = {check.name for check in self.agenda.checks}
        for name, step in reversed(self.agenda.steps.items()):
            if name in used and name not in self.receipts:
                used.update(declared.name for declared in (*step.needs, *step.wants))
        return {name: step for name, step in self.agenda.steps.items() if name in used}

    def _unmet_requirement(self, step: Resource[Any]) -> Receipt | None:
        requirements = [*step.requires, *(() if self.agenda.asked_for(step.name) else step.unasked_requires)]
        receipt = attempt(lambda: [requirement(self.case) for requirement in requirements])
        if receipt.status is not Status.DONE:
            return receipt
        reason = step.idle(self.agenda.settings[step.name]) if step.idle else ""
        return Receipt(Status.SKIPPED, reason) if reason else None

    def _missing_need(self, step: Resource[Any]) -> Receipt | None:
        for needed in step.needs:
            receipt = self.receipts.get(needed.name)
            if receipt and receipt.status is Status.FAILED:
                return Receipt(Status.SKIPPED, f"{needed.name} failed: {receipt.reason}", after_failure=True)
            if receipt and receipt.status is Status.SKIPPED:
                return replace(receipt, seconds=0.0)
        return None

    def _next_units(self, step: Resource[Any]) -> list[Unit]:
        parts = self._parts[step.name]
        # By name, so that the reason does not depend on which part finished first.
        stopped = (parts[part] for part in sorted(parts, key=repr) if parts[part].status is not Status.DONE)
        if obstacle := self._missing_need(step) or next(stopped, None):
            self.receipts[step.name] = obstacle
            return []
        wanted = {each.name: self.receipts[each.name] for each in step.wants}
        absent = {name: receipt.reason for name, receipt in wanted.items() if receipt.status is not Status.DONE}
        whole = Unit(step.name, None, tuple(sorted(parts, key=_part_order)), absent)
        listed: list[Part] = []
        if list_parts := step.parts:
            listing = attempt(lambda: listed.extend(list_parts(context_of(whole, self.case, self.agenda, self.store))))
            if listing.status is not Status.DONE:
                self.receipts[step.name] = listing
                return []
        return [replace(whole, part=part) for part in dict.fromkeys(listed) if part not in parts] or [whole]

    def _stage_outcome(self, name: str) -> StageOutcome:
        mine = [check for check in self.agenda.checks if check.stage == name]
        checks = {check.name: self._check_outcome(check) for check in mine}
        results = {check.name: check.result for check in checks.values() if check.result is not None}
        findings = judge(name, results, self.agenda.kinds, self.agenda.policy)
        if crashes := [reason for check in mine if (reason := self._crash_behind(check))]:
            status, reason = Status.FAILED, crashes[0]
        elif results:
            status, reason = Status.DONE, ""
        else:
            status, reason = (
                Status.SKIPPED,
                next((check.reason for check in checks.values()), "It has no checks."),
            )
        return StageOutcome(name, STAGES[name].title, status, reason, checks, findings)

    def _crash_behind(self, step: Resource[Any]) -> str:
        """A crash of the step or of anything that it would have used: a gap must not pass as done."""
        receipt = self.receipts.get(step.name)
        if receipt and receipt.status is Status.FAILED:
            return f"{step.name} failed: {receipt.reason}"
        if not receipt or (receipt.status is Status.SKIPPED and not receipt.after_failure):
            return ""
        return next(filter(None, map(self._crash_behind, (*step.needs, *step.wants))), "")

    def _check_outcome(self, check: Check) -> CheckOutcome:
        receipt = self.receipts[check.name]
        result = self.store[check.name, None] if receipt.status is Status.DONE else None
        return CheckOutcome(
            check.name, check.title, check.about, receipt.status, receipt.reason, result, receipt.seconds
        )


def _part_order(part: Part) -> list[tuple[str, Any]]:
    return [(type(item).__name__, item) for item in part]
