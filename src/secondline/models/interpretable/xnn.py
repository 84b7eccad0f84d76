"""xNN: a sum of small networks, each of one sparse projection of the features (Vaughan and others, 2018)."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from secondline.core.arrays import Floats, Ints
from secondline.models.interpretable.dense import DenseInputs, blocks
from secondline.models.interpretable.descent import Pace, descend, pack
from secondline.models.interpretable.estimator import Classifier, InterpretableEstimator, Regressor, parameters
from secondline.models.interpretable.problem import Problem

SMALLEST_LOADING = 0.04
KEPT_SHARE = 0.98
"""The largest ridge functions are kept until they make up this share of the summed standard deviations."""
MOST_SUMMARY_ROWS = 50_000
CURVE_POINTS = 101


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

    def start(self, count: int, hidden: int) -> Ridges:
        """Each projection starts near one input, taken in order of correlation with the target."""
        problem, rng, inputs = self.problem, self.problem.rng, self.dense.shape[1]
        gradient = problem.derivatives(np.full(len(problem), problem.start), slice(None))[0]
        strongest = np.argsort(-np.abs(gradient.astype(np.float32) @ self.dense), kind="stable")
        projections = rng.normal(0, 0.3 / np.sqrt(inputs), (count, inputs))
        projections[np.arange(count), np.resize(strongest, count)] += 1
        slopes = np.exp(rng.normal(0, 0.7, (count, hidden)))
        return Ridges(projections, slopes, slopes * rng.uniform(-2, 2, slopes.shape), np.zeros_like(slopes))

    def run(self, start: Ridges, sparsity: float) -> Ridges:
        """Loadings that are zero stay zero."""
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
        descend(flat, gradient, held_loss, self.split.fitting, pace, problem.rng, project)
        self.intercept = intercept.astype(float)
        return Ridges(*(array.astype(float) for array in arrays))

    def _weight(self, sparsity: float, noise: float) -> float:
        """The lasso's usual scale: the standard error of a mean gradient."""
        return sparsity * float(np.sqrt(noise / self.problem.weights.sum()))


def _penalty(ridges: Ridges, deviations: Floats) -> Floats:
    """The root makes one ridge cheaper than two that share its work, which a plain lasso would not."""
    return np.sqrt(deviations) @ np.abs(ridges.projections).sum(axis=1)


@parameters
class _XNN(InterpretableEstimator):
    ridges: PositiveInt = 10
    hidden: PositiveInt = 16
    sparsity: NonNegativeFloat = 1.0
    learning_rate: PositiveFloat = 0.03
    max_rounds: PositiveInt = 200
    patience: PositiveInt = 6

    def projections(self, label: Any = None) -> pd.DataFrame:
        """One line a ridge, largest first: a unit vector over the standardised features and the dummies."""
        model = self._margin_for(label)
        names = [
            name
            for scaling, column in zip(model.inputs.scalings, self.schema_, strict=True)
            for name in scaling.names(column)
        ]
        return pd.DataFrame(model.ridges.projections, columns=names).rename_axis("ridge")

    def ridge_importance(self, label: Any = None) -> pd.Series:
        """Each ridge function's variance on the training rows."""
        return pd.Series(self._margin_for(label).deviations ** 2, name="importance").rename_axis("ridge")

    def ridge_functions(self, label: Any = None) -> pd.DataFrame:
        """Each centred ridge function, along the range that its index took in training."""
        model = self._margin_for(label)
        indices = np.linspace(*model.index_ranges, CURVE_POINTS, axis=1)
        effects = model.ridges.forward(indices)[0] - model.means[:, None]
        ridge = np.repeat(np.arange(len(indices)), CURVE_POINTS)
        return pd.DataFrame({"ridge": ridge, "index": indices.ravel(), "effect": effects.ravel()})

    def ridge_values(self, X: Any, label: Any = None) -> pd.DataFrame:
        """Each ridge's centred contribution to each row, and the intercept. A line adds up to the row's margin."""
        model = self._margin_for(label)
        values = model.ridges.values(model.inputs.transform(self._coded(X))).T - model.means
        frame = pd.DataFrame(values, index=X.index if isinstance(X, pd.DataFrame) else None)
        return frame.assign(intercept=model.intercept + model.means.sum())

    def _fit_margin(self, problem: Problem) -> IndexModel:
        inputs = DenseInputs.fit(problem, ranks=False)
        dense = inputs.transform(problem.X, np.float32)
        batch = int(np.clip(len(problem) // 32, 64, 1024))
        training = _Training(problem, dense, Pace(self.learning_rate, self.max_rounds, self.patience, batch, cuts=2))
        rows = problem.rng.permutation(len(problem))[:MOST_SUMMARY_ROWS]

        def summary(ridges: Ridges) -> tuple[Floats, Floats]:
            values, shares = ridges.values(dense[rows]), problem.weights[rows] / problem.weights[rows].sum()
            return values @ shares, np.sqrt((values - (values @ shares)[:, None]) ** 2 @ shares)

        ridges = training.run(training.start(min(self.ridges, 2 * dense.shape[1]), self.hidden), self.sparsity)
        means, deviations = summary(ridges)
        order = np.argsort(-deviations)
        count = 1 + int(np.searchsorted(deviations[order].cumsum(), KEPT_SHARE * deviations.sum()))
        training.intercept += means[order[count:]].sum()
        ridges = ridges.take(order[:count])
        sizes = np.abs(ridges.projections)
        ridges.projections[sizes < SMALLEST_LOADING * sizes.max(axis=1, keepdims=True)] = 0
        ridges = _standard_form(training.run(ridges, sparsity=0), problem.unit)
        ridges = ridges.take(np.argsort(-summary(ridges)[1]))
        indices = ridges.projections @ dense[rows].T
        intercept = problem.shift + problem.unit * float(training.intercept[0])
        return IndexModel(
            inputs, ridges, intercept, *summary(ridges), np.array([indices.min(axis=1), indices.max(axis=1)])
        )


def _standard_form(ridges: Ridges, unit: float) -> Ridges:
    """The same functions in the target's unit, with unit projections whose largest loading is positive."""
    largest = np.take_along_axis(ridges.projections, np.abs(ridges.projections).argmax(axis=1)[:, None], axis=1)
    factors = np.sign(largest) * np.linalg.norm(ridges.projections, axis=1, keepdims=True)
    return Ridges(ridges.projections / factors + 0.0, ridges.slopes * factors, ridges.biases, ridges.outputs * unit)


@parameters
class XNNRegressor(Regressor, _XNN):
    """An additive index model of at most `ridges` ridge functions. `sparsity` thins them and their projections."""


@parameters
class XNNClassifier(Classifier, _XNN):
    """As `XNNRegressor`, on the log-odds."""
