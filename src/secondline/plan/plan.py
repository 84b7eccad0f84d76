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
    """The name of the validation, and of its MLflow experiment."""
    data: DataPlan
    """The rows, and the roles of their columns."""
    model: ModelPlan
    """The model under review, and what is known about it."""
    decision: Decision = Field(default_factory=lambda: Decision.model_validate({}))
    """How a score becomes a decision, a reason and a grade."""
    benchmarks: Names = DEFAULT_BENCHMARKS
    """The models that the one under review is measured against. The list may be empty."""
    stages: Names | None = None
    """The stages or single checks to run. By default, every stage that applies except `interpretable`."""
    checks: dict[str, dict[str, Any] | None] = {}
    """The settings of the checks, under the name of each."""
    own_checks: tuple[Path, ...] = ()
    """The team's own checks: Python files that each define a `CHECK`."""
    policy: Path | None = None
    """A YAML file of thresholds that replace the default ones."""
    seed: int = 0
    """All random choices derive from it, so the same seed gives the same figures."""
