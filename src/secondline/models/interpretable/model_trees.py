"""GAMI-Tree's base learner: a tree of depth two on one feature, with a linear spline in each leaf.

Hat functions overlap only with their neighbours, so every Gram matrix is tridiagonal. Running totals over
the split feature's nodes then give each candidate leaf's ridge fit in a few dozen operations.
"""

from dataclasses import dataclass

import numpy as np

from secondline.core.arrays import Floats
from secondline.models.interpretable.axes import Axis
from secondline.models.interpretable.kernels import kernel

DIAGONAL, BESIDE, TARGET = 0, 1, 2


@dataclass(frozen=True)
class Spline:
    """A basis at each node of an axis: hats over the knots or a dummy for each level, and a dummy for missing."""

    basis: Floats
    squares: Floats
    neighbours: Floats

    @classmethod
    def on(cls, axis: Axis, hats: int) -> "Spline":
        nodes = len(axis) - 1
        if axis.kind == "levels":
            basis = np.eye(nodes + 1)
        else:
            hats = min(hats, nodes)
            basis = np.zeros((nodes + 1, hats + 1))
            basis[:-1, :-1] = (1 - np.abs(np.linspace(0, hats - 1, nodes)[:, None] - np.arange(hats))).clip(0)
            basis[-1, -1] = 1
        return cls(
            basis, basis**2, basis * np.roll(basis, -1, axis=1) * (np.arange(basis.shape[1]) < basis.shape[1] - 1)
        )


def main_tree(
    spline: Spline | None, gradient: Floats, curvature: Floats, ridge: float, cost: float
) -> tuple[float, Floats]:
    """The fall in squared error, and the tree's value at each node. Leaves are lines or, for a category, constants."""
    if spline is None:
        order = np.argsort(gradient / (curvature + ridge))
        sums = np.stack([curvature, np.zeros_like(curvature), -gradient], axis=1)[order, :, None]
        gain, fitted = _grown(sums, ridge, cost)
        return gain, fitted[np.argsort(order), 0]
    sums = np.stack(
        [
            spline.squares * curvature[:, None],
            spline.neighbours * curvature[:, None],
            spline.basis * -gradient[:, None],
        ],
        axis=1,
    )
    gain, fitted = _grown(sums, ridge, cost)
    return gain, (fitted * spline.basis).sum(axis=1)


def interaction_tree(
    spline: Spline, ordered: bool, gradient: Floats, curvature: Floats, ridge: float, cost: float
) -> tuple[float, Floats]:
    """As `main_tree`, for a table that is split between its rows, with leaves that are splines along them."""
    sums = np.stack([curvature @ spline.squares, curvature @ spline.neighbours, -gradient @ spline.basis], axis=1)
    if ordered:
        gain, fitted = _grown(sums, ridge, cost)
        return gain, fitted @ spline.basis.T
    # Levels are ordered by how far they lean the way of the level with most to gain.
    leanings = sums[:, TARGET] / (sums[:, DIAGONAL] + ridge)
    order = np.argsort(leanings @ sums[(leanings * sums[:, TARGET]).sum(axis=1).argmax(), TARGET])
    gain, fitted = _grown(sums[order], ridge, cost)
    return gain, fitted[np.argsort(order)] @ spline.basis.T


def _grown(sums: Floats, ridge: float, cost: float) -> tuple[float, Floats]:
    running = np.zeros((len(sums) + 1, *sums.shape[1:]))
    np.cumsum(sums, axis=0, out=running[1:])
    fitted, scratch = np.zeros((len(sums), sums.shape[2])), np.zeros((2, sums.shape[2]))
    return _grow(running, ridge, cost, scratch, fitted), fitted


@kernel
def _grow(running: Floats, ridge: float, cost: float, scratch: Floats, fitted: Floats) -> float:
    """Fill `fitted` with the coefficients of each node's leaf, and return the tree's gain."""
    nodes, gain = len(fitted), 0.0
    middle = _best_cut(running, np.int64(0), nodes, ridge, cost, scratch)  # type: ignore[arg-type]
    for half in range(2):
        low, high = (0, middle) if half == 0 else (middle, nodes)
        cut = _best_cut(running, low, high, ridge, cost, scratch)
        for leaf in range(2):
            start, stop = (low, cut) if leaf == 0 else (cut, high)
            gain += _leaf_gain(running, start, stop, ridge, cost, scratch)
            coefficient = 0.0
            for k in range(fitted.shape[1] - 1, -1, -1):
                coefficient = scratch[0, k] - scratch[1, k] * coefficient
                for node in range(start, stop):
                    fitted[node, k] = coefficient
    return gain


@kernel
def _best_cut(running: Floats, low: int, high: int, ridge: float, cost: float, scratch: Floats) -> int:
    """Where to cut the nodes from `low` to `high`. At `low` itself, they stay one leaf."""
    best, most = low, -1e300
    for cut in range(low, high):
        gain = _leaf_gain(running, low, cut, ridge, cost, scratch) + _leaf_gain(
            running, cut, high, ridge, cost, scratch
        )
        if gain > most:
            best, most = cut, gain
    return best


@kernel
def _leaf_gain(running: Floats, low: int, high: int, ridge: float, cost: float, scratch: Floats) -> float:
    """The ridge fit's fall in squared error, less `cost` for each degree of freedom that it uses.

    This is the forward pass of the tridiagonal solve. It leaves in `scratch` what the backward pass needs.
    """
    gain = beside = ratio = solved = 0.0
    for k in range(running.shape[2]):
        inverse = 1 / (running[high, DIAGONAL, k] - running[low, DIAGONAL, k] + ridge - beside * ratio)
        target = running[high, TARGET, k] - running[low, TARGET, k] - beside * solved
        beside = running[high, BESIDE, k] - running[low, BESIDE, k]
        solved, ratio = target * inverse, beside * inverse
        scratch[0, k], scratch[1, k] = solved, ratio
        gain += target * solved - cost * (1 - ridge * inverse)
    return gain
