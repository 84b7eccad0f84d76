"""scikit-learn's networks, trained in compiled single-precision steps, with their weights averaged over late steps.

What is fitted is an ordinary scikit-learn network.
"""

import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.neural_network import MLPClassifier, MLPRegressor

from secondline.core.arrays import Floats


class _Averaged:
    """Of the network's settings it heeds the layers, penalty, batch size, rate, epochs, seed and loss."""

    def fit(self: Any, X: Floats, y: Floats, sample_weight: Floats | None = None) -> Any:
        for _ in islice(self.epochs(X, y, sample_weight), self.max_iter):
            pass
        return self

    def epochs(self: Any, X: Floats, y: Floats, sample_weight: Floats | None = None) -> Iterator[None]:
        """Train without end, and pause after each epoch with the network ready to predict."""
        from secondline.models.benchmarks import network_steps as steps

        self._initialise(X, y)
        sizes = np.array([X.shape[1], *map(len, self.intercepts_)])
        Y = y[:, None]
        if is_classifier(self):
            # A single output is the chance of the second class, which is nil if there is none.
            Y = (self.classes_[-sizes[-1] :] == Y) & (len(self.classes_) > 1)
        weights = np.ones(len(y)) if sample_weight is None else sample_weight / np.mean(sample_weight)
        rows = np.ascontiguousarray(X, np.float32), Y.astype(np.float32, "C"), weights.astype(np.float32)
        layers = zip(self.coefs_, self.intercepts_, strict=True)
        start = np.concatenate([np.append(matrix, biases) for matrix, biases in layers])
        state = np.zeros((steps.GRADIENT + 1, len(start)), np.float32)
        state[steps.WEIGHTS] = start
        rng, step, batch = np.random.default_rng(self.random_state), 0, min(self.batch_size, len(y))
        output, rate = steps.OUTPUTS.index(self.out_activation_), self.learning_rate_init
        while True:
            step = steps.run_epoch(*rows, rng.permutation(len(y)), batch, sizes, output, state, step, rate, self.alpha)
            for k in range(len(self.coefs_)):
                self.coefs_[k][:], self.intercepts_[k][:] = steps.layer(state[steps.AVERAGE], sizes, k)
            yield

    def _initialise(self: Any, X: Floats, y: Floats) -> None:
        """Let scikit-learn set every fitted attribute, by one step on a batch of blank rows."""
        outcomes = np.unique(y) if is_classifier(self) else np.ones(1)
        rows = max(self.batch_size, len(outcomes))
        epochs, self.max_iter = self.max_iter, 1
        with warnings.catch_warnings(action="ignore"):
            super().fit(np.zeros((rows, X.shape[1])), np.resize(outcomes, rows))  # type: ignore[misc]
        self.max_iter = epochs


class AveragedNetworkClassifier(_Averaged, MLPClassifier):
    pass


class AveragedNetworkRegressor(_Averaged, MLPRegressor):
    pass
