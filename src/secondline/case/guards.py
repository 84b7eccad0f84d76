"""Stop on predictions that are impossible, or that show a convention to have been guessed wrongly."""

import math
import re

import numpy as np

from secondline.case.probing import answer
from secondline.core.arrays import Floats
from secondline.core.errors import BadInput
from secondline.core.words import counted, listed
from secondline.data.exposure import Exposure
from secondline.data.sample import Sample
from secondline.models.model import Model
from secondline.stats.task import Task

SURE = 1e-3
"""A guess is called wrong at this p-value, so that a weak model is validated rather than refused."""
_SUM_SLACK = 0.01


class CannotScore(BadInput):
    """The model's own code raised an error on the data."""


def faults(predictions: Floats, task: Task) -> dict[str, np.ndarray]:
    """For each way in which a prediction can be impossible, the rows where it is."""
    rows = predictions.reshape(len(predictions), -1)
    found = {"missing (NaN) or infinite": ~np.isfinite(rows).all(axis=1)}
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


def require_event_side(predictions: Floats, sample: Sample, task: Task) -> None:
    """For a model that does not say which label its output is the probability of."""
    design = sample.design
    together = design.average((sample.y - design.shares @ sample.y) * (predictions - design.shares @ predictions))
    if design.p_above(together.scaled(-1)) < SURE:
        other, event = task.classes
        raise BadInput(
            f"The model's outputs carry no labels, and the one taken for '{event}' is higher for '{other}'. Set "
            f"`model.classes` to the labels of its classes 0 and 1: [{event}, {other}] or [{other}, {event}]."
        )


def require_class_order(predictions: Floats, sample: Sample, task: Task) -> None:
    """For a multiclass model whose outputs carry no labels: no other order of them may fit far better."""
    from scipy.optimize import linear_sum_assignment

    losses = -(task.observed(sample.y) * sample.weights[:, None]).T @ task.link(predictions)
    if fits_better(predictions[:, linear_sum_assignment(losses)[1]], predictions, sample, task):
        raise BadInput(
            "The model's outputs carry no labels, and do not follow the sorted ones. List the label of each, "
            "in order, in `model.classes`."
        )


def require_scale(predictions: Floats, sample: Sample, exposure: Exposure, assumed: str) -> None:
    """For a model that was not declared to predict rates or totals: the other reading must not fit far better."""
    values = sample.column(exposure.column)
    if exposure.task.classifies:
        task, sign = exposure.task, 1 if assumed == "total" else -1
        other = task.inverse_link(task.link(predictions) + sign * values)
    else:
        other = (exposure.total if assumed == "total" else exposure.rate)(predictions, values)
    if fits_better(other, predictions, sample, exposure.task):
        raise BadInput(
            f"The model was taken to predict a {assumed}, and it fits far better as a "
            f"{'rate' if assumed == 'total' else 'total'}. Set `model.predicts`: `total` if its output already "
            f"allows for '{exposure.column}', and else `rate`."
        )


def fits_better(other: Floats, given: Floats, sample: Sample, task: Task) -> bool:
    gain = sample.design.average(task.loss(sample.y, given) - task.loss(sample.y, other))
    return math.isfinite(gain.value) and sample.design.p_above(gain) < SURE


def require_fractions(model: Model, sample: Sample, name: str) -> None:
    """For a column of percentages: the model must not fit far better on 12 than on 0.12."""
    if not sample.has_outcomes:
        raise BadInput(f"'{name}' holds percentages, and no outcome shows the model's unit: set `format.percent`.")
    X = sample.matrix(model.schema)
    given = model.predict(X)
    X[:, model.schema.index(name)] *= 100
    points = answer(model, X)
    if points is not None and fits_better(points, given, sample, model.task):
        raise BadInput(
            f"'{name}' holds percentages, and the model fits far better if 12% is 12 than if it is 0.12. "
            "Set `format.percent` to `points` or `fraction`."
        )
