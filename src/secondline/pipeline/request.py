"""What a user asks to run. The command imports this before it starts anything, so it stays light."""

from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

from secondline.core.finding import Severity

if TYPE_CHECKING:
    from secondline.plan.plan import Plan


@dataclass(frozen=True)
class Request:
    """A plan's file, and what takes the place of its settings in this run."""

    plan: Path
    stages: tuple[str, ...] = ()
    seed: int | None = None
    data: Path | None = None
    model: Path | None = None
    as_of: date | None = None
    alert_on: Severity | None = None
    cluster: str | None = None

    def read(self) -> "Plan":
        from secondline.plan.reach import overridden
        from secondline.plan.reading import read_plan

        changes: dict[str, Any] = {"seed": self.seed, "alert_on": self.alert_on, "cluster": self.cluster}
        changes["stages"] = self.stages or None
        plan = overridden(read_plan(self.plan), data=self.data, model=self.model)
        return plan.model_copy(update={key: value for key, value in changes.items() if value is not None})
