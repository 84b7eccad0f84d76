"""The one Prefect task, which runs any unit of any check on a Dask worker."""

from functools import lru_cache
from pathlib import Path

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker

from secondline.case.case import Case
from secondline.checks.agenda import Agenda
from secondline.checks.execution import Receipt, Unit, execute
from secondline.core.outcome import Status
from secondline.pipeline.store import FileStore, load


class CheckCrashed(Exception):
    """Marks the Prefect task as failed, and carries the receipt back to the flow."""

    @property
    def receipt(self) -> Receipt:
        return self.args[0]

    def __str__(self) -> str:
        return self.receipt.trace


@task(cache_policy=NO_CACHE, persist_result=False)
def run_unit(briefing: str, unit: Unit) -> Receipt:
    """`briefing` is the path of the Case, Agenda and store: a frame as a parameter would cost minutes."""
    receipt = execute(unit, *_briefed(briefing))
    if receipt.status is Status.FAILED:
        raise CheckCrashed(receipt)
    return receipt


def flush_to_server() -> None:
    """States and logs reach the server asynchronously: send what this process still holds."""
    EventsWorker.drain_all(timeout=10)
    APILogWorker.drain_all(timeout=10)


@lru_cache(maxsize=1)
def _briefed(path: str) -> tuple[Case, Agenda, FileStore]:
    case, agenda, store = load(Path(path))
    case.model.limit_threads()
    return case, agenda, store
