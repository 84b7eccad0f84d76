"""The fastest faithful way to score altered rows with the model under review."""

from typing import Any

import numpy as np

from secondline.checks import requirements
from secondline.checks.step import Context, Resource
from secondline.explain.predictor import Predictor

CHECKED_CELLS = 4_000_000


def measure(context: Context[Any]) -> Predictor:
    model, test = context.case.model, context.case.test
    step = -(-len(test) * len(model.schema) // CHECKED_CELLS)
    if step == 1:
        return Predictor(model, test.matrix(model.schema))
    # A rare code such as -999, which a Pipeline may treat apart, shows as a column's extreme.
    columns = (each for each in map(test.column, model.schema.names) if not np.isnan(each).all())
    extremes = [find(column) for column in columns for find in (np.nanargmin, np.nanargmax)]
    return Predictor(model, test.matrix(model.schema, np.union1d(np.arange(0, len(test), step), extremes).astype(int)))


PREDICTOR: Resource[Predictor] = Resource(name="predictor", requires=[requirements.new_predictions], measure=measure)
