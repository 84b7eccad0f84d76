"""Run one unit of work: a step, or one of its parts. `examine` and the flow's tasks both come here."""

import time
import traceback
from collections.abc import Callable, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from secondline.case.case import Case
from secondline.checks.agenda import Agenda
from secondline.checks.step import Check, Context, Part, Resource
from secondline.core.errors import NotApplicable
from secondline.core.outcome import Status
from secondline.core.result import Result

Address = tuple[str, Part | None]
Store = MutableMapping[Address, Any]
"""The values of finished units: a dict in a notebook, files for the flow."""


@dataclass(frozen=True)
class Unit:
    step: str
    part: Part | None = None
    parts_done: tuple[Part, ...] = ()
    absent: Mapping[str, str] = field(default_factory=dict)
    """For each wanted Resource that has no value, the reason."""

    @property
    def address(self) -> Address:
        return self.step, self.part

    @property
    def title(self) -> str:
        return self.step if self.part is None else f"{self.step} ({', '.join(map(str, self.part))})"


@dataclass(frozen=True)
class Receipt:
    status: Status
    reason: str = ""
    seconds: float = 0.0
    trace: str = ""
    after_failure: bool = False
    """Skipped only because something that it needs crashed."""


def execute(unit: Unit, case: Case, agenda: Agenda, store: Store) -> Receipt:
    def compute() -> None:
        step, context = agenda.steps[unit.step], context_of(unit, case, agenda, store)
        if unit.part is not None and step.work is not None:
            store[unit.address] = step.work(context, unit.part)
            return
        value = step.measure(context)
        if isinstance(step, Check):
            _require_declared_kinds(step, value)
        store[unit.address] = value

    return attempt(compute)


def attempt(work: Callable[[], object]) -> Receipt:
    """Tell a method that does not apply from one that crashes."""
    start = time.perf_counter()
    try:
        work()
    except NotApplicable as reason:
        return Receipt(Status.SKIPPED, str(reason), time.perf_counter() - start)
    except Exception as error:
        summary = f"{type(error).__name__}: {next(iter(str(error).strip().splitlines()), '')}"
        return Receipt(Status.FAILED, summary, time.perf_counter() - start, traceback.format_exc())
    return Receipt(Status.DONE, seconds=time.perf_counter() - start)


def context_of(unit: Unit, case: Case, agenda: Agenda, store: Store) -> Context[Any]:
    step = agenda.steps[unit.step]

    def fetch(resource: Resource[Any]) -> Any:
        if all(resource.name != declared.name for declared in (*step.needs, *step.wants)):
            raise LookupError(f"{step.name} uses {resource.name} without declaring it.")
        if resource.name in unit.absent:
            raise NotApplicable(unit.absent[resource.name])
        return store[resource.name, None]

    done = _PartValues(store, step.name, unit.parts_done)
    return Context(step.name, case, agenda.settings[step.name], agenda.seed, fetch, done, unit.absent)


def _require_declared_kinds(check: Check, result: Result) -> None:
    if undeclared := {each.kind for each in result.suspicions} - {kind.name for kind in check.kinds}:
        raise LookupError(f"{check.name} raises {', '.join(sorted(undeclared))} without listing it in `kinds`.")


@dataclass(frozen=True, eq=False)
class _PartValues(Mapping[Part, Any]):
    """Reads a part's value only when asked, so that listing parts loads nothing."""

    store: Store
    step: str
    parts: Sequence[Part]

    def __getitem__(self, part: Part) -> Any:
        if part not in self.parts:
            raise KeyError(part)
        return self.store[self.step, part]

    def __contains__(self, part: object) -> bool:
        return part in self.parts

    def __iter__(self) -> Iterator[Part]:
        return iter(self.parts)

    def __len__(self) -> int:
        return len(self.parts)
