"""A fully connected ReLU network with one output, and its derivatives."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from secondline.core.arrays import Floats, Mask


@dataclass(frozen=True)
class ReluNetwork:
    weights: Sequence[Floats]
    """One matrix a layer, inputs by units. The last has one column."""
    biases: Sequence[Floats]

    def __call__(self, X: Floats) -> Floats:
        return self.forward(X)[0]

    def forward(self, X: Floats) -> tuple[Floats, list[Floats]]:
        """The output, and what each layer received."""
        received = [X]
        for weight, bias in zip(self.weights[:-1], self.biases[:-1], strict=True):
            received.append(np.maximum(received[-1] @ weight + bias, 0))
        return (received[-1] @ self.weights[-1] + self.biases[-1])[:, 0], received

    def active(self, X: Floats) -> list[Mask]:
        return [layer > 0 for layer in self.forward(X)[1][1:]]

    def backward(self, upstream: Floats, active: Sequence[Mask]) -> list[Floats]:
        """For each layer, `upstream` times the output's derivative in its units' sums."""
        sensitivities = [upstream[:, None]]
        for weight, on in zip(self.weights[:0:-1], active[::-1], strict=True):
            sensitivities.append((sensitivities[-1] @ weight.T) * on)
        return sensitivities[::-1]

    def slopes(self, X: Floats) -> Floats:
        """The output's derivative in each input, at each row."""
        return self.backward(np.ones(len(X)), self.active(X))[0] @ self.weights[0].T
