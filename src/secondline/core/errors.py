"""The two expected ways for work to stop. Any other exception is a crash."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class BadInput(ValueError):
    """The plan, data or model cannot be used. The message is one line that names the cause."""


class NotApplicable(Exception):
    """A method has no meaning for this case. The message is the reason that the report shows."""


def nearest(name: object, known: Iterable[object]) -> str:
    """A sentence suggesting the known name closest to a mistyped one, or nothing."""
    by_lower_case = {str(each).lower(): str(each) for each in known}
    matches = get_close_matches(str(name).lower(), by_lower_case, n=1)
    return f" Did you mean '{by_lower_case[matches[0]]}'?" if matches else ""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say which extra installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise NotApplicable(f"This needs {error.name}: install secondline's '{extra}' extra.") from error
