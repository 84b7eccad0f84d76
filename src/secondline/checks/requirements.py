"""What a check may require of a Case. Each raises NotApplicable with the reason."""

from secondline.case.case import Case
from secondline.checks.step import Requirement
from secondline.core.errors import NotApplicable
from secondline.stats.task import TaskName


def outcomes(case: Case) -> None:
    if not case.test.has_outcomes:
        raise NotApplicable("The outcomes of these rows have not arrived yet.")


def training_rows(case: Case) -> object:
    return case.train


def new_predictions(case: Case) -> None:
    if case.model.cannot_predict:
        raise NotApplicable(case.model.cannot_predict)


def refits(case: Case) -> None:
    if case.model.cannot_refit:
        raise NotApplicable(case.model.cannot_refit)


def task(*names: TaskName) -> Requirement:
    return lambda case: case.task.require(*names)
