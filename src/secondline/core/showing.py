"""How plain records show themselves. They know nothing of charts: whoever hands one to a user attaches a view."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol

from secondline.core.errors import NotApplicable


class View(Protocol):
    def html(self) -> str: ...

    def plot(self, *names: str) -> Sequence[Any]: ...


class SavingView(View, Protocol):
    def save(self, path: Path, name: str | None, template: Path | None) -> None: ...


class Shown:
    """The view is no field of the record, so comparisons and stored forms pass over it."""

    _view: Any = None

    def plot(self, *names: str) -> Sequence[Any]:
        """The charts, which display themselves. An Outcome takes names of stages or checks, a Result of tables."""
        return self._attached().plot(*names)

    def _repr_html_(self) -> str | None:
        return self._view.html() if self._view else None

    def _attached(self) -> SavingView:
        if self._view is None:
            raise NotApplicable("Only what `examine` or `read_results` returns can show itself.")
        return self._view


def attach(record: Shown, view: View) -> None:
    # Frozen records take a view too.
    object.__setattr__(record, "_view", view)
