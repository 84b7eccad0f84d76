"""The settings of one validation."""

from pathlib import Path
from typing import Any

from pydantic import Field

from secondline.case.decision import Decision
from secondline.core.lists import Names
from secondline.models.benchmarks import DEFAULT_BENCHMARKS
from secondline.plan.inputs import DataPlan, ModelPlan
from secondline.plan.review import ReviewKeys
from secondline.plan.service import ServiceKeys


class Plan(ServiceKeys, ReviewKeys):
    """Paths are relative to the plan's file."""

    name: str = Field(min_length=1, max_length=200)
    """Of the validation, and of its MLflow experiment."""
    data: DataPlan
    model: ModelPlan
    decision: Decision = Field(default_factory=lambda: Decision.model_validate({}))
    benchmarks: Names = DEFAULT_BENCHMARKS
    """The models that the one under review is measured against."""
    stages: Names | None = None
    """By default all that apply, but for `interpretable`."""
    checks: dict[str, dict[str, Any] | None] = {}
    """Settings by check name."""
    own_checks: tuple[Path, ...] = ()
    """Python files that each define a `CHECK`."""
    policy: Path | None = None
    """A YAML file of thresholds that replace the default ones."""
    seed: int = 0
    """Every random stream derives from it."""
