"""A quick model of the training rows whose loss on them is honest, as the reviewed model's is not."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from secondline.case.case import Case
from secondline.checks.shared.benchmarks import enough_to_train_on
from secondline.checks.shared.rows import Selection
from secondline.checks.step import Context, Resource
from secondline.core.arrays import Floats
from secondline.core.cores import side_by_side
from secondline.core.errors import NotApplicable
from secondline.core.settings import Settings
from secondline.stats.bias.learner import Learner
from secondline.stats.design import Design
from secondline.stats.task import Task

MOST_CLASSES, FEWEST_UNITS = 20, 20


class StandInSettings(Settings):
    rows: int = Field(40_000, ge=100)
    """The most training rows, and the most test rows, that it fits and scores."""


@dataclass(frozen=True)
class StandIn:
    """Two fits, each to half of the training rows."""

    selections: dict[str, Selection]
    """For `train` and `test`."""
    predictions: dict[str, Floats]
    """Each selected row has one fit's prediction, and that fit did not see it."""
    averaged: Floats
    """The mean of both fits, for the selected test rows."""


def _enough_to_stand_in(case: Case) -> None:
    if case.train.design.effective_size < FEWEST_UNITS:
        raise NotApplicable(f"Training another model needs at least {FEWEST_UNITS} independent rows.")
    if len(case.task.classes) > MOST_CLASSES:
        raise NotApplicable(f"A stand-in is fitted for at most {MOST_CLASSES} classes.")
    if not case.test.has_outcomes:
        raise NotApplicable("The outcomes of these rows have not arrived yet.")


def _fit(context: Context[StandInSettings]) -> StandIn:
    case, schema, most = context.case, context.case.benchmark_features, context.settings.rows
    selections = {each.name: Selection.of(each, most, context.rng(each.name)) for each in (case.train, case.test)}
    train, test = (selection.rows(case.samples[name]) for name, selection in selections.items())
    both = train.join(test, "both")
    learner = Learner(both.matrix(schema), schema, Design(both.weights, both.design.groups))
    halves = np.append(*(each.design.folds(2, context.rng("halves"), each.y) for each in (train, test)))
    training = np.arange(len(both)) < len(train)
    multiclass = case.task.name == "multiclass"
    task, outcomes = (Task("binary"), case.task.observed(both.y).T) if multiclass else (case.task, [both.y])

    def without(half: int) -> Floats:
        rows = training & (halves != half)
        means = [task.inverse_link(learner.margin(task, y, rows, context.rng(half))) for y in outcomes]
        return (means / np.sum(means, axis=0)).T if multiclass else means[0]

    fits = side_by_side(without, (0, 1))
    single = np.stack(fits)[halves, np.arange(len(both))]
    predictions = {"train": single[training], "test": single[~training]}
    return StandIn(selections, predictions, np.mean(fits, axis=0)[~training])


STAND_IN: Resource[StandIn] = Resource(
    name="stand_in", settings=StandInSettings, measure=_fit, requires=[_enough_to_stand_in, enough_to_train_on]
)
