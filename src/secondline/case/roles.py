"""What each column is for."""

from typing import Any

from secondline.core.errors import BadInput, nearest
from secondline.core.settings import Settings
from secondline.stats.task import TaskName


class Roles(Settings):
    target: str
    positive: Any = None
    """The event. Needed when the labels are not 0/1 or true/false."""
    task: TaskName | None = None
    """If absent: two values are binary, other text is multiclass, other numbers are regression."""
    weight: str | None = None
    time: str | None = None
    group: str | None = None
    """Rows with one value belong together, such as one customer's accounts."""
    protected: tuple[str, ...] = ()
    """Kept out of models trained here."""
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    """Numbers that are codes."""
    missing: dict[str, tuple[float, ...]] = {}
    """For each column, the special codes that stand for no measurement."""

    @property
    def reserved(self) -> set[str]:
        """Columns that are no feature, unless a fitted model asks for them."""
        return {name for name in (self.weight, self.time, self.group, *self.ignore) if name}

    def require_columns(self, present: list[str], sample: str) -> None:
        for role in ("target", "weight", "time", "group", "protected", "ignore", "categorical", "missing"):
            named = getattr(self, role) or ()
            for name in [named] if isinstance(named, str) else named:
                if name not in present:
                    raise BadInput(f"The {sample} data has no column '{name}' ({role}).{nearest(name, present)}")
