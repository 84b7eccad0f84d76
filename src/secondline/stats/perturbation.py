"""Small random changes to coded rows. Missing values and special codes stay, and no invalid value is made."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from secondline.core.arrays import Floats, Mask
from secondline.core.errors import BadInput, nearest
from secondline.core.schema import Column, Schema
from secondline.stats.level_moves import JointMoves, LevelMoves, Transitions

Noise = Literal["independent", "correlated", "uniform_range", "uniform_iqr", "model_based", "adaptive", "quantile"]
Levels = Literal["marginal", "joint", "fixed"]

MOST_DISCRETE_VALUES = 20
MOST_REFERENCE_ROWS = 100_000
ADAPTIVE_BUCKETS = 10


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
        distinct = np.unique(self.ordered)
        return distinct if len(distinct) <= min(MOST_DISCRETE_VALUES, len(self.ordered) / 5) else None

    @property
    def discrete(self) -> bool:
        return self.column.integer or self.support is not None

    def movable(self, values: Floats) -> Mask:
        return self.column.measured(values) & np.isfinite(values)

    def valid(self, moved: Floats, original: Floats) -> Floats:
        """The nearest values that the column can take. Alters `moved`, whose last axis matches `original`."""
        stays = ~self.movable(original)
        np.clip(moved, np.fmin(self.ordered[0], original), np.fmax(self.ordered[-1], original), out=moved)
        if self.support is not None:
            snapped = self.support[np.searchsorted((self.support[1:] + self.support[:-1]) / 2, moved)]
            moved = np.where(np.abs(snapped - moved) < np.abs(original - moved), snapped, original)
        elif self.column.integer:
            np.rint(moved, out=moved)
        if self.column.special:
            stays = stays | np.isin(moved, self.column.special)
        return np.where(stays, original, moved) if stays.any() else moved

    def by_quantile(self, values: Floats, shifts: Floats, rng: np.random.Generator) -> Floats:
        """Observed values, `shifts` further along the distribution. A tied value starts anywhere in its tie."""
        first, last = (np.searchsorted(self.ordered, values, side) for side in ("left", "right"))
        ranks = first + rng.random(shifts.shape) * (last - first) + shifts * len(self.ordered)
        moved = self.ordered[np.clip(ranks, 0, len(self.ordered) - 1).astype(np.intp)]
        # A row beyond the reference rows has no neighbour in rank.
        return np.where((values < self.ordered[0]) | (values > self.ordered[-1]), values, moved)

    def local_sd(self, values: Floats) -> Floats:
        """Smaller where values are dense, and the column's standard deviation where they are sparsest."""
        buckets = np.array_split(self.ordered, min(ADAPTIVE_BUCKETS, max(1, len(self.ordered) // 2)))
        spread = np.convolve(np.pad([bucket.std() for bucket in buckets], 1, "edge"), np.ones(3), "valid")
        relative = spread / spread.max() if spread.max() > 0 else np.ones(len(buckets))
        return self.sd * np.interp(values, [bucket.mean() for bucket in buckets], relative)


class Perturber:
    """Draws rows near given ones. Dates and constant columns never move.

    `reference` holds real rows coded by `schema`, which set every scale and frequency. `features` limits
    the columns that move. `response`, one number for each reference row, is what `levels="joint"` measures
    the distance between levels by.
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
    ) -> None:
        _require_known(schema, noise, levels, [*(features or ()), *(transitions or {})])
        self.schema, self.noise = schema, noise
        every = slice(None, None, -(-len(reference) // MOST_REFERENCE_ROWS))
        reference = reference[every]
        moving = [j for j, column in enumerate(schema) if features is None or column.name in features]
        numeric = [j for j, column in enumerate(schema) if column.kind == "numeric"]
        scales = {j: scale for j in numeric if (scale := _scale(schema[j], reference[:, j]))}
        self.scales = {j: scales[j] for j in moving if j in scales}
        """By position, for the numeric columns that move."""
        self.categorical = [j for j in moving if schema[j].categorical and levels != "fixed"]
        self._moves: list[LevelMoves | JointMoves] = []
        if levels == "joint" and self.categorical:
            if response is None:
                raise ValueError("Joint moves need a response for each reference row.")
            self._moves.append(JointMoves(self.categorical, reference, response[every]))
        else:
            given = transitions or {}
            self._moves += [LevelMoves(j, schema[j], reference, given.get(schema[j].name)) for j in self.categorical]
        if noise in ("correlated", "model_based") and self.scales:
            self._mixing = _mixing(noise, scales, list(self.scales), reference)

    @property
    def moving(self) -> list[str]:
        return [self.schema[j].name for j in sorted([*self.scales, *self.categorical])]

    def draw(self, X: Floats, budget: float, rng: np.random.Generator, repeats: int = 1) -> Floats:
        """`repeats` perturbed copies of X, one below the other.

        For numbers the budget is a share of the standard deviation, range, IQR or distribution, as the noise
        says. For categories it is the chance of a redraw, or a share of the largest pseudo-distance.
        """
        by_column = np.empty((X.shape[1], repeats, len(X)))
        by_column[:] = X.T[:, None, :]
        shape = (repeats, len(X))
        mixed = None
        if self.noise in ("correlated", "model_based") and self.scales:
            mixed = np.tensordot(self._mixing, rng.standard_normal((len(self.scales), *shape)), 1)
        for position, (j, scale) in enumerate(self.scales.items()):
            values = X[:, j]
            if self.noise == "quantile":
                moved = scale.by_quantile(values, rng.uniform(-budget / 2, budget / 2, shape), rng)
            else:
                moved = self._steps(scale, values, shape, rng) if mixed is None else mixed[position]
                moved *= budget
                moved += values
            by_column[j] = scale.valid(moved, values)
        for moves in self._moves:
            moves.apply(by_column, X, budget, rng)
        return by_column.reshape(X.shape[1], -1).T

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

    def _steps(self, scale: Scale, values: Floats, shape: tuple[int, int], rng: np.random.Generator) -> Floats:
        """The changes at a budget of one."""
        if self.noise == "uniform_range":
            return rng.uniform(-1, 1, shape) * (scale.ordered[-1] - scale.ordered[0])
        if self.noise == "uniform_iqr":
            return rng.uniform(-1, 1, shape) * np.ptp(np.quantile(scale.ordered, [0.25, 0.75]))
        steps = rng.standard_normal(shape)
        steps *= scale.local_sd(np.nan_to_num(values)) if self.noise == "adaptive" else scale.sd
        return steps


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
