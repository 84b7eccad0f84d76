"""What is assumed of a model that does not say, and the outcomes' verdict on each assumption."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from secondline.case.probing import answer
from secondline.case.samples import exposure_of
from secondline.core.arrays import Floats
from secondline.core.errors import BadInput
from secondline.core.words import listed
from secondline.data.exposure import Exposure
from secondline.data.sample import Sample
from secondline.models.adapt import Received
from secondline.models.exposed import ExposedModel
from secondline.models.model import Model
from secondline.models.scores import ScoresModel
from secondline.stats.task import Task

if TYPE_CHECKING:
    from secondline.case.case import Case

SURE = 1e-3
"""An assumption is called wrong at this p-value, so that a weak model is validated rather than refused."""
MOST_TRIED_ROWS = 200_000


def usual_output(model: Model, exposure: str) -> str:
    return "total" if isinstance(model, ScoresModel) or exposure in model.schema else "rate"


def confirm(case: "Case", received: Received, classes: Sequence[Any], predicts: str | None) -> list[str]:
    """Notes on what was assumed. Stops where the outcomes contradict it."""
    task, notes = case.task, []
    model = case.model.inner if isinstance(case.model, ExposedModel) else case.model
    numbered = received.assumes_classes(case.target, classes)
    if numbered and (received.signature.classes or task.name == "multiclass"):
        labels = listed((task.classes[position] for position in np.argsort(model.class_positions)), 30)
        notes.append(f"The model's outputs carry no labels, and are taken as {labels} (`model.classes`).")
    if task.classifies and not received.signature.classes and np.isin(case.predictions["test"], (0, 1)).all():
        notes.append("Every prediction is 0 or 1. If the model can give probabilities, validate those.")
    sample = next((each for each in case.samples.values() if each.has_outcomes), None)
    if sample is None:
        return notes
    predictions = case.predictions[sample.name]
    if numbered and task.name == "multiclass":
        _require_class_order(predictions, sample, task)
    elif numbered and received.guesses_event(case.target):
        _require_event_side(predictions, sample, task)
    if predicts is None and (exposure := exposure_of(case.roles, case.target)):
        _require_scale(predictions, sample, exposure, usual_output(model, exposure.column))
    return notes


def _require_event_side(predictions: Floats, sample: Sample, task: Task) -> None:
    """For a model that does not say which label its output is the probability of."""
    design = sample.design
    together = design.average((sample.y - design.shares @ sample.y) * (predictions - design.shares @ predictions))
    if design.p_above(together.scaled(-1)) < SURE:
        other, event = task.classes
        raise BadInput(
            f"The model's outputs carry no labels, and the one taken for '{event}' is higher for '{other}'. Set "
            f"`model.classes` to the labels of its classes 0 and 1: [{event}, {other}] or [{other}, {event}]."
        )


def _require_class_order(predictions: Floats, sample: Sample, task: Task) -> None:
    """For a multiclass model whose outputs carry no labels: no other order of them may fit far better."""
    from scipy.optimize import linear_sum_assignment

    losses = -(task.observed(sample.y) * sample.weights[:, None]).T @ task.link(predictions)
    if _fits_better(predictions[:, linear_sum_assignment(losses)[1]], predictions, sample, task):
        raise BadInput(
            "The model's outputs carry no labels, and do not follow the sorted ones. List the label of each, "
            "in order, in `model.classes`."
        )


def _require_scale(predictions: Floats, sample: Sample, exposure: Exposure, assumed: str) -> None:
    """For a model that was not declared to predict rates or totals: the other reading must not fit far better."""
    values = sample.column(exposure.column)
    if exposure.task.classifies:
        task, sign = exposure.task, 1 if assumed == "total" else -1
        other = task.inverse_link(task.link(predictions) + sign * values)
    else:
        other = (exposure.total if assumed == "total" else exposure.rate)(predictions, values)
    if _fits_better(other, predictions, sample, exposure.task):
        raise BadInput(
            f"The model was taken to predict a {assumed}, and it fits far better as a "
            f"{'rate' if assumed == 'total' else 'total'}. Set `model.predicts`: `total` if its output already "
            f"allows for '{exposure.column}', and else `rate`."
        )


def _fits_better(other: Floats, given: Floats, sample: Sample, task: Task) -> bool:
    gain = sample.design.average(task.loss(sample.y, given) - task.loss(sample.y, other))
    return math.isfinite(gain.value) and sample.design.p_above(gain) < SURE


def require_fractions(model: Model, sample: Sample, name: str) -> None:
    """For a column of percentages: the model must not fit far better on 12 than on 0.12."""
    if not sample.has_outcomes:
        raise BadInput(f"'{name}' holds percentages, and no outcome shows the model's unit: set `format.percent`.")
    sample = sample.at_most(MOST_TRIED_ROWS, np.random.default_rng(0))
    X = sample.matrix(model.schema)
    given = model.predict(X)
    X[:, model.schema.index(name)] *= 100
    points = answer(model, X)
    if points is not None and _fits_better(points, given, sample, model.task):
        raise BadInput(
            f"'{name}' holds percentages, and the model fits far better if 12% is 12 than if it is 0.12. "
            "Set `format.percent` to `points` or `fraction`."
        )
