"""The one Prefect task, which runs any unit of any check on a Dask worker.

The scheduler imports this module too, so it stays light.
"""

from typing import TYPE_CHECKING, Any, Self

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.context import SettingsContext, get_settings_context

if TYPE_CHECKING:
    from secondline.checks.execution import Receipt


class CheckCrashed(Exception):
    """Marks the Prefect task as failed, and carries the receipt back to the flow."""

    @property
    def receipt(self) -> "Receipt":
        return self.args[0]

    def __str__(self) -> str:
        return self.receipt.reason


class SettingsSentWhole(SettingsContext):
    """Submit tasks inside it. Prefect would dump and rebuild its settings for each, which is most of a task's cost."""

    @classmethod
    def current(cls) -> Self:
        return cls(**dict(get_settings_context()))

    def serialize(self, include_secrets: bool = True) -> dict[str, Any]:
        return dict(self)


def run_unit(ticket: bytes):  # type: ignore[no-untyped-def]
    """The ticket names files. A frame as a parameter would cost minutes, as Prefect walks through each."""
    from secondline.pipeline.worker import perform

    receipt = perform(ticket)
    if receipt.status == "failed":
        raise CheckCrashed(receipt)
    return receipt


def task_for(step: str, title: str) -> Task:
    # Prefect reads a run's name as a format string.
    run_name = title.replace("{", "{{").replace("}", "}}")
    return Task(run_unit, name=step, task_run_name=run_name, cache_policy=NO_CACHE, persist_result=False, retries=0)
