"""The keys of a plan that say when and where it runs."""

from secondline.core.settings import Settings


class ServiceKeys(Settings):
    schedule: str | None = None
    """A cron expression."""
