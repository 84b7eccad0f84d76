"""What a worker does with a ticket: run the unit under its time limit, and file its value."""

import faulthandler
import os
import pickle
import threading
from collections import ChainMap
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from secondline.case.case import Case
from secondline.checks.agenda import Agenda
from secondline.checks.execution import Receipt, Unit, execute
from secondline.core.cores import threads
from secondline.core.faults import Fault, cause_of
from secondline.core.outcome import Status
from secondline.pipeline.privacy import scrubbed
from secondline.pipeline.store import FileStore, load

ATTEMPTS = 2
SAMPLES = "samples.pickle"
LOST = "Its worker died twice while running it, most likely for lack of memory."

# A process has one time limit, and several libraries cannot be called from two threads.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Briefing:
    """What all units of a run share. The Case's samples lie in a file beside it, which every process maps."""

    case: Case
    agenda: Agenda
    cache: Path
    time_limit: float
    loaded: dict[Path, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Ticket:
    briefing: Path
    unit: Unit
    keys: dict[str, tuple[str, str]]
    """Of the unit's step and of what that declares."""


def perform(pickled: bytes) -> Receipt:
    """Dask hands a unit out again when its worker dies. Each attempt leaves a file, which tells the next why."""
    ticket: Ticket = pickle.loads(pickled)
    with _ONE_AT_A_TIME:
        try:
            briefing = _briefed(ticket.briefing)
        except Exception as error:
            raise Fault(f"A worker cannot load the model or the checks: {cause_of(error)}.") from None
        store = FileStore(briefing.cache, ticket.keys, briefing.loaded)
        store.forget_large_values()
        if finished := store.receipt(ticket.unit.address):
            return finished
        try:
            stem = store.path(ticket.unit.address).stem
            for number in range(ATTEMPTS):
                mark = ticket.briefing.with_name(f"{stem}.attempt-{number}")
                if not mark.exists():
                    if receipt := _attempt(ticket.unit, briefing, store, mark, last=number == ATTEMPTS - 1):
                        return receipt
                elif stacks := mark.read_text():
                    reason = f"It was stopped at its time limit of {briefing.time_limit:g} seconds."
                    return Receipt(Status.FAILED, reason, briefing.time_limit, stacks)
        except OSError as error:
            raise Fault(f"Work cannot be saved in {briefing.cache}: {cause_of(error)}.") from None
        return Receipt(Status.FAILED, LOST)


def _attempt(unit: Unit, briefing: Briefing, store: FileStore, mark: Path, last: bool) -> Receipt | None:
    """Nothing, if memory ran out and another attempt remains."""
    written: dict[Any, Any] = {}
    with mark.open("w") as stacks:
        # Unlike a signal or a Python thread, this ends even compiled code that holds the interpreter.
        faulthandler.dump_traceback_later(briefing.time_limit, exit=True, file=stacks)
        try:
            receipt = execute(unit, briefing.case, briefing.agenda, ChainMap(written, store))  # type: ignore[arg-type]
        except SystemExit:
            receipt = Receipt(Status.FAILED, "It called sys.exit.")
        finally:
            faulthandler.cancel_dump_traceback_later()
    if receipt.status is not Status.FAILED:
        try:
            store.keep(unit.address, written.get(unit.address), receipt)
        except OSError:
            raise
        except Exception as error:
            receipt = Receipt(Status.FAILED, f"Its value cannot be pickled: {cause_of(error)}.")
    if receipt.status is Status.FAILED and "MemoryError" in receipt.reason.partition(":")[0] and not last:
        briefing.loaded.clear()
        return None
    return scrubbed(receipt, briefing.case)


@lru_cache(maxsize=1)
def _briefed(path: Path) -> Briefing:
    # A team's workers may have been started without it, and each would then use every core.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    briefing: Briefing = load(path)
    briefing.case.samples = load(path.with_name(SAMPLES))
    briefing.case.model.limit_threads()
    # Libraries that were loaded before the fork have already counted the cores.
    threadpool_limits(threads())
    return briefing
