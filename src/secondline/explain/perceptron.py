"""scikit-learn's networks on rows with a few altered columns, whose first layer need not be computed again."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from secondline.core.arrays import Floats
from secondline.core.errors import NotApplicable
from secondline.explain.preprocessing import Preprocessing
from secondline.explain.terms import Terms
from secondline.models.model import Model
from secondline.models.wrappers import is_a, unwrap

BLOCK_CELLS = 2**16
"""A block's layers stay in the processor's cache."""
CHECKED_ROWS = 500
ACTIVATIONS: dict[str, Callable[[Floats], Floats]] = {
    "identity": lambda values: values,
    "relu": lambda values: np.maximum(values, 0, out=values),
    "tanh": lambda values: np.tanh(values, out=values),
    "logistic": lambda values: expit(values, out=values),
    "exp": np.exp,
    "softmax": lambda values: softmax(values, axis=-1),
}


def network_of(model: Model) -> Any:
    """The network at the end of the model, or None."""
    final = unwrap(model.source)[1]
    final = final.regressor_ if is_a(final, "TransformedTargetRegressor") else final
    return final if is_a(final, "BaseMultilayerPerceptron") else None


class Perceptron:
    def __init__(self, model: Model, X: Floats) -> None:
        self.model, self.network, self.terms = model, network_of(model), Terms.of(Preprocessing(model), X)

    @classmethod
    def checked(cls, model: Model, X: Floats) -> "Perceptron | None":
        """None unless the model is such a network, and this matches it when any half of the columns is altered."""
        if network_of(model) is None:
            return None
        rows, rng = X[:: -(-len(X) // CHECKED_ROWS)], np.random.default_rng(0)
        try:
            with warnings.catch_warnings(action="ignore"):
                found = cls(model, X)
                for columns in np.array_split(rng.permutation(X.shape[1]), min(2, X.shape[1])):
                    altered = rows.copy()
                    altered[:, columns] = rng.permutation(rows[:, columns])
                    ours = found.altered(rows, found.terms.matrix(rows), columns.tolist(), altered[None, :, columns])[0]
                    if not np.allclose(ours, theirs := model.predict(altered), rtol=0, atol=1e-5 * np.ptp(theirs)):
                        return None
        except (NotApplicable, IndexError, ValueError):
            return None
        return found if (found.terms.owner >= 0).any() else None

    def altered(self, X: Floats, of_rows: Floats, columns: Sequence[int], values: Floats) -> Floats:
        """Means (repeats, rows) when the columns take `values`. `of_rows` are the terms of X as it is."""
        network, moving = self.network, np.isin(self.terms.owner, columns)
        new = self._terms(X[0], columns, values, moving)
        kept, changed = network.coefs_[0] * ~moving[:, None], network.coefs_[0][moving].astype(float)
        scores = np.empty((len(values), len(X), network.n_outputs_))
        step = max(64, BLOCK_CELLS // max(weights.shape[1] for weights in network.coefs_))
        for rows in (slice(start, start + step) for start in range(0, len(X), step)):
            unchanged = of_rows[rows] @ kept + network.intercepts_[0]
            for repeat, own in enumerate(new):
                layer = unchanged + np.dot(own if len(own) == 1 else own[rows], changed)
                for weights, biases in zip(network.coefs_[1:], network.intercepts_[1:], strict=True):
                    layer = ACTIVATIONS[network.activation](layer) @ weights
                    layer += biases
                scores[repeat, rows] = layer
        return self._means(ACTIVATIONS[network.out_activation_](scores))

    def _terms(self, row: Floats, columns: Sequence[int], values: Floats, moving: Floats) -> Floats:
        """The terms that come from the altered columns. A value that all rows share is preprocessed once."""
        if not self.terms.preprocessing.steps and not any(self.model.schema[j].categorical for j in columns):
            return np.broadcast_to(values, (*values.shape[:2], len(columns)))[..., np.argsort(columns)]
        rows = np.tile(row[:, None], values.shape[0] * values.shape[1]).T
        rows[:, list(columns)] = values.reshape(len(rows), -1)
        return self.terms.matrix(rows)[:, moving].reshape(*values.shape[:2], moving.sum())

    def _means(self, outputs: Floats) -> Floats:
        final, positions = self.terms.preprocessing.estimator, self.model.class_positions
        if self.model.task.name == "multiclass":
            return outputs[..., positions]
        if final is not self.network:
            outputs = np.reshape(final.transformer_.inverse_transform(outputs.reshape(-1, 1)), outputs.shape)
        return 1 - outputs[..., 0] if positions == (1, 0) else outputs[..., 0]
