"""Decide the task, fix the event class, and code the target."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from secondline.core.arrays import Floats
from secondline.core.errors import BadInput
from secondline.core.labels import LabelFinder, label_order, trimmed
from secondline.core.schema import Column
from secondline.core.words import counted, listed
from secondline.data.limits import MOST_CLASSES
from secondline.data.typing import Known, choose_levels, holds
from secondline.stats.task import Task, TaskName


@dataclass(frozen=True)
class Target:
    name: str
    task: Task
    labels: tuple[Any, ...] = ()
    """The classes as the model or else the data spells them, in the order of `task.classes`."""

    def encode(self, series: pd.Series, sample: str) -> Floats:
        """NaN where the outcome is missing."""
        if self.task.classifies:
            return Column(self.name, "categorical", levels=self.labels).encode(series)
        y = series.to_numpy(float, na_value=np.nan, copy=True)
        impossible = np.isinf(y) | ((y <= 0) if self.task.name == "gamma" else (y < 0) & self.task.log_link)
        if impossible.any():
            needs = {"gamma": "above zero", "regression": "finite"}.get(self.task.name, "finite and not negative")
            raise BadInput(
                f"For a {self.task.name} task the target '{self.name}' must be {needs}, and it is not in "
                f"{counted(int(impossible.sum()), 'row')} of the {sample} data."
            )
        return y


def infer_target(
    name: str,
    parts: Sequence[pd.Series],
    task: TaskName | None,
    positive: object,
    *,
    classes: Sequence[Any] = (),
    tweedie_power: float = 1.5,
) -> Target:
    """`classes` are a fitted classifier's. They count even where the data shows only some of them."""
    parts = [part for part in parts if holds(part) != "empty"]
    if not parts:
        return _without_outcomes(name, task, positive, classes, tweedie_power)
    numeric = all(holds(part) == "number" for part in parts)
    counts = pd.concat([part if numeric else part.astype(object) for part in parts]).value_counts(sort=False)
    counts = counts[counts > 0]
    found = counts.index.tolist() if len(counts) > 20 * MOST_CLASSES else _labels(counts, classes)
    if len(found) < 2:
        raise BadInput(f"The target '{name}' is constant, so there is nothing to predict.")
    if all(label in classes for label in found[: len(classes) + 1]):
        found = list(classes)
    task = task or ("binary" if len(found) == 2 else "regression" if numeric and not classes else "multiclass")
    if task in ("binary", "multiclass"):
        return _classification(name, found, task, positive)
    if not numeric:
        raise BadInput(f"A {task} task needs numbers, and the target '{name}' holds something else.")
    if positive is not None:
        raise BadInput(f"`positive` names the event of a binary task, and '{name}' is the target of a {task} task.")
    return Target(name, Task(task, tweedie_power=tweedie_power))


def _labels(counts: pd.Series, classes: Sequence[Any]) -> list[Any]:
    labels = choose_levels(counts, Known(tuple(classes), na_is_empty=False), merge=True)
    # A column of 0 and 1 with gaps is read as floats.
    return [int(label) if isinstance(label, float) and label.is_integer() else label for label in labels]


def _without_outcomes(
    name: str, task: TaskName | None, positive: object, classes: Sequence[Any], tweedie_power: float
) -> Target:
    if task is None and not classes and positive is None:
        raise BadInput(f"No row has an outcome in '{name}', so the task cannot be told from the data: set `task`.")
    task = task or ("multiclass" if len(classes) > 2 else "binary")
    if task not in ("binary", "multiclass"):
        return Target(name, Task(task, tweedie_power=tweedie_power))
    if task == "binary" and positive is not None and LabelFinder(classes or (0, 1)).find(positive) is None:
        classes = (f"not {positive}", positive)
    if not classes and task == "multiclass":
        raise BadInput(f"No row has an outcome in '{name}', so the classes are unknown: set `model.classes`.")
    return _classification(name, list(classes or (0, 1)), task, positive)


def _classification(name: str, found: list[Any], task: TaskName, positive: object) -> Target:
    if len(found) > MOST_CLASSES:
        raise BadInput(f"The target '{name}' has {len(found):,} labels, and the limit is {MOST_CLASSES} classes.")
    labels = sorted(found, key=label_order)
    if task == "binary" or positive is not None:
        labels, task = _event_last(name, labels, positive), "binary"
    return Target(name, Task(task, tuple(map(trimmed, labels))), tuple(labels))


def _event_last(name: str, labels: list[Any], positive: object) -> list[Any]:
    shown = listed(f"'{trimmed(label)}'" for label in labels)
    if len(labels) != 2:
        raise BadInput(f"A binary task needs two labels, and the target '{name}' has {shown}.")
    finder = LabelFinder(labels)
    if positive is None:
        if finder.find(False) != 0 or finder.find(True) != 1:
            raise BadInput(f"The target '{name}' has the labels {shown}: set `positive` to the event.")
        return labels
    event = finder.find(positive)
    if event is None:
        raise BadInput(f"`positive` is '{positive}', but the target '{name}' has the labels {shown}.")
    return labels if event == 1 else labels[::-1]
