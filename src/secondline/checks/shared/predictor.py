"""The fastest faithful way to score altered rows with the model under review."""

from typing import Any

from secondline.checks import requirements
from secondline.checks.step import Context, Resource
from secondline.explain.predictor import Predictor

CHECKED_CELLS = 4_000_000


def measure(context: Context[Any]) -> Predictor:
    model, test = context.case.model, context.case.test
    step = -(-len(test) * len(model.schema) // CHECKED_CELLS)
    return Predictor(model, test.matrix(model.schema, slice(None, None, step)))


PREDICTOR: Resource[Predictor] = Resource(name="predictor", requires=[requirements.new_predictions], measure=measure)
