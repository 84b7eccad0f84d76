"""The other models that show whether a failure on unfamiliar rows could have been avoided."""

from typing import Any

from secondline.case.case import Case
from secondline.checks import requirements
from secondline.checks.shared.benchmarks import (
    BENCHMARKS,
    Benchmark,
    FittingSettings,
    collect,
    enough_to_train_on,
    fit_part,
)
from secondline.checks.step import Context, Resource
from secondline.core.errors import NotApplicable
from secondline.core.finding import Kind

POOR_EXTRAPOLATION = Kind(
    "poor_extrapolation",
    size="extra loss on unfamiliar rows, as a share of the loss that they would otherwise have",
    thresholds=(0.25, 1.0, 4.0),
    advice=(
        "Limit the model's use to rows like its training data and watch for others, or move to a form of model "
        "that carries its trends further."
    ),
    explained_by=("poor_extrapolation",),
)


def _linear_is_absent(case: Case) -> None:
    if "linear" in (*case.benchmarks, case.trained_here):
        raise NotApplicable("A linear model is already at hand.")


YARDSTICK: Resource[dict[str, Benchmark]] = Resource(
    name="yardstick",
    settings=FittingSettings,
    requires=[requirements.training_rows, _linear_is_absent, enough_to_train_on],
    parts=lambda context: [("linear", 0)],
    work=fit_part,
    measure=lambda context: collect(context, ("linear",)),
)
RIVALS = (BENCHMARKS, YARDSTICK)


def rivals(context: Context[Any]) -> dict[str, Benchmark]:
    """The benchmarks, with a linear model among them even where none was asked for."""
    return (context.optional(YARDSTICK) or {}) | (context.optional(BENCHMARKS) or {})


def rival_names(context: Context[Any]) -> list[str]:
    """The keys of `rivals`, without loading any model."""
    return ["linear"] * context.has(YARDSTICK) + list(context.case.benchmarks) * context.has(BENCHMARKS)
