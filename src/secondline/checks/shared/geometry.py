"""The model's leading inputs, and how far any row lies from the training rows in them."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from secondline.checks.step import Context, Resource
from secondline.core.arrays import Floats, draw_rows
from secondline.core.errors import NotApplicable
from secondline.core.schema import Schema
from secondline.data.sample import Sample
from secondline.explain.predictor import Predictor
from secondline.stats.binning import Bins
from secondline.stats.embedding import Embedding
from secondline.stats.neighbours import nearest_points

MOST_FEATURES = 20
LEAST_INFLUENCE = 0.02
"""An input leads when it moves the predictions by at least this share of what the strongest does."""
SHUFFLED_ROWS = 400
MOST_INPUTS_FOR_OWN_CODE = 50
"""Up to this many, the shuffled rows are scored sooner than the model's trees or weights are read."""
SCALING_ROWS = 100_000
LANDMARKS = 5000
NEIGHBOURS = 10


@dataclass(frozen=True)
class Geometry:
    embedding: Embedding
    influence: Floats
    """Of each leading input on the predictions, as a share of the strongest's."""
    landmarks: Floats
    """The points of a sample of the training rows or, without them, of the test rows."""

    @property
    def leading(self) -> Schema:
        """The inputs that move the predictions most, the strongest first."""
        return self.embedding.schema

    def points(self, sample: Sample) -> Floats:
        return self.embedding.points(sample.matrix(self.leading))

    def distance(self, sample: Sample) -> Floats:
        """Each row's mean distance to its nearest landmarks but the very nearest, which may be the row itself."""
        return nearest_points(self.landmarks, self.points(sample), NEIGHBOURS + 1)[0][:, 1:].mean(axis=1)


def measure(context: Context[Any]) -> Geometry:
    case = context.case
    known = case.samples.get("train", case.test)
    inputs = case.model.schema.without(case.private)
    influence = _influence(context, known, inputs)
    strongest = np.argsort(-influence, kind="stable")[:MOST_FEATURES]
    influence = influence / influence.max() if influence.any() else np.ones(len(inputs))
    strongest = strongest[influence[strongest] >= LEAST_INFLUENCE]
    leading = inputs.select(inputs[int(j)].name for j in strongest)
    embedding = Embedding.fit(leading, known.at_most(SCALING_ROWS, context.rng("scales")).matrix(leading))
    if not embedding.axes or len(known) <= NEIGHBOURS:
        raise NotApplicable("The rows are too few or too alike to have distances between them.")
    landmarks = known.at_most(LANDMARKS, context.rng("landmarks")).matrix(leading)
    return Geometry(embedding, influence[strongest], embedding.points(landmarks))


def _influence(context: Context[Any], known: Sample, inputs: Schema) -> Floats:
    """The root mean square change in the predictions from shuffling each input, or else from binning by it."""
    case = context.case
    if case.model.cannot_predict:
        rows = draw_rows(len(known), SCALING_ROWS, context.rng("rows"))
        predictions, known = case.predictions[known.name][rows].reshape(len(rows), -1), known.take(rows)
        return np.array([_between_bins(Bins.fit(c, known.column(c.name)), known, predictions) for c in inputs])
    X = known.at_most(SHUFFLED_ROWS, context.rng("rows")).matrix(case.model.schema)
    predictor = Predictor(case.model, X, engine=len(inputs) > MOST_INPUTS_FOR_OWN_CODE)
    before, order = predictor.predict(X), context.rng("shuffle").permutation(len(X))
    shuffles = (([j], X[order, j, None]) for j in map(case.model.schema.index, inputs.names))
    return np.nan_to_num([np.sqrt(np.mean((each - before) ** 2)) for each in predictor.hold(X).predictions(shuffles)])


def _between_bins(bins: Bins, sample: Sample, predictions: Floats) -> float:
    codes = bins.assign(sample.column(bins.column.name))
    sums = np.array([np.bincount(codes, each - each.mean()) for each in predictions.T])
    return float(np.sqrt((sums**2 / np.maximum(np.bincount(codes), 1)).sum() / len(sample)))


GEOMETRY: Resource[Geometry] = Resource(name="geometry", measure=measure)
