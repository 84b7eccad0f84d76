"""The keys of a plan that say when and where it runs."""

from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from pydantic import ByteSize, Field, field_validator, model_validator

from secondline.core.errors import nearest
from secondline.core.finding import Severity
from secondline.core.settings import Settings


class Cron(Settings):
    """A schedule. A bare cron expression is read in UTC."""

    cron: str
    """Minute, hour, day of the month, month and day of the week: `0 6 1 * *` is 06:00 on the first of each month."""
    timezone: str = "UTC"
    """The time zone in which `cron` is read, such as Europe/London."""

    @model_validator(mode="before")
    @classmethod
    def _bare_expression(cls, given: Any) -> Any:
        return {"cron": given} if isinstance(given, str) else given

    @field_validator("cron")
    @classmethod
    def _five_fields(cls, cron: str) -> str:
        from cronsim import CronSim, CronSimError

        try:
            if len(cron.split()) != 5:
                raise CronSimError("it needs five fields")
            CronSim(cron, datetime.now())
        except CronSimError as error:
            raise ValueError(f"'{cron}' is not a cron expression such as '0 6 1 * *': {str(error).lower()}.") from None
        return cron

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"there is no time zone '{name}'.{nearest(name, available_timezones())}") from None
        return name


class ServiceKeys(Settings):
    schedule: Cron | None = None
    """When `secondline serve` runs the plan: a cron expression, or `cron` and `timezone`."""
    alert_on: Severity = Severity.HIGH
    """A finding this severe or worse emits a Prefect event."""
    cluster: str | None = None
    """The address of a running Dask scheduler. By default the run starts workers of its own."""
    time_limit: float = Field(3600, gt=0, le=30 * 86400)
    """Seconds after which one task is stopped."""
    memory_limit: ByteSize | None = Field(None, ge=500_000_000)
    """The memory of each local worker, such as 4GB. By default only the machine's memory limits them."""
