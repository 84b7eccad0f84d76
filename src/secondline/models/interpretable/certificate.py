"""Prove that a ReLU network is monotone on a box, or find two points that show it is not.

The network is linear wherever one pattern of units is active, so it is monotone exactly when no pattern
that fills some volume of the box has a slope of the wrong sign. Interval bounds settle the easy cases;
a mixed-integer program searches the patterns of the rest.
"""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from secondline.core.arrays import Floats, Mask
from secondline.core.errors import BadInput
from secondline.models.interpretable.inputs import signs_of
from secondline.models.interpretable.patterns import SlopeProgram, deepest_point
from secondline.models.interpretable.relu import ReluNetwork

SAMPLED_POINTS = 2_000


@dataclass(frozen=True)
class Counterexample:
    """Two points that differ in one input, between which the output moves the wrong way."""

    feature: int
    lower: Floats
    higher: Floats
    slope: float
    """In the declared direction, so it is negative."""


@dataclass(frozen=True)
class Certificate:
    status: Literal["proved", "refuted", "undecided"]
    """Undecided means that time ran out, which certifies nothing."""
    low: Floats
    high: Floats
    least_slopes: dict[int, float]
    """For each input that was proved, a lower bound on its slope in the declared direction."""
    counterexample: Counterexample | None = None

    def __bool__(self) -> bool:
        return self.status == "proved"


def certify(
    network: Any, monotone: Mapping[Any, Any], low: Any = 0.0, high: Any = 1.0, seconds: float = 60.0
) -> Certificate:
    """Certify `network` on the box from `low` to `high`.

    `network` is a fitted scikit-learn ReLU network or a list of (weights, biases), one pair a layer, with
    weights as inputs by units. `monotone` maps inputs, by position or name, to their direction.
    """
    layers = _as_network(network)
    inputs = len(layers.weights[0])
    signs = signs_of(monotone, [str(name) for name in getattr(network, "feature_names_in_", range(inputs))])
    low, high = _box(low, high, inputs)
    widths = high - low
    # On the unit cube, one tolerance suits every input.
    cube = ReluNetwork(
        [layers.weights[0] * widths[:, None], *layers.weights[1:]],
        [layers.biases[0] + low @ layers.weights[0], *layers.biases[1:]],
    )
    deadline = time.monotonic() + seconds
    points = np.random.default_rng(0).beta(0.5, 0.5, (SAMPLED_POINTS, inputs))
    sampled = cube.slopes(points) * signs
    proved: dict[int, float] = {}
    features = np.flatnonzero(signs).tolist()
    for feature in sorted(features, key=lambda each: sampled[:, each].min()):
        worst = points[[sampled[:, feature].argmin()]] if sampled[:, feature].min() < 0 else None
        found = _settle(cube, feature, signs[feature], worst, deadline)
        if isinstance(found, Counterexample):
            lower, higher = low + widths * found.lower, low + widths * found.higher
            example = Counterexample(feature, lower, higher, float(found.slope / widths[feature]))
            return Certificate("refuted", low, high, proved, example)
        if found is not None:
            proved[feature] = float(found / (widths[feature] or 1.0))
    return Certificate("proved" if len(proved) == len(features) else "undecided", low, high, proved)


def _settle(
    cube: ReluNetwork, feature: int, sign: int, suspect: Floats | None, deadline: float
) -> float | Counterexample | None:
    """A non-negative bound on the slope, a counterexample, or None when time runs out."""
    program = SlopeProgram(cube, feature, sign)
    if program.interval_bound >= 0:
        return program.interval_bound
    if suspect is not None and (example := _witness(cube, [on[0] for on in cube.active(suspect)], feature, sign)):
        return example
    while (seconds := deadline - time.monotonic()) > 0:
        bound, pattern = program.solve(seconds)
        if bound >= 0:
            return bound
        if pattern is None:
            return None
        if example := _witness(cube, pattern, feature, sign):
            return example
        # The pattern holds only where kinks meet, which has no volume, or its slope is not negative after all.
        program.exclude(pattern)
    return None


def _witness(cube: ReluNetwork, pattern: Sequence[Mask], feature: int, sign: int) -> Counterexample | None:
    """Two points inside the pattern's region, checked by running the network on them."""
    centre, radius = deepest_point(cube, pattern)
    if radius <= 0:
        return None
    ends = centre + np.outer([-radius, radius], np.arange(len(centre)) == feature)
    outputs = cube(ends)
    rise = sign * (outputs[1] - outputs[0])
    rounding = 1e-13 * np.abs(outputs).max()
    return Counterexample(feature, ends[0], ends[1], rise / (2 * radius)) if rise < -rounding else None


def _as_network(network: Any) -> ReluNetwork:
    if isinstance(network, ReluNetwork):
        network = zip(network.weights, network.biases, strict=True)
    elif hasattr(network, "coefs_"):
        if network.activation != "relu":
            raise BadInput(f"Only ReLU networks can be certified, and this one uses {network.activation}.")
        network = zip(network.coefs_, network.intercepts_, strict=True)
    try:
        layers = [(np.asarray(weight, float), np.atleast_1d(np.asarray(bias, float))) for weight, bias in network]
        weights = [weight.reshape(-1, len(bias)) if weight.ndim < 2 else weight for weight, bias in layers]
        relu = ReluNetwork(weights, [bias for _, bias in layers])
        relu(np.zeros((1, len(weights[0]))))
    except (TypeError, ValueError, IndexError) as error:
        raise BadInput(
            "The network must be a fitted scikit-learn network, or a list of (weights, biases) whose shapes "
            f"chain, with weights as inputs by units: {error}"
        ) from None
    if weights[-1].shape[1] != 1:
        raise BadInput(f"The network has {weights[-1].shape[1]} outputs: certify one at a time.")
    if not all(np.isfinite(array).all() for layer in layers for array in layer):
        raise BadInput("The network has weights that are not finite.")
    return relu


def _box(low: Any, high: Any, inputs: int) -> tuple[Floats, Floats]:
    try:
        low, high = (np.broadcast_to(np.asarray(end, float), inputs).copy() for end in (low, high))
    except ValueError:
        raise BadInput(f"low and high must each be one number, or one for each of the {inputs} inputs.") from None
    if not (np.isfinite(high - low).all() and (low <= high).all()):
        raise BadInput("The box must be finite, with low at most high.")
    return low, high
