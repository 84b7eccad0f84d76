"""The ridge functions of an additive index model, and their training."""

from dataclasses import dataclass, replace

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.models.interpretable.dense import DenseInputs, blocks
from secondline.models.interpretable.descent import Pace, descend, pack
from secondline.models.interpretable.problem import Problem

SMALLEST_LOADING = 0.04
KEPT_SHARE = 0.98
"""The largest ridge functions are kept until they make up this share of the summed standard deviations."""
MOST_SUMMARY_ROWS = 50_000
SAME_DIRECTION = 0.98
GENTLER, WORTH_LESS_SPARSITY = 0.2, 0.01
"""A second fit with this share of the penalty is preferred if it removes this share of the held-out loss."""


@dataclass(frozen=True)
class Ridges:
    """Ridge k is the sum over units u of `outputs[k, u] * tanh(slopes[k, u] * index + biases[k, u])`."""

    projections: Floats
    """Ridges by inputs."""
    slopes: Floats
    biases: Floats
    outputs: Floats

    def arrays(self) -> list[Floats]:
        return [self.projections, self.slopes, self.biases, self.outputs]

    def take(self, which: Ints) -> "Ridges":
        return Ridges(*(array[which] for array in self.arrays()))

    def forward(self, indices: Floats) -> tuple[Floats, Floats]:
        """The ridges' values and their units' activations. `indices` is ridges by rows."""
        units = np.tanh(self.slopes[:, :, None] * indices[:, None] + self.biases[:, :, None])
        return (self.outputs[:, None] @ units)[:, 0], units

    def values(self, dense: Floats) -> Floats:
        return np.hstack([self.forward(self.projections @ dense[rows].T)[0] for rows in blocks(len(dense))])


@dataclass(frozen=True)
class IndexModel:
    inputs: DenseInputs
    ridges: Ridges
    intercept: float
    means: Floats
    deviations: Floats
    index_ranges: Floats

    def margin(self, X: Floats) -> Floats:
        parts = [self.ridges.values(self.inputs.transform(X[rows])).sum(axis=0) for rows in blocks(len(X))]
        return self.intercept + np.concatenate(parts)


