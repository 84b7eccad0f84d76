"""Stop on predictions that are impossible."""

import re
from typing import Any

import numpy as np

from secondline.core.arrays import Floats
from secondline.core.errors import BadInput
from secondline.core.words import counted, listed
from secondline.data.sample import Sample
from secondline.models.model import Model
from secondline.stats.task import Task

_SUM_SLACK = 0.01


class CannotScore(BadInput):
    """The model's own code raised an error on the data."""


def faults(predictions: Floats, task: Task) -> dict[str, np.ndarray]:
    """For each way in which a prediction can be impossible, the rows where it is."""
    rows = predictions.reshape(len(predictions), -1)
    found: dict[str, Any] = {"missing (NaN) or infinite": ~np.isfinite(rows).all(axis=1)}
    if task.classifies:
        found["outside [0, 1], so no probabilities,"] = ((rows < 0) | (rows > 1)).any(axis=1)
    if task.name == "multiclass":
        found["probabilities that do not add up to 1"] = np.abs(rows.sum(axis=1) - 1) > _SUM_SLACK
    if task.log_link:
        found[f"negative, which a {task.name} mean cannot be,"] = rows[:, 0] < 0
    return found


def checked_predictions(model: Model, sample: Sample, private: set[str], clash: str) -> Floats:
    try:
        predictions = model.score(sample)
    except Exception as error:
        cause = next(iter(str(error).strip().splitlines()), type(error).__name__)
        if isinstance(error, KeyError):
            cause = f"it looks for {cause}, and was given {listed(model.schema.names, 12)} (`model.features`)."
        raise CannotScore(
            f"The model cannot score the {sample.name} data: {_without_values(cause, model, private)} {clash}".strip()
        ) from error
    for fault, rows in faults(predictions, model.task).items():
        if rows.any():
            first = int(rows.argmax() if sample.positions is None else sample.positions[rows.argmax()])
            raise BadInput(
                f"The model's predictions are {fault} in {counted(int(rows.sum()), 'row')} of the {sample.name} "
                f"data, first in row {first + 1:,}."
            )
    return predictions


def _without_values(message: str, model: Model, private: set[str]) -> str:
    """Libraries quote the cell that they could not take."""
    hidden = [column for column in model.schema if column.name in private and column.categorical]
    quoted = re.sub(
        r"'([^']*)'", lambda m: "'…'" if any(c.code_of(m[1]) is not None for c in hidden) else m[0], message
    )
    return quoted[:400]
