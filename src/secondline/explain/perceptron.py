"""scikit-learn's networks and linear models, scored from their weights. A linear model has no hidden layer."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from secondline.core.arrays import Floats
from secondline.explain.first_layer import FirstLayer
from secondline.explain.preprocessing import Preprocessing
from secondline.models.model import Model
from secondline.models.wrappers import is_a, library_of, unwrap
from secondline.trees.readers import Unreadable

BLOCK_CELLS, FEWEST_UNITS = 2**16, 8
"""A block's layers stay in the processor's cache."""
PREPROCESSED_CELLS = 500_000
"""Enough to spread the cost of calling the preprocessing."""
CHECKED_ROWS = 500
ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "identity": lambda values: values,
    "relu": lambda values: np.maximum(values, 0, out=values),
    "tanh": lambda values: np.tanh(values, out=values),
    "logistic": lambda values: expit(values, out=values),
    "exp": np.exp,
    "softmax": lambda values: softmax(values, axis=-1),
}
INVERSE_OF_LINK = {"identity": "identity", "logit": "logistic", "log": "exp", "softmax": "softmax"}


def network_of(model: Model) -> Any:
    """The network at the end of the model, or None."""
    final = _weighted_estimator(model)
    return final if is_a(final, "BaseMultilayerPerceptron") else None


class Perceptron:
    """Scores have a last axis of the library's outputs, and come before the last activation."""

    def __init__(self, model: Model, X: Floats) -> None:
        self.model, self.preprocessing, final = model, Preprocessing(model), _weighted_estimator(model)
        if network_of(model) is None:
            weights = np.atleast_2d(final.coef_).T
            layers = [(weights, np.resize(final.intercept_, weights.shape[1]))]
            self.hidden, self.last = "identity", _last_activation(model, final)
        else:
            layers = list(zip(final.coefs_, final.intercepts_, strict=True))
            self.hidden, self.last = final.activation, final.out_activation_
        first, *self.later = [(weights.astype(float), biases.astype(float)) for weights, biases in layers]
        self.first = FirstLayer(self.preprocessing, X, *first)
        self._widest = max(FEWEST_UNITS, *(len(biases) for _, biases in layers))
        self._rescaled = final is not self.preprocessing.estimator
        self._positions = model.class_positions

    @classmethod
    def checked(cls, model: Model, X: Floats) -> "Perceptron | None":
        """None unless the model is of this kind, and this matches it on real rows and on shuffled ones."""
        final = _weighted_estimator(model)
        if network_of(model) is None and not (library_of(final) == "sklearn" and hasattr(final, "coef_")):
            return None
        real = X[:: -(-len(X) // CHECKED_ROWS)]
        rows = np.vstack([real, np.random.default_rng(0).permuted(real, axis=0)])
        try:
            with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
                found = cls(model, X)
                ours, theirs = found.means(found.scores(rows)), model.predict(rows)
        except (Unreadable, AttributeError, IndexError, TypeError, ValueError):
            return None
        matches = ours.shape == theirs.shape and np.allclose(ours, theirs, rtol=0, atol=1e-5 * np.ptp(theirs))
        return found if matches else None

    def scores(self, X: Floats) -> Floats:
        return np.concatenate([self._forward(self.first(X[rows])) for rows in self._blocks(len(X), slice(None))])

    def first_layer(self, X: Floats) -> Floats:
        return np.concatenate([self.first(X[rows]) for rows in self._blocks(len(X), slice(None))])

    def altered(self, X: Floats, first_layer: Floats | None, columns: list[int], values: Floats) -> Floats:
        """Scores (repeats, rows) when the columns take `values`. `first_layer` is that of X, if it was kept."""
        part, shared = self.first.part, values.shape[1] == 1
        values = np.broadcast_to(values, (*values.shape[:2], len(columns)))
        of_points = part(columns, values[:, 0])[:, None] if shared else None
        blocks = []
        for rows in self._blocks(len(X), slice(None) if first_layer is None else columns):
            own = self.first(X[rows]) if first_layer is None else first_layer[rows]
            unchanged, scores = own - part(columns, X[rows, columns]), []
            for repeats in self._blocks(len(values), [] if shared else columns, len(own)):
                if of_points is None:
                    layer = part(columns, values[repeats, rows].reshape(-1, len(columns))).reshape(-1, *own.shape)
                    layer += unchanged
                else:
                    layer = unchanged + of_points[repeats]
                scores.append(self._forward(layer.reshape(-1, own.shape[1])).reshape(*layer.shape[:2], -1))
            blocks.append(np.concatenate(scores))
        return np.concatenate(blocks, axis=1)

    def means(self, scores: Floats) -> Floats:
        outputs = ACTIVATIONS[self.last](scores)
        if self.model.task.name == "multiclass":
            return outputs[..., self._positions]
        if self._rescaled:
            inverse = self.preprocessing.estimator.transformer_.inverse_transform
            outputs = np.reshape(inverse(outputs.reshape(-1, 1)), outputs.shape)
        return 1 - outputs[..., 0] if self._positions == (1, 0) else outputs[..., 0]

    def linked(self, scores: Floats, link: str, position: int) -> Floats | None:
        """The output on this link's scale, if that is what the scores are. Means near a bound have lost digits."""
        if not self._scores_are(link):
            return None
        if link == "softmax":
            return scores[..., self._positions[position]]
        return -scores[..., 0] if self._positions == (1, 0) else scores[..., 0]

    def is_sum(self, link: str) -> bool:
        """Whether the output on this link's scale is one part for each column and a constant."""
        return not self.later and self._scores_are(link)

    def _scores_are(self, link: str) -> bool:
        return not self._rescaled and INVERSE_OF_LINK[link] == self.last

    def _forward(self, layer: Floats) -> Floats:
        for weights, biases in self.later:
            layer = ACTIVATIONS[self.hidden](layer) @ weights
            layer += biases
        return layer

    def _blocks(self, count: int, columns: Sequence[int] | slice, rows_each: int = 1) -> list[slice]:
        rows = max(64, BLOCK_CELLS // self._widest)
        if self.first.curved[columns].any():
            rows = max(rows, PREPROCESSED_CELLS // len(self.first.curved))
        step = max(1, rows // rows_each)
        return [slice(start, start + step) for start in range(0, max(count, 1), step)]


def _weighted_estimator(model: Model) -> Any:
    final = unwrap(model.source)[1]
    return final.regressor_ if is_a(final, "TransformedTargetRegressor") else final


def _last_activation(model: Model, linear: Any) -> str:
    if model.task.classifies:
        return "logistic" if model.task.name == "binary" else "softmax"
    return "exp" if has_log_link(linear) else "identity"


def has_log_link(estimator: Any) -> bool:
    return is_a(getattr(getattr(estimator, "_base_loss", None), "link", None), "LogLink")
