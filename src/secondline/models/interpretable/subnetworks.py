"""GAMI-Net's subnetworks, all trained at once.

Each has a fixed first layer of ramps between its features' knots (or a dummy for each level), a learned
ReLU layer, and one output. It is run at the knots only, and rows read the resulting table, so the cost of
a step hardly depends on the number of rows in it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.models.interpretable import kernels
from secondline.models.interpretable.descent import Pace, descend, pack
from secondline.models.interpretable.effects import Additive, Term
from secondline.models.interpretable.grid import Grid, Layout
from secondline.models.interpretable.kernels import HIDDEN
from secondline.models.interpretable.problem import Split

PRIOR_PRECISION = 0.4
"""A Gaussian prior on the weights. On two layers it acts as a lasso, which silences effects with no support."""
OUTPUT_RATE = 0.5
BIAS, TREND, MISSING, FIRST_RAMP = 0, 1, 2, 3
"""The first layer's units."""
Weights = dict[Term, tuple[Floats, Floats]]


def first_layer(grid: Grid) -> Floats:
    """Each feature's units at each of its nodes. A last, empty feature is the first side of a main effect."""
    nodes = max(len(axis) for axis in grid.coarse)
    layer = np.zeros((len(grid.coarse) + 1, nodes, nodes + FIRST_RAMP), np.float32)
    for feature, axis in enumerate(grid.coarse):
        size, mass = len(axis), grid.mass((feature,), fine=False)
        shares, units = mass / mass.sum(), layer[feature, :size]
        units[-1, MISSING] = 1
        if axis.kind == "levels":
            units[:-1, FIRST_RAMP : FIRST_RAMP + size - 1] = np.eye(size - 1)
        elif size > 2:
            present = shares[:-1] / shares[:-1].sum()
            ramps = np.tri(size - 1, size - 2, -1)
            above = present @ ramps
            # Ramps in the tails are amplified, since few rows speak for them.
            ramps = (ramps - above) / (4 * above * (1 - above) + 1e-3) ** 0.25
            trend = ramps.sum(axis=1)
            units[:-1, TREND] = trend / max(np.sqrt(present @ trend**2), np.abs(trend).max() / 4)
            units[:-1, FIRST_RAMP : FIRST_RAMP + size - 2] = ramps / np.sqrt(size - 2)
        units -= shares @ units
        units[:, BIAS] = 0.5
    return layer


class Subnetworks:
    def __init__(
        self, grid: Grid, layer: Floats, signs: Ints, terms: Sequence[Term], start: Weights, intercept: float
    ) -> None:
        """Effects that are not in `start` begin as zero."""
        self.grid, self.layout = grid, Layout(grid, terms, fine=False)
        sides = np.array([(-1, *term)[-2:] for term in terms], dtype=int).reshape(-1, 2)
        self.layer = layer[sides]
        self.turned = np.ascontiguousarray(self.layer.swapaxes(2, 3))
        self.shapes = np.array([(1, *shape)[-2:] for shape in self.layout.shapes], dtype=np.int64).reshape(-1, 2)
        inner = grid.problem.rng.normal(0, 1, (len(terms), 2, layer.shape[2], HIDDEN))
        numeric = np.array([axis.kind != "levels" for axis in grid.coarse] + [True])[sides]
        inner[:, :, FIRST_RAMP:] *= np.where(numeric, 0.0, 0.5)[:, :, None, None]
        inner *= self.layer.any(axis=2)[..., None]
        outputs = np.zeros((len(terms), HIDDEN))
        self.required_signs = None
        if (directions := np.append(signs, 0)[sides]).any():
            # In a monotone effect, half the units rise with the feature and add, and half fall and subtract.
            unit_signs = (-1) ** np.arange(HIDDEN)
            inner_signs = np.zeros_like(inner) + directions[:, :, None, None] * unit_signs
            inner_signs[:, :, [BIAS, MISSING]] = 0
            inner = np.where(inner_signs != 0, np.abs(inner) * inner_signs, inner)
            self.required_signs = pack([inner_signs, directions.any(axis=1)[:, None] * unit_signs, np.zeros(1)])[0]
        for position, term in enumerate(terms):
            if term in start:
                inner[position], outputs[position] = start[term]
        self.parameters, (self.inner, self.outputs, self.intercept) = pack([inner, outputs, np.array([intercept])])

    @property
    def weights(self) -> Weights:
        return dict(zip(self.layout.terms, zip(self.inner, self.outputs, strict=True), strict=True))

    def model(self) -> Additive:
        return Additive.of(self.intercept[0], self.layout.effects(self._forward()[1]))

    def train(self, split: Split, offset: Floats, pace: Pace, roughness: float = 1.0) -> None:
        """`offset` is each row's margin from effects that stay as they are. `roughness` frees the ramps."""
        grid, problem, layout = self.grid, self.grid.problem, self.layout
        held = grid.coarse_places(split.held)
        freedom = np.where(np.arange(self.inner.shape[2]) < FIRST_RAMP, 1, roughness).astype(np.float32)[:, None]
        prior = PRIOR_PRECISION / float(problem.weights.sum())
        slopes, (of_inner, of_outputs, of_intercept) = pack([self.inner, self.outputs, self.intercept])
        rates = pack(
            [np.ones_like(self.inner) * freedom, np.full_like(self.outputs, OUTPUT_RATE), np.full(1, OUTPUT_RATE)]
        )[0]

        def held_loss() -> float:
            margin = layout.margin(self._forward()[1], held) + self.intercept[0]
            return problem.loss(margin + offset[split.held], split.held)

        def gradient(rows: Ints) -> Floats:
            places, (sums, tables) = grid.coarse_places(rows), self._forward()
            of_rows, curvature = problem.derivatives(
                layout.margin(tables, places) + offset[rows] + self.intercept[0], rows
            )
            decay = prior * problem.noise(of_rows, curvature, rows)
            of_rows = of_rows / float(problem.weights[rows].sum())
            through = np.zeros_like(sums)
            kernels.backpropagate(sums, self.shapes, layout.totals(of_rows, places).astype(np.float32), through)
            of_inner[:] = (
                self.turned @ through.swapaxes(2, 3) * self.outputs[:, None, None] + decay / freedom**2 * self.inner
            )
            of_outputs[:] = np.einsum("esun,esun->eu", through, sums) + decay * self.outputs
            of_intercept[:] = of_rows.sum()
            return slopes

        descend(
            self.parameters,
            gradient,
            held_loss,
            split.fitting,
            replace(pace, rate=pace.rate * rates),
            problem.rng,
            self._project,
        )

    def _forward(self) -> tuple[Floats, Floats]:
        sums, tables = (self.inner.swapaxes(2, 3) @ self.turned), np.zeros(self.layout.size)
        kernels.tabulate(sums, self.outputs, self.shapes, tables)
        return sums, tables

    def _project(self) -> None:
        if self.required_signs is not None:
            self.parameters[self.parameters * self.required_signs < 0] = 0
