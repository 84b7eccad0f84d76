"""The settings of one validation."""

from pathlib import Path
from typing import Any

from pydantic import Field

from secondline.case.decision import Decision
from secondline.models.benchmarks import DEFAULT_BENCHMARKS
from secondline.plan.inputs import DataPlan, ModelPlan
from secondline.plan.review import ReviewKeys
from secondline.plan.service import ServiceKeys


class Plan(ServiceKeys, ReviewKeys):
    """Paths are relative to the plan's file."""

    name: str = Field(min_length=1, max_length=200)
    data: DataPlan
    model: ModelPlan
    decision: Decision = Field(default_factory=Decision)
    benchmarks: tuple[str, ...] = DEFAULT_BENCHMARKS
    stages: tuple[str, ...] | None = None
    """By default all that apply, but for `interpretable`."""
    checks: dict[str, dict[str, Any] | None] = {}
    """Settings by check name."""
    own_checks: tuple[Path, ...] = ()
    """Python files that each define a `CHECK`."""
    policy: Path | None = None
    seed: int = 0
