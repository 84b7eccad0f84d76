"""What every check of this stage explains: which outputs, on which rows, and which features lead."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from secondline.case.case import Case
from secondline.checks.shared.predictor import PREDICTOR
from secondline.checks.step import Context, Resource
from secondline.core.arrays import Floats
from secondline.core.errors import BadInput, NotApplicable, nearest
from secondline.core.lists import Names
from secondline.core.result import Result
from secondline.core.settings import Settings
from secondline.core.words import listed
from secondline.explain.association import Association
from secondline.explain.budget import FEWEST_ROWS, sampling_error
from secondline.explain.effects import Effects
from secondline.explain.importance import leading_features
from secondline.explain.predictor import Predictor
from secondline.explain.tables import for_each_output
from secondline.stats.design import Design

MOST_CLASSES, MOST_ROWS = 3, 100_000
MOST_LEAF_VISITS = 4e9
"""Rows times leaves, which only a deep forest reaches."""
USUAL_WIDTH = 25
"""A wider model's predictions cost more, so it is asked for fewer."""


class SubjectSettings(Settings):
    most_rows: int | None = Field(None, ge=FEWEST_ROWS)
    """Above this many test rows, a sample is explained: by default 100,000, and fewer for a deep forest."""
    predictions: int = Field(2_000_000, ge=1000)
    """The most that one method asks of a model that the tree engine cannot read."""
    features: Names = ()
    """Features to show first. The others follow by how far they move the output."""
    classes: Names = ()
    """For multiclass, the classes to explain: by default the three that are predicted most."""


@dataclass(frozen=True)
class Subject:
    X: Floats
    y: Floats
    design: Design
    classes: list[int]
    leading: list[int]
    """The inputs whose values may be shown."""
    predictions: int
    notes: list[str]


class Study:
    """The Subject with its Predictor, as one check sees them."""

    def __init__(self, context: Context[Any]) -> None:
        self.subject, self.predictor, self.rng = context.need(SUBJECT), context.need(PREDICTOR), context.rng()
        self.X, self.weights, self.schema = self.subject.X, self.subject.design.weights, self.predictor.schema
        every = self.predictor.per_class()
        self.outputs = [every[position] for position in self.subject.classes]
        each = self.subject.predictions / len(self.outputs)
        self.budget_of_whole_rows = each if self.predictor.forest else each * min(1.0, USUAL_WIDTH / len(self.schema))
        self.budget = each if self.predictor.perceptron else self.budget_of_whole_rows
        """Of predictions for one output, on rows with a few altered columns."""

    def leading(self, count: int) -> list[int]:
        if not self.subject.leading:
            raise NotApplicable("Every input is an identifier or is ignored, so none may be shown.")
        return self.subject.leading[:count]

    def table(self, make: Callable[[Predictor], pd.DataFrame]) -> pd.DataFrame:
        return for_each_output(self.outputs, make)

    def effects(self, make: Callable[[Effects], pd.DataFrame]) -> pd.DataFrame:
        return self.table(lambda each: make(Effects(each, self.X, self.weights, self.budget, self.rng)))

    def result(self, **tables: pd.DataFrame) -> Result:
        """With a note for each table that rests on fewer rows than the stage explains."""
        result = Result(tables=tables, rows=len(self.X), notes=list(self.subject.notes))
        used = {name: int(table["rows"].max()) for name, table in tables.items() if "rows" in table and len(table)}
        for name, rows in used.items():
            if 0 < rows < len(self.X):
                share = f"The table '{name.replace('_', ' ')}' uses {rows:,} of the {len(self.X):,} rows."
                result.notes.append(f"{share} {sampling_error(rows)}")
        if self.subject.design.effective_size < FEWEST_ROWS:
            result.inconclusive = (
                f"Fewer than {FEWEST_ROWS} independent rows say little about what the model does on others."
            )
        return result


def measure(context: Context[SubjectSettings]) -> Subject:
    case, settings, predictor, rng = context.case, context.settings, context.need(PREDICTOR), context.rng()
    schema, most, notes = predictor.schema, settings.most_rows or MOST_ROWS, []
    if predictor.ensemble is not None and not settings.most_rows:
        most = min(most, max(1000, int(MOST_LEAF_VISITS / predictor.ensemble.leaf_count)))
    sample = case.test.at_most(most, rng)
    if len(sample) < len(case.test):
        error = sampling_error(sample.design.effective_size)
        notes.append(f"A random {len(sample):,} of the {len(case.test):,} test rows are explained. {error}")
    X, outputs = sample.matrix(schema), predictor.per_class()
    classes = [case.task.classes.index(name) for name in settings.classes] or [0]
    if len(outputs) > 1 and not settings.classes:
        predicted = case.test.design.shares @ case.predictions["test"]
        classes = sorted(np.argsort(-predicted, kind="stable")[:MOST_CLASSES].tolist())
    if len(classes) < len(outputs):
        notes.append(f"Of the {len(outputs)} classes, {listed(outputs[each].label for each in classes)} are explained.")
    ranks = np.min([np.argsort(leading_features(outputs[each], X, sample.weights, rng)) for each in classes], axis=0)
    order = dict.fromkeys([*map(schema.index, settings.features), *np.argsort(ranks, kind="stable").tolist()])
    leading = [position for position in order if schema[position].name not in case.private]
    return Subject(X, sample.y, sample.design, classes, leading, settings.predictions, notes)


def require_inputs(case: Case, names: Names | list[str]) -> None:
    inputs = case.model.schema.names
    for name in names:
        if name not in inputs:
            raise BadInput(f"The model has no input '{name}' to explain.{nearest(name, inputs)}")
        if name in case.private:
            raise BadInput(f"The values of '{name}' may not be shown: it is ignored, a group or an identifier.")


def _validate(case: Case, settings: SubjectSettings) -> None:
    require_inputs(case, settings.features)
    classes = case.task.classes if case.task.name == "multiclass" else ()
    for name in settings.classes:
        if name not in classes:
            raise BadInput(
                f"There is no class '{name}' to explain: `classes` is for a multiclass task.{nearest(name, classes)}"
            )


SUBJECT: Resource[Subject] = Resource(
    name="explanation.subject", measure=measure, settings=SubjectSettings, validate=_validate, needs=[PREDICTOR]
)
NEEDS = (PREDICTOR, SUBJECT)


def _associate(context: Context[Settings]) -> Association:
    subject = context.need(SUBJECT)
    return Association(context.case.model.schema, subject.X, subject.design.weights, context.rng())


ASSOCIATION: Resource[Association] = Resource(name="explanation.association", measure=_associate, needs=[SUBJECT])