class _Training:
    def __init__(self, problem: Problem, dense: Floats, pace: Pace) -> None:
        self.problem, self.dense, self.pace, self.split = problem, dense, pace, problem.splits()[0]
        self.intercept = np.array([problem.start])
        self.total_weight = float(problem.weights.sum())
        self.summary_rows = problem.rng.permutation(len(problem))[:MOST_SUMMARY_ROWS]

    def moments(self, ridges: Ridges) -> tuple[Floats, Floats]:
        """Each ridge's mean and standard deviation."""
        values, weights = ridges.values(self.dense[self.summary_rows]), self.problem.weights[self.summary_rows]
        means = np.average(values, axis=1, weights=weights)
        return means, np.sqrt(np.average((values - means[:, None]) ** 2, axis=1, weights=weights))

    def pruned(self, ridges: Ridges) -> Ridges:
        """Without small loadings, small ridges, and ridges that repeat a larger one's projection."""
        means, deviations = self.moments(ridges)
        order = np.argsort(-deviations)
        kept = order[: 1 + np.searchsorted(deviations[order].cumsum(), KEPT_SHARE * deviations.sum())]
        cosines = np.abs(ridges.projections[kept] @ ridges.projections[kept].T)
        kept = kept[~(np.tril(cosines, -1) > SAME_DIRECTION).any(axis=1)]
        self.intercept += np.delete(means, kept).sum()
        ridges = ridges.take(kept)
        sizes = np.abs(ridges.projections)
        ridges.projections[sizes < SMALLEST_LOADING * sizes.max(axis=1, keepdims=True)] = 0
        return ridges

    def start(self, count: int, hidden: int) -> Ridges:
        """One projection starts as a linear fit, and the others near the inputs most correlated with the target."""
        problem, rng, inputs = self.problem, self.problem.rng, self.dense.shape[1]
        gradient = problem.derivatives(np.full(len(problem), problem.start), slice(None))[0]
        strongest = np.argsort(-np.abs(gradient.astype(np.float32) @ self.dense), kind="stable")
        projections = rng.normal(0, 0.3 / np.sqrt(inputs), (count, inputs))
        projections[np.arange(count), np.resize(strongest, count)] += 1
        rows = self.dense[self.summary_rows].astype(float)
        linear = np.linalg.solve(rows.T @ rows + 0.1 * len(rows) * np.eye(inputs), rows.T @ gradient[self.summary_rows])
        if linear.any():
            projections[-1] = linear / np.linalg.norm(linear)
        slopes = np.exp(rng.normal(0, 0.7, (count, hidden)))
        return Ridges(projections, slopes, slopes * rng.uniform(-2, 2, slopes.shape), np.zeros_like(slopes))

    def run(self, start: Ridges, sparsity: float) -> tuple[Ridges, float]:
        """The ridges and their held-out loss, penalty included. Loadings that are zero stay zero."""
        problem, held = self.problem, self.split.held
        flat, (*arrays, intercept) = pack([*start.arrays(), self.intercept])
        ridges, free = Ridges(*arrays), start.projections != 0

        def held_loss() -> float:
            values = ridges.values(self.dense[held])
            loss = problem.loss(values.sum(axis=0) + intercept, held)
            return loss + 2 * self._weight(sparsity, loss) * float(_penalty(ridges, values.std(axis=1)))

        def gradient(rows: Ints) -> Floats:
            dense = self.dense[rows]
            indices = ridges.projections @ dense.T
            values, units = ridges.forward(indices)
            of_margin = problem.derivatives(values.sum(axis=0) + intercept, rows)[0]
            weight = self._weight(sparsity, float(np.mean(of_margin**2)))
            centred = values - values.mean(axis=1, keepdims=True)
            deviations = centred.std(axis=1, keepdims=True) + 1e-3
            norms = np.abs(ridges.projections).sum(axis=1, keepdims=True)
            of_values = ((of_margin + weight * norms * centred / (2 * deviations**1.5)) / len(rows)).astype(np.float32)
            of_sums = (1 - units * units) * of_values[:, None]
            of_indices = ((ridges.outputs * ridges.slopes)[:, None] @ of_sums)[:, 0]
            of_projections = of_indices @ dense + weight * np.sqrt(deviations) * np.sign(ridges.projections)
            of_projections -= ridges.projections * (of_projections * ridges.projections).sum(axis=1, keepdims=True)
            parts = [
                of_projections * free,
                (of_sums @ indices[:, :, None])[:, :, 0] * ridges.outputs,
                of_sums.sum(axis=2) * ridges.outputs,
                (units @ of_values[:, :, None])[:, :, 0],
                of_margin.mean(keepdims=True),
            ]
            return np.concatenate([part.ravel() for part in parts], dtype=np.float32)

        def project() -> None:
            np.divide(ridges.projections, np.linalg.norm(ridges.projections, axis=1, keepdims=True), ridges.projections)

        shares = pack(
            [
                np.full_like(array, share)
                for array, share in zip([*arrays, intercept], (0.5, 2, 2, 0.3, 0.3), strict=True)
            ]
        )[0]
        pace = replace(self.pace, rate=self.pace.rate * shares)
        loss = descend(flat, gradient, held_loss, self.split.fitting, pace, problem.rng, project)
        self.intercept = intercept.astype(float)
        return Ridges(*(array.astype(float) for array in arrays)), loss

    def _weight(self, sparsity: float, noise: float) -> float:
        """The lasso's usual scale: the standard error of a mean gradient."""
        return sparsity * float(np.sqrt(noise / self.total_weight))


def _penalty(ridges: Ridges, deviations: Floats) -> Floats:
    """The root makes one ridge cheaper than two that share its work, which a plain lasso would not."""
    return np.sqrt(deviations) @ np.abs(ridges.projections).sum(axis=1)


def _standard_form(ridges: Ridges, unit: float) -> Ridges:
    """The same functions in the target's unit, with unit projections whose largest loading is positive."""
    largest = np.take_along_axis(ridges.projections, np.abs(ridges.projections).argmax(axis=1)[:, None], axis=1)
    factors = np.sign(largest) * np.linalg.norm(ridges.projections, axis=1, keepdims=True)
    return Ridges(ridges.projections / factors + 0.0, ridges.slopes * factors, ridges.biases, ridges.outputs * unit)


def train(problem: Problem, count: int, hidden: int, sparsity: float, pace: Pace) -> IndexModel:
    """Train under the penalty, prune, and tune what is left without it."""
    inputs = DenseInputs.fit(problem, ranks=False)
    training = _Training(problem, inputs.transform(problem.X, np.float32), pace)
    start = training.start(min(count, 2 * inputs.box.shape[1]), hidden)
    fits = []
    for share in (1, GENTLER):
        training.intercept = np.array([problem.start])
        ridges, loss = training.run(training.pruned(training.run(start, share * sparsity)[0]), sparsity=0)
        fits.append((ridges, loss, float(training.intercept[0])))
    ridges, _, intercept = fits[fits[1][1] < fits[0][1] * (1 - WORTH_LESS_SPARSITY)]
    ridges = _standard_form(ridges, problem.unit)
    ridges = ridges.take(np.argsort(-training.moments(ridges)[1]))
    indices = ridges.projections @ training.dense[training.summary_rows].T
    ranges = np.array([indices.min(axis=1), indices.max(axis=1)])
    return IndexModel(inputs, ridges, problem.shift + problem.unit * intercept, *training.moments(ridges), ranges)
