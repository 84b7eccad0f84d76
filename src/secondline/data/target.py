"""Decide the task, fix the event class, and code the target."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from secondline.core.arrays import Floats
from secondline.core.errors import BadInput
from secondline.core.words import counted, listed
from secondline.stats.task import Task, TaskName


@dataclass(frozen=True)
class Target:
    name: str
    task: Task
    labels: tuple[Any, ...] = ()
    """The classes as the data spells them, in the order of `task.classes`."""

    def encode(self, series: pd.Series, sample: str) -> Floats:
        if series.isna().any():
            raise BadInput(f"The target '{self.name}' is missing in {counted(series.isna().sum(), 'row')} of {sample}.")
        if self.task.classifies:
            return pd.Index(self.labels).get_indexer(series).astype(float)
        return series.to_numpy(float)


def infer_target(name: str, parts: Sequence[pd.Series], task: TaskName | None, positive: object) -> Target:
    values = pd.concat(parts).dropna()
    found = values.unique().tolist()
    if len(found) < 2:
        raise BadInput(f"The target '{name}' is constant, so there is nothing to predict.")
    numeric = pd.api.types.is_numeric_dtype(values)
    task = task or ("binary" if len(found) == 2 else "regression" if numeric else "multiclass")
    if task not in ("binary", "multiclass"):
        if not numeric or not np.isfinite(values).all():
            raise BadInput(f"A {task} task needs finite numbers, and the target '{name}' holds something else.")
        return Target(name, Task(task))
    labels = sorted(found)
    if task == "binary":
        labels = _event_last(name, labels, positive)
    return Target(name, Task(task, tuple(map(str, labels))), tuple(labels))


def _event_last(name: str, labels: list[Any], positive: object) -> list[Any]:
    if len(labels) != 2:
        raise BadInput(f"A binary task needs two labels, and the target '{name}' has {listed(labels)}.")
    if positive is None:
        if labels != [0, 1]:
            raise BadInput(f"The target '{name}' has the labels {listed(labels)}: set `positive` to the event.")
        return labels
    is_event = [label == positive or str(label) == str(positive) for label in labels]
    if not any(is_event):
        raise BadInput(f"`positive` is '{positive}', but the target '{name}' has the labels {listed(labels)}.")
    return labels if is_event[1] else labels[::-1]
