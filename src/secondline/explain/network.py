"""A ReLU network is exactly linear wherever the same hidden units are on."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from secondline.core.arrays import Floats, Mask
from secondline.core.errors import NotApplicable
from secondline.explain.perceptron import network_of
from secondline.explain.predictor import Predictor
from secondline.explain.score_scale import ScoreScale
from secondline.explain.terms import Terms
from secondline.models.model import Model

MOST_ROWS = 20_000


@dataclass(frozen=True)
class LinearRegion:
    """The network is `intercept + table.weight @ terms` for all terms with `normals @ terms + offsets >= 0`.

    `table` has one line a term. A term that only rescales a column is given in that column's units, and
    `holds_from` and `holds_to` say how far it can move alone within the region.
    """

    table: pd.DataFrame
    intercept: float
    normals: Floats
    offsets: Floats
    share: float
    """Of the `rows` that were examined, those in the region."""
    rows: int
    scale: str


def relu_network(model: Model) -> Any:
    network = network_of(model)
    if network is None or network.activation != "relu":
        raise NotApplicable("The model is not one of scikit-learn's networks with ReLU activations.")
    return network


class LinearRegions:
    """`X` holds the rows that set the spread of each term, and among which a region's share is counted."""

    def __init__(self, predictor: Predictor, X: Floats) -> None:
        self.network, X = relu_network(predictor.model), X[:: -(-len(X) // MOST_ROWS)]
        self.terms = Terms.of(predictor, X)
        self.unit = predictor.model.class_positions[predictor.position] if predictor.label else 0
        values = self.terms.matrix(X)
        self.spread = values.std(axis=0) / np.abs(self.terms.slope)
        self.patterns, score = self._forward(values)
        self.scale = ScoreScale.of(predictor, X, score)

    def at(self, row: Floats) -> LinearRegion:
        terms, values = self.terms, self.terms.matrix(row[None, :])
        raw = (values[0] - terms.shift) / terms.slope
        # An affine map of the raw terms, with the constant as its last line.
        layer, faces = np.vstack([np.diag(terms.slope), terms.shift]), []
        for weights, biases in zip(self.network.coefs_, self.network.intercepts_, strict=True):
            layer = layer @ weights
            layer[-1] += biases
            on = np.append(raw, 1) @ layer > 0
            faces.append(layer * np.where(on, 1, -1))
            line, layer = self.scale.factor * layer[:, min(self.unit, len(on) - 1)], layer * on
        normals, offsets = np.split(np.hstack(faces[:-1] or [np.empty((len(line), 0))]).T, [-1], axis=1)
        room = (normals @ raw + offsets[:, 0])[:, None] / np.maximum(np.abs(normals), 1e-300)
        cells = {"term": terms.names, "feature": terms.features, "value": raw, "weight": line[:-1]}
        cells["normalised"] = line[:-1] * self.spread
        cells["holds_from"] = raw - np.where(normals > 0, room, np.inf).min(axis=0, initial=np.inf)
        cells["holds_to"] = raw + np.where(normals < 0, room, np.inf).min(axis=0, initial=np.inf)
        share = float((self.patterns == self._forward(values)[0]).all(axis=1).mean())
        intercept = float(line[-1] + self.scale.shift)
        return LinearRegion(
            pd.DataFrame(cells), intercept, normals, offsets[:, 0], share, len(self.patterns), self.scale.name
        )

    def _forward(self, values: Floats) -> tuple[Mask, Floats]:
        """Which hidden units are on, and the score before the last activation."""
        on = [np.empty((len(values), 0), bool)]
        for weights, biases in zip(self.network.coefs_[:-1], self.network.intercepts_[:-1], strict=True):
            values = np.maximum(values @ weights + biases, 0)
            on.append(values > 0)
        return np.hstack(on), (values @ self.network.coefs_[-1] + self.network.intercepts_[-1])[:, self.unit]
