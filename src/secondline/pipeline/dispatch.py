"""Hand a Schedule's units to Dask as their needs are met, but for those that an earlier run finished."""

import pickle
import time
from collections.abc import Callable
from contextlib import suppress
from copy import copy
from dataclasses import replace
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any
from uuid import UUID, uuid4

import cloudpickle

from secondline.checks.execution import Receipt, Unit
from secondline.checks.schedule import Schedule
from secondline.core.faults import Fault, cause_of
from secondline.core.files import digest
from secondline.core.outcome import Outcome, Status
from secondline.pipeline.keys import Keys
from secondline.pipeline.priority import Priorities
from secondline.pipeline.privacy import scrubbed
from secondline.pipeline.store import FileStore, load, save
from secondline.pipeline.validation import Validation
from secondline.pipeline.worker import LOST, SAMPLES, Briefing, Ticket

Progress = Callable[[int, int, str], None]
"""Receives the steps settled, the steps in all, and what is being worked on."""
SECONDS_WITHOUT_WORKERS = 300


class Dispatcher:
    def __init__(self, validation: Validation, folder: Path) -> None:
        """`folder` is the run's own. Whatever the cache can settle is settled here, before any worker is needed."""
        self._validation, self._briefing = validation, folder / "briefing.pickle"
        workspace = validation.workspace
        receipts: dict[str, Receipt] = {}
        self._keys = Keys(validation, receipts)
        self.store = FileStore(workspace.cache, self._keys, {})
        self.schedule = Schedule(validation.case, validation.agenda, self.store)  # type: ignore[arg-type]
        receipts.update(self.schedule.receipts)
        self.schedule.receipts = receipts
        timings = workspace.state / "timings" / f"{digest(validation.plan.name)[:16]}.json"
        self._priorities = Priorities(self.schedule.steps, timings)
        self.waiting: list[Unit] = []
        self.reused = 0
        self.task_runs: dict[UUID, tuple[Unit, Receipt | None]] = {}
        """Each Prefect task that was submitted, with its unit, and its receipt once it has one."""
        self._task_of_step: dict[str, UUID] = {}
        self._advance()

    def run(self, client: Any, progress: Progress, settled: Callable[[], None]) -> None:
        """Call inside a flow. Each worker holds one unit, so that the most urgent one is always the next to start."""
        finished: SimpleQueue[Any] = SimpleQueue()
        running: dict[Any, Unit] = {}
        workers, last_seen = len(client.nthreads()), time.monotonic()
        try:
            while self.waiting or running:
                while self.waiting and len(running) < max(workers, 1):
                    unit = self.take_next()
                    future = self._submit(client, unit)
                    running[future] = unit
                    future.add_done_callback(finished.put)
                done = sum(name in self.schedule.receipts for name in self.schedule.steps)
                progress(done, len(self.schedule.steps), ", ".join(unit.title for unit in running.values()))
                settled()
                with suppress(Empty):
                    future = finished.get(timeout=1)
                    unit, receipt = running.pop(future), _receipt(future)
                    self.task_runs[future.task_run_id] = unit, receipt
                    self.finish(unit, receipt)
                if time.monotonic() - last_seen > 1 and (workers := _count_workers(client)):
                    last_seen = time.monotonic()
                if time.monotonic() - last_seen > SECONDS_WITHOUT_WORKERS:
                    raise Fault("The Dask cluster has lost all its workers.")
        except BaseException:
            if self._validation.plan.cluster:
                _withdraw(client, list(running))
            raise
        self._priorities.save()

    def outcome(self) -> Outcome:
        receipts = self.schedule.receipts
        receipts.update({name: scrubbed(receipt, self._validation.case) for name, receipt in receipts.items()})
        return self.schedule.outcome()

    def _advance(self) -> None:
        while units := self.schedule.ready():
            for unit in units:
                if receipt := self.store.receipt(unit.address):
                    self.reused += 1
                    self.schedule.finish(unit, receipt)
                else:
                    self.waiting.append(unit)

    def brief(self) -> None:
        validation = self._validation
        for module in validation.own_modules:
            cloudpickle.register_pickle_by_value(module)
        samples, without_rows = self._briefing.with_name(SAMPLES), copy(validation.case)
        save(validation.case.samples, samples)
        # This process too gives up its own copy of the rows for the mapped one.
        validation.case.samples, without_rows.samples = load(samples), {}
        briefing = Briefing(without_rows, validation.agenda, validation.workspace.cache, validation.plan.time_limit)
        try:
            save(briefing, self._briefing)
        except (pickle.PicklingError, TypeError) as error:
            raise Fault(f"The model or a check cannot be sent to the workers: {cause_of(error)}.") from error

    def take_next(self) -> Unit:
        unit = max(self.waiting, key=self._priorities.of)
        self.waiting.remove(unit)
        return unit

    def ticket(self, unit: Unit) -> Ticket:
        step = self.schedule.steps[unit.step]
        declared = [each.name for each in (*step.needs, *step.wants) if each.name not in unit.absent]
        return Ticket(self._briefing, unit, {name: (*self._keys[name],) for name in (unit.step, *declared)})

    def _submit(self, client: Any, unit: Unit) -> Any:
        from prefect.client.schemas.objects import TaskRunResult

        from secondline.pipeline.tasks import task_for

        ticket = self.ticket(unit)
        upstream = {TaskRunResult(id=self._task_of_step[name]) for name in ticket.keys if name in self._task_of_step}
        future = client.submit(
            task_for(unit.step, unit.title),
            key=f"secondline-{uuid4().hex}",
            parameters={"ticket": pickle.dumps(ticket)},
            dependencies={"ticket": upstream},
            return_type="state",
        )
        self.task_runs[future.task_run_id] = unit, None
        if unit.part is None:
            self._task_of_step[unit.step] = future.task_run_id
        return future

    def finish(self, unit: Unit, receipt: Receipt) -> None:
        self._priorities.note(unit, receipt.seconds)
        self.schedule.finish(unit, receipt)
        if receipt.status is Status.FAILED:
            # The step has failed, and each of its other parts could take as long to do the same.
            for sibling in [each for each in self.waiting if each.step == unit.step]:
                self.waiting.remove(sibling)
                self.schedule.finish(sibling, replace(receipt, seconds=0.0))
        self._advance()


def _receipt(future: Any) -> Receipt:
    from distributed import KilledWorker

    from secondline.pipeline.tasks import CheckCrashed

    try:
        return future.result().result()
    except CheckCrashed as crash:
        return crash.receipt
    except KilledWorker:
        return Receipt(Status.FAILED, LOST)
    except Fault:
        raise
    except Exception as error:
        raise Fault(f"The Dask cluster failed: {cause_of(error)}.") from error


def _count_workers(client: Any) -> int:
    try:
        return len(client.nthreads())
    except Exception as error:
        raise Fault(f"The Dask scheduler was lost: {cause_of(error)}.") from error


def _withdraw(client: Any, futures: list[Any]) -> None:
    """Dask cannot interrupt a task, so a team's workers that are busy with this run's are restarted."""
    with suppress(Exception):
        keys = {future.key for future in futures}
        busy = [worker for worker, held in client.processing().items() if keys & set(held)]
        client.cancel(futures, force=True)
        client.restart_workers(busy, timeout=3, raise_for_error=False)
