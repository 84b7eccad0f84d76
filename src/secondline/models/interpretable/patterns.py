"""Programs over the activation patterns of a ReLU network on the unit cube."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, linprog, milp

from secondline.core.arrays import Floats, Mask
from secondline.models.interpretable.relu import ReluNetwork

OBJECTIVE_RANGE, SOLVER_GAP = 1e3, 1e-6
"""The slope's interval bound is scaled to this range, so the solver's gap is a billionth of it."""
ONLY_THE_SIGN = 0.9
"""A relative gap below one lets the search stop once the least slope's sign is known."""
OPTIMAL = 0


class SlopeProgram:
    """Minimise the signed slope in one input over all points and the patterns that they allow.

    The variables are the point and, for each unit, its output, its slope and whether it is active.
    """

    def __init__(self, network: ReluNetwork, feature: int, sign: int) -> None:
        inputs, self.widths = len(network.weights[0]), [len(bias) for bias in network.biases[:-1]]
        size = inputs + 3 * sum(self.widths)
        # Affine expressions are rows of coefficients, with the constant last.
        variables = np.eye(size + 1)
        self.one = one = variables[-1]
        self.low, self.high = np.zeros(size), np.ones(size)
        self.at_most_zero: list[Floats] = []
        self.switches = np.arange(size - sum(self.widths), size)
        value, slope = variables[:inputs], np.outer(np.arange(inputs) == feature, sign * one)
        start, switch = inputs, size - sum(self.widths)
        for weight, bias in zip(network.weights[:-1], network.biases[:-1], strict=True):
            total, total_slope = weight.T @ value + np.outer(bias, one), weight.T @ slope
            values, slopes = slice(start, start + len(bias)), slice(start + len(bias), start + 2 * len(bias))
            switches = slice(switch, switch + len(bias))
            value, slope, on = variables[values], variables[slopes], variables[switches]
            (least, most), (least_slope, most_slope) = self._range(total), self._range(total_slope)
            always, never = (least >= 0) & (most > 0), most <= 0
            self.low[switches], self.high[switches] = always, ~never
            self.low[values], self.high[values] = least.clip(0), most.clip(0)
            self.low[slopes] = np.where(always, least_slope, least_slope.clip(None, 0) * ~never)
            self.high[slopes] = np.where(always, most_slope, most_slope.clip(0) * ~never)
            self.at_most_zero.append(total - value)
            self._gate(value, total, on, least, most)
            self._gate(slope, total_slope, on, least_slope, most_slope)
            start, switch = slopes.stop, switches.stop
        self.objective = network.weights[-1].T @ slope
        self.interval_bound = float(self._range(self.objective)[0][0])

    def solve(self, seconds: float) -> tuple[float, list[Mask] | None]:
        """A proved lower bound on the slope and, if the search ended on one, the worst pattern."""
        scale = OBJECTIVE_RANGE / -self.interval_bound
        rows = np.vstack(self.at_most_zero)
        found = milp(
            scale * self.objective[0, :-1],
            integrality=np.isin(np.arange(len(self.low)), self.switches),
            bounds=Bounds(self.low, self.high),
            constraints=LinearConstraint(rows[:, :-1], ub=-rows[:, -1]),
            options={"time_limit": seconds, "mip_rel_gap": ONLY_THE_SIGN},
        )
        if found.x is None:
            return -np.inf, None
        pattern = np.split(found.x[self.switches] > 0.5, np.cumsum(self.widths)[:-1])
        bound = found.fun if found.mip_dual_bound is None else found.mip_dual_bound
        if found.status == OPTIMAL and bound >= -SOLVER_GAP:
            return max(bound, 0.0) / scale, pattern
        return min(bound, -SOLVER_GAP) / scale, pattern

    def exclude(self, pattern: Sequence[Mask]) -> None:
        on = np.concatenate(pattern)
        row = (1.0 - on.sum()) * self.one
        row[self.switches] = np.where(on, 1, -1)
        self.at_most_zero.append(row[None])

    def _range(self, expressions: Floats) -> tuple[Floats, Floats]:
        rising, falling = expressions[:, :-1].clip(0), expressions[:, :-1].clip(None, 0)
        least = rising @ self.low + falling @ self.high
        most = rising @ self.high + falling @ self.low
        return least + expressions[:, -1], most + expressions[:, -1]

    def _gate(self, result: Floats, source: Floats, on: Floats, least: Floats, most: Floats) -> None:
        """`result` is `source` where the unit is on, and zero where it is off."""
        off, least, most = self.one - on, least[:, None], most[:, None]
        self.at_most_zero += [
            result - most * on,
            least * on - result,
            result - source + least * off,
            source - result - most * off,
        ]


def deepest_point(network: ReluNetwork, pattern: Sequence[Mask]) -> tuple[Floats, float]:
    """The centre and radius of the largest ball, within the cube, on which this pattern holds."""
    inputs = len(network.weights[0])
    linear, constant = np.eye(inputs), np.zeros(inputs)
    normals, offsets = [linear, -linear], [constant, np.ones(inputs)]
    for weight, bias, on in zip(network.weights, network.biases, pattern, strict=False):
        linear, constant = weight.T @ linear, weight.T @ constant + bias
        side = np.where(on, 1, -1)
        normals.append(linear * side[:, None])
        offsets.append(constant * side)
        linear, constant = linear * on[:, None], constant * on
    normal, offset = np.vstack(normals), np.concatenate(offsets)
    lengths = np.linalg.norm(normal, axis=1)
    unit = np.where(lengths > 0, lengths, 1.0)
    rows = np.column_stack([-normal, lengths]) / unit[:, None]
    found = linprog(np.append(np.zeros(inputs), -1), rows, offset / unit, bounds=(0, 1))
    return (np.zeros(inputs), 0.0) if found.x is None else (found.x[:-1], float(found.x[-1]))
