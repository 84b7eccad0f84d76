"""Small random changes to coded rows. Missing values and special codes stay, and no invalid value is made."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np
from scipy.special import ndtri

from secondline.core.arrays import Floats, Mask
from secondline.core.errors import BadInput, nearest
from secondline.core.schema import Column, Schema
from secondline.stats.level_moves import JointMoves, LevelMoves, Transitions

Noise = Literal["independent", "correlated", "uniform_range", "uniform_iqr", "model_based", "adaptive", "quantile"]
Levels = Literal["marginal", "joint", "fixed"]

MOST_DISCRETE_VALUES = 20
MOST_REFERENCE_ROWS = 100_000
ADAPTIVE_BUCKETS = 10
NORMALS = ndtri((np.arange(2**16) + 0.5) / 2**16)
"""Equally likely normal values, out to 4.3. Picking from them is several times as fast as a generator's normals."""


@dataclass(frozen=True, eq=False)
class Scale:
    """The measured values of one numeric column, and so the values that it may take."""

    column: Column
    ordered: Floats

    @cached_property
    def sd(self) -> float:
        return float(self.ordered.std())

    @cached_property
    def support(self) -> Floats | None:
        """The values of a column that repeats a few, such as a count or a term in months."""
        distinct = self.ordered[np.append(True, self.ordered[1:] > self.ordered[:-1])]
        return distinct if len(distinct) <= min(MOST_DISCRETE_VALUES, len(self.ordered) / 5) else None

    @cached_property
    def smallest_move(self) -> float:
        """Anything less is rounded away."""
        return float(np.diff(self.support).min()) / 2 if self.support is not None else 0.5 * self.column.integer

    def movable(self, values: Floats) -> Mask:
        return self.column.measured(values) & np.isfinite(values)

    def valid(self, moved: Floats, original: Floats) -> Floats:
        """The nearest values that the column can take. Alters `moved`, whose last axis matches `original`."""
        stays = ~self.movable(original)
        np.maximum(moved, np.fmin(self.ordered[0], original), out=moved)
        np.minimum(moved, np.fmax(self.ordered[-1], original), out=moved)
        if self.support is not None:
            snapped = self.support[np.searchsorted((self.support[1:] + self.support[:-1]) / 2, moved)]
            moved = np.where(np.abs(snapped - moved) < np.abs(original - moved), snapped, original)
        elif self.column.integer:
            np.rint(moved, out=moved)
        if self.column.special:
            stays = stays | np.isin(moved, self.column.special)
        if stays.any():
            np.copyto(moved, original, where=stays)
        return moved

    def by_quantile(self, values: Floats, shifts: Floats, rng: np.random.Generator) -> Floats:
        """Observed values, `shifts` further along the distribution. A tied value starts anywhere in its tie."""
        first, last = (np.searchsorted(self.ordered, values, side) for side in ("left", "right"))
        ranks = first + rng.random(shifts.shape) * (last - first) + shifts * len(self.ordered)
        moved = self.ordered[np.clip(ranks, 0, len(self.ordered) - 1).astype(np.intp)]
        # A row beyond the reference rows has no neighbour in rank.
        return np.where((values < self.ordered[0]) | (values > self.ordered[-1]), values, moved)

    def local_sd(self, values: Floats) -> Floats:
        """Smaller where values are dense, and the column's standard deviation where they are sparsest."""
        return self.sd * np.interp(values, *self._local_spread)

    @cached_property
    def _local_spread(self) -> tuple[Floats, Floats]:
        buckets = np.array_split(self.ordered, min(ADAPTIVE_BUCKETS, max(1, len(self.ordered) // 2)))
        spread = np.convolve(np.pad([bucket.std() for bucket in buckets], 1, "edge"), np.ones(3), "valid")
        relative = spread / spread.max() if spread.max() > 0 else np.ones(len(buckets))
        return np.array([bucket.mean() for bucket in buckets]), relative


class Perturber:
    """Draws rows near given ones. Dates and constant columns never move.

    `reference` holds real rows coded by `schema`, which set every scale and frequency. `features` limits
    the columns that move. `response`, a prediction for each reference row, is what `levels="joint"` measures
    the distance between levels by. `scales` are those of the reference, if they are at hand.
    """

    def __init__(
        self,
        schema: Schema,
        reference: Floats,
        *,
        noise: Noise = "independent",
        levels: Levels = "marginal",
        features: Collection[str] | None = None,
        transitions: Mapping[str, Transitions] | None = None,
        response: Floats | None = None,
        scales: Mapping[int, Scale] | None = None,
    ) -> None:
        _require_known(schema, noise, levels, [*(features or ()), *(transitions or {})])
        if numbers := [name for name in transitions or {} if not schema[name].categorical]:
            raise BadInput(f"'{numbers[0]}' is no category, so it takes no transitions.")
        self.schema, self.noise = schema, noise
        every = slice(None, None, -(-len(reference) // MOST_REFERENCE_ROWS))
        reference = reference[every]
        moving = [j for j, column in enumerate(schema) if features is None or column.name in features]
        scales = scales_of(schema, reference) if scales is None else scales
        self.scales = {j: scales[j] for j in moving if j in scales}
        """By position, for the numeric columns that move."""
        self.level_moves = {
            j: LevelMoves(schema[j], reference[:, j], (transitions or {}).get(schema[j].name))
            for j in moving
            if schema[j].categorical and levels != "fixed"
        }
        self._joint = None
        if levels == "joint" and self.level_moves:
            if response is None:
                raise ValueError("Joint moves need a response for each reference row.")
            outputs = response[every].reshape(len(reference), -1)
            self._joint = JointMoves(list(self.level_moves), reference, outputs[:, outputs.var(axis=0).argmax()])
        self._mixing = None
        if noise in ("correlated", "model_based") and self.scales:
            self._mixing = _mixing(noise, scales, list(self.scales), reference)

    @property
    def moving(self) -> list[str]:
        return [self.schema[j].name for j in sorted([*self.scales, *self.level_moves])]

    def draw(self, X: Floats, budget: float, rng: np.random.Generator, repeats: int = 1) -> Floats:
        """`repeats` perturbed copies of X, one below the other.

        For numbers the budget is a share of the standard deviation, range, IQR or distribution, as the noise
        says. For categories it is the chance of a redraw, or a share of the largest pseudo-distance.
        """
        by_column = np.empty((X.shape[1], repeats, len(X)))
        for j in set(range(X.shape[1])) - set(self.scales):
            by_column[j] = X[:, j]
        singly = [] if self._joint else list(self.level_moves)
        if self._mixing is not None and self.noise == "correlated":
            steps = np.tensordot(budget * self._mixing, _normals(rng, (len(self.scales), repeats, len(X))), 1)
            for (j, scale), step in zip(self.scales.items(), steps, strict=True):
                by_column[j] = scale.valid(X[:, j] + step, X[:, j])
        else:
            singly += self.scales
        for j in singly:
            by_column[j] = self.draw_column(j, X[:, j], budget, rng, repeats)
        if self._joint:
            self._joint.apply(by_column, X, budget, rng)
        return by_column.reshape(X.shape[1], -1).T

    def draw_column(self, j: int, values: Floats, budget: float, rng: np.random.Generator, repeats: int) -> Floats:
        """One line of perturbed values for each repeat, for a column that moves on its own."""
        shape, values = (repeats, len(values)), np.ascontiguousarray(values)
        if j in self.level_moves:
            return self.level_moves[j].apply(np.tile(values, (repeats, 1)), budget, rng)
        scale = self.scales[j]
        if self.noise == "quantile":
            return scale.valid(scale.by_quantile(values, rng.uniform(-budget / 2, budget / 2, shape), rng), values)
        spread = budget * self._spread(j, values)
        if scale.smallest_move and np.max(spread) * NORMALS[-1] < scale.smallest_move:
            return np.broadcast_to(values, shape)
        moved = rng.uniform(-1, 1, shape) if self.noise.startswith("uniform") else _normals(rng, shape)
        moved *= spread
        moved += values
        return scale.valid(moved, values)

    def box(self, X: Floats, budget: float) -> tuple[Floats, Floats]:
        """The lowest and highest valid values within `budget` standard deviations. Categories stay."""
        low, high = X.copy(), X.copy()
        for j, scale in self.scales.items():
            values, reach = X[:, j], budget * scale.sd
            if scale.support is not None:
                first = np.searchsorted(scale.support, values - reach).clip(max=len(scale.support) - 1)
                last = (np.searchsorted(scale.support, values + reach, "right") - 1).clip(min=0)
                ends = np.minimum(scale.support[first], values), np.maximum(scale.support[last], values)
            else:
                reach = np.floor(reach) if scale.column.integer else reach
                ends = values - reach, values + reach
            low[:, j], high[:, j] = (scale.valid(end, values) for end in ends)
        return low, high

    def _spread(self, j: int, values: Floats) -> Floats | float:
        """The noise's standard deviation or half-width at a budget of one."""
        scale = self.scales[j]
        if self._mixing is not None:
            return float(np.linalg.norm(self._mixing[list(self.scales).index(j)]))
        if self.noise == "uniform_range":
            return scale.ordered[-1] - scale.ordered[0]
        if self.noise == "uniform_iqr":
            return scale.ordered[3 * len(scale.ordered) // 4] - scale.ordered[len(scale.ordered) // 4]
        return scale.local_sd(np.nan_to_num(values)) if self.noise == "adaptive" else scale.sd


def _normals(rng: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    count = math.prod(shape)
    picks = rng.bit_generator.random_raw(-(-count // 4)).view(np.uint16)[:count]
    return NORMALS.take(picks, mode="wrap").reshape(shape)


def scales_of(schema: Schema, reference: Floats) -> dict[int, Scale]:
    """By position, for the numeric columns that vary."""
    numeric = [j for j, column in enumerate(schema) if column.kind == "numeric"]
    return {j: scale for j in numeric if (scale := _scale(schema[j], reference[:, j]))}


def _scale(column: Column, values: Floats) -> Scale | None:
    ordered = np.sort(values[column.measured(values) & np.isfinite(values)])
    return Scale(column, ordered) if len(ordered) and ordered[0] < ordered[-1] else None


def _mixing(noise: Noise, scales: Mapping[int, Scale], moving: list[int], reference: Floats) -> Floats:
    """The matrix that turns independent standard normals into changes of the moving columns."""
    centred = [np.where(s.movable(reference[:, j]), reference[:, j] - s.ordered.mean(), 0) for j, s in scales.items()]
    correlation = np.atleast_2d(np.corrcoef(centred))
    chosen = [list(scales).index(j) for j in moving]
    sds = np.array([scales[j].sd for j in moving])
    if noise == "model_based":
        # What a linear model of each column on all the others leaves unexplained.
        precision = np.diag(np.linalg.inv(correlation + 1e-9 * np.eye(len(scales))))
        return np.diag(sds / np.sqrt(precision[chosen]))
    variances, axes = np.linalg.eigh(correlation[np.ix_(chosen, chosen)])
    return sds[:, None] * ((axes * np.sqrt(variances.clip(min=0))) @ axes.T)


def _require_known(schema: Schema, noise: str, levels: str, names: list[str]) -> None:
    for what, given, known in (("noise", noise, get_args(Noise)), ("levels", levels, get_args(Levels))):
        if given not in known:
            raise BadInput(f"`{what}` cannot be '{given}': choose from {', '.join(known)}.")
    for name in names:
        if name not in schema:
            raise BadInput(f"The model has no input '{name}'.{nearest(name, schema.names)}")
