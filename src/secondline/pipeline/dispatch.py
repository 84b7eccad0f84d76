"""Hand a Schedule's units to Dask as their needs are met."""

import uuid
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from secondline.checks.execution import Receipt, Unit
from secondline.checks.schedule import Schedule
from secondline.core.outcome import Status
from secondline.pipeline.store import save
from secondline.pipeline.tasks import CheckCrashed, run_unit
from secondline.pipeline.validation import Validation

Progress = Callable[[int, int, str], None]
"""Receives the steps settled, the steps in all, and what is being worked on."""


def dispatch(validation: Validation, progress: Progress) -> Schedule:
    """Call inside a flow. Units that an earlier run finished are not run again."""
    store = validation.store
    briefing = store.folder / f"briefing-{uuid.uuid4().hex}.pickle"
    save((validation.case, validation.agenda, store), briefing)
    schedule = Schedule(validation.case, validation.agenda, store)
    finished: SimpleQueue[Any] = SimpleQueue()
    running: dict[Any, Unit] = {}
    try:
        while (units := schedule.ready()) or running:
            for unit in units:
                if unit.address in store:
                    schedule.finish(unit, Receipt(Status.DONE))
                    continue
                future = run_unit.with_options(name=unit.step, task_run_name=_literal(unit.title)).submit(
                    str(briefing), unit
                )
                running[future] = unit
                future.add_done_callback(finished.put)
            if not units:
                settled = sum(name in schedule.receipts for name in schedule.steps)
                progress(settled, len(schedule.steps), next(iter(running.values())).title)
                future = finished.get()
                schedule.finish(running.pop(future), _receipt(future))
    finally:
        briefing.unlink()
    return schedule


def _literal(name: str) -> str:
    """Prefect reads a run's name as a format string."""
    return name.replace("{", "{{").replace("}", "}}")


def _receipt(future: Any) -> Receipt:
    try:
        return future.result()
    except CheckCrashed as crash:
        return crash.receipt
    except Exception as error:
        return Receipt(Status.FAILED, f"The worker was lost ({type(error).__name__}).")
