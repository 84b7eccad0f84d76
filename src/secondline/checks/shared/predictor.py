"""The fastest faithful way to score altered rows with the model under review."""

from secondline.checks import requirements
from secondline.checks.step import Resource
from secondline.explain.predictor import Predictor

PREDICTOR: Resource[Predictor] = Resource(
    name="predictor",
    requires=[requirements.new_predictions],
    measure=lambda context: Predictor(context.case.model, context.case.test.matrix(context.case.model.schema)),
)
