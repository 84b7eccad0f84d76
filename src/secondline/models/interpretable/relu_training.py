"""Training of a ReLU network, with its weights' signs fixed or under a penalty on wrong slopes."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.models.interpretable.dense import DenseInputs
from secondline.models.interpretable.descent import Pace, descend, pack
from secondline.models.interpretable.problem import Problem
from secondline.models.interpretable.relu import ReluNetwork

PRIOR_PRECISION = 4.0
"""A Gaussian prior on the weights, whose pull fades as rows are added."""
SAFE_SLOPE, PENALTY_POINTS, PATH_SHARE = 0.02, 256, 1e-4


class Training:
    def __init__(self, problem: Problem, inputs: DenseInputs, hidden: Sequence[int], signs: Ints) -> None:
        self.problem, self.signs, self.box = problem, signs, inputs.box
        self.X = inputs.transform(problem.X, np.float32)
        self.split = problem.splits()[0]
        sizes = [self.X.shape[1], *hidden, 1]
        weights = [problem.rng.normal(0, 1, shape) / np.sqrt(shape[0]) for shape in pairwise(sizes)]
        weights[-1] *= 0.1
        biases = [problem.rng.normal(0, 0.3, size) for size in hidden] + [np.array([problem.start])]
        self.parameters, views = pack([*weights, *biases])
        self.network = ReluNetwork(views[: len(weights)], views[len(weights) :])
        self.required_signs = np.zeros_like(self.parameters)
        self.penalty = 0.0
        self.suspects = self._points(PENALTY_POINTS)
        """Points whose slopes are worst. Wrong slopes hide in corners that random points miss."""

    def constrain_signs(self) -> None:
        """Make half the units rise with the monotone inputs and half fall, and sign each weight to match.

        Rising ReLU units alone would allow only convex functions.
        """
        units = [self.signs, *((-1) ** np.arange(len(bias)) for bias in self.network.biases)]
        required = np.concatenate([np.outer(a, b).ravel() for a, b in pairwise(units)])
        self.required_signs[: len(required)] = required
        constrained = self.required_signs != 0
        # Weights of one sign add up instead of cancelling, so they start smaller.
        self.parameters[constrained] = (0.4 * np.abs(self.parameters) * self.required_signs)[constrained]

    def run(self, rate: float, rounds: int, patience: int) -> None:
        fitting = self.split.fitting
        pace = Pace(rate, rounds, patience, int(np.clip(len(fitting) // 32, 32, 1024)), cuts=2)
        self.probes = np.vstack([self.suspects, self._points(PENALTY_POINTS)])
        descend(self.parameters, self._gradient, self._held_loss, fitting, pace, self.problem.rng, self._project)

    def finished(self) -> ReluNetwork:
        """In double precision, and in the target's own unit."""
        weights, biases = (
            [each.astype(float) for each in part] for part in (self.network.weights, self.network.biases)
        )
        weights[-1] *= self.problem.unit
        biases[-1] = self.problem.shift + self.problem.unit * biases[-1]
        return ReluNetwork(weights, biases)

    def _project(self) -> None:
        self.parameters[self.parameters * self.required_signs < 0] = 0

    def _held_loss(self) -> float:
        loss = self.problem.loss(self.network(self.X[self.split.held]), self.split.held)
        if not self.penalty:
            return loss
        at_points = float((self._shortfall(self.network.slopes(self.probes)) ** 2).sum(axis=1).mean())
        return loss + self.penalty * (at_points + PATH_SHARE * self._wrong_paths()[0])

    def _gradient(self, rows: Ints) -> Floats:
        margin, received = self.network.forward(self.X[rows])
        upstream = (self.problem.derivatives(margin, rows)[0] / len(rows)).astype(np.float32)
        sensitivities = self.network.backward(upstream, [layer > 0 for layer in received[1:]])
        decay = PRIOR_PRECISION / len(self.problem)
        layers = zip(received, sensitivities, self.network.weights, strict=True)
        of_weights = [layer.T @ sensitivity + decay * weight for layer, sensitivity, weight in layers]
        if self.penalty:
            of_weights = [a + b for a, b in zip(of_weights, self._penalty_gradient(), strict=True)]
        of_biases = [sensitivity.sum(axis=0) for sensitivity in sensitivities]
        return np.concatenate([each.ravel() for each in of_weights + of_biases], dtype=np.float32)

    def _penalty_gradient(self) -> list[Floats]:
        """With the active units fixed, a slope is linear in each layer's weights."""
        points = np.vstack([self._hunt(), self._points(PENALTY_POINTS)])
        active = self.network.active(points)
        sensitivities = self.network.backward(np.ones(len(points), np.float32), active)
        shortfall = self._shortfall(sensitivities[0] @ self.network.weights[0].T)
        tangents = [-2 * self.penalty / len(points) * shortfall * self.signs]
        for weight, on in zip(self.network.weights, active, strict=False):
            tangents.append((tangents[-1] @ weight) * on)
        at_points = [tangent.T @ sensitivity for tangent, sensitivity in zip(tangents, sensitivities, strict=True)]
        return [a + self.penalty * PATH_SHARE * b for a, b in zip(at_points, self._wrong_paths()[1], strict=True)]

    def _wrong_paths(self) -> tuple[float, list[Floats]]:
        """The summed size of all paths of the wrong sign from monotone inputs to the output, and its gradient.

        No slope is worse than this, wherever it hides, so the loop ends once the penalty makes it count.
        """
        weights = self.network.weights
        signed, of_signed = _path_sum(self.signs, weights)
        whole, of_whole = _path_sum(np.abs(self.signs), [np.abs(weight) for weight in weights])
        layers = zip(weights, of_whole, of_signed, strict=True)
        return (whole - signed) / 2, [(np.sign(weight) * a - b) / 2 for weight, a, b in layers]

    def suspect(self, point: Floats) -> None:
        self.suspects[self.problem.rng.choice(PENALTY_POINTS, PENALTY_POINTS // 8)] = point

    def _hunt(self) -> Floats:
        """Redraw some coordinates of each suspect, and keep the change where its own feature's slope is no better."""
        redrawn = self.problem.rng.random(self.suspects.shape) < 1.5 / len(self.signs)
        moved = np.where(redrawn, self._points(PENALTY_POINTS), self.suspects)
        watched = np.arange(PENALTY_POINTS), np.resize(np.flatnonzero(self.signs), PENALTY_POINTS)
        before, after = ((self.network.slopes(each) * self.signs)[watched] for each in (self.suspects, moved))
        self.suspects[after <= before] = moved[after <= before]
        return self.suspects

    def _shortfall(self, slopes: Floats) -> Floats:
        return (SAFE_SLOPE - slopes * self.signs).clip(0) * (self.signs != 0)

    def _points(self, count: int) -> Floats:
        """Points of the box, many on its faces, where uniform ones never fall."""
        low, high = self.box
        shares = self.problem.rng.uniform(-0.5, 1.5, (count, len(low))).clip(0, 1)
        return (low + (high - low) * shares).astype(np.float32)


def _path_sum(start: Floats, weights: Sequence[Floats]) -> tuple[float, list[Floats]]:
    """The sum over all paths of the product of their weights, and its gradient in each layer."""
    arriving = list(accumulate(weights, np.matmul, initial=start))
    leaving = list(accumulate([weight.T for weight in weights[:0:-1]], np.matmul, initial=np.ones(1)))
    return float(arriving[-1][0]), [np.outer(a, b) for a, b in zip(arriving, leaving[::-1], strict=False)]
