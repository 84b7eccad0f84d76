"""The test rows and the columns that this stage searches."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import Field

from secondline.case.case import Case
from secondline.checks import requirements
from secondline.checks.shared.leaks import LEAKS
from secondline.checks.shared.rows import Selection, View, too_few, views_of
from secondline.checks.step import Context, Resource
from secondline.core.arrays import Floats, Ints
from secondline.core.errors import NotApplicable
from secondline.core.result import Result
from secondline.core.schema import Schema
from secondline.core.settings import Settings
from secondline.core.words import listed
from secondline.data.sample import Sample
from secondline.stats.task import Residual, Task

FEWEST_SPELLS = 100


class RowSettings(Settings):
    most: int = Field(100_000, ge=100)
    """Above this, a random sample of the test rows is searched."""


class ResidualSettings(Settings):
    residual: Residual = "raw"
    """`raw` is the outcome less the prediction; `pearson` and `deviance` allow for the expected noise."""


@dataclass(frozen=True)
class Scope:
    selection: Selection
    columns: tuple[str, ...]
    leaks: tuple[str, ...]
    spells: Ints | None
    """Where errors persist over time: each selected row's stretch of time, which tests take as their unit."""


def _left_out(case: Case) -> list[str]:
    """The columns that may have been left out as leaks. A protected one has another reason, and is searched."""
    names = case.features.without([*case.model.schema.names, *case.roles.protected]).names
    if not names:
        raise NotApplicable("The model uses every column that it may.")
    return names


def _unused_leaks(context: Context[Settings]) -> tuple[str, ...]:
    leaking = {name for leak in context.need(LEAKS) for name in leak.features}
    return tuple(name for name in _left_out(context.case) if name in leaking)


UNUSED_LEAKS: Resource[tuple[str, ...]] = Resource(
    name="residuals.leaks", measure=_unused_leaks, requires=[_left_out], needs=[LEAKS]
)


def _scope(context: Context[RowSettings]) -> Scope:
    case, leaks = context.case, context.optional(UNUSED_LEAKS) or ()
    selection = Selection.of(case.test, context.settings.most, context.rng())
    spells = _spells(case.task, selection.rows(case.test), case.predictions["test"][selection.positions])
    return Scope(selection, tuple(case.features.without(leaks).names), leaks, spells)


def _spells(task: Task, sample: Sample, predictions: Floats) -> Ints | None:
    """Otherwise one odd day would pass as an effect of whatever sets that day apart."""
    if sample.time is None or sample.design.groups is not None:
        return None
    view, order = views_of(task, sample.y, predictions)[0], np.argsort(sample.time, kind="stable")
    errors = (view.y - view.mean - np.mean(view.y - view.mean))[order]
    persistence = float(errors[1:] @ errors[:-1] / (errors @ errors or 1))
    if persistence < max(0.05, 3 / np.sqrt(len(errors))):
        return None
    count = max(FEWEST_SPELLS, int(len(errors) * (1 - persistence) / 16))
    spells = np.searchsorted(sample.time[order], sample.time) * count // len(errors)
    return spells if len(np.unique(spells)) >= 0.75 * FEWEST_SPELLS else None


SCOPE: Resource[Scope] = Resource(
    name="residuals.rows", measure=_scope, settings=RowSettings, requires=[requirements.outcomes], wants=[UNUSED_LEAKS]
)


@dataclass(frozen=True)
class HeldOut:
    task: Task
    sample: Sample
    predictions: Floats
    schema: Schema
    scope: Scope

    @classmethod
    def of(cls, context: Context[Any]) -> "HeldOut":
        case, scope = context.case, context.need(SCOPE)
        if not scope.columns:
            raise NotApplicable("There is no column to search.")
        predictions = case.predictions["test"][scope.selection.positions]
        sample = scope.selection.rows(case.test)
        if scope.spells is not None:
            sample = replace(sample, design=replace(sample.design, groups=scope.spells))
        return cls(case.task, sample, predictions, case.schema.select(scope.columns), scope)

    @cached_property
    def X(self) -> Floats:
        return np.asfortranarray(self.sample.matrix(self.schema))

    @cached_property
    def loss(self) -> Floats:
        return self.task.loss(self.sample.y, self.predictions)

    @cached_property
    def views(self) -> list[View]:
        return views_of(self.task, self.sample.y, self.predictions)

    @property
    def too_few(self) -> str:
        reason = too_few(self.task, self.sample.y, self.sample.design)
        return reason and f"The test sample has {reason}: too few to tell."

    @property
    def exact(self) -> bool:
        """Whether the residuals are no more than rounding."""
        error = self.task.residual(self.sample.y, self.predictions)
        return bool(np.mean(error**2) <= 1e-12 * np.var(self.sample.y))

    def require_enough(self) -> None:
        if self.too_few or self.exact:
            raise NotApplicable(self.too_few or "The model predicts every test row exactly.")

    def result(self, view: View | None = None) -> Result:
        """An empty Result that says which rows, and which class, it is about."""
        notes = [self.scope.selection.note] if self.scope.selection.note else []
        if self.scope.spells is not None:
            notes.append("Errors persist over time, so stretches of time count as the independent units.")
        if view is not None and view.label:
            notes.append(f"Residuals are those of {view.label} against the other classes.")
        return Result(rows=len(self.sample), notes=notes)

    @property
    def leak_note(self) -> list[str]:
        leaks = self.scope.leaks
        return [f"Not searched, as leaks that the model does not use: {listed(leaks)}."] if leaks else []
