"""How the columns that trees see follow from a model's own, learnt by running its preprocessing on probes.

No transformer is known by name. Any preprocessing will do in which each output depends on one input.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from secondline.core.arrays import Floats, Ints, Mask
from secondline.core.schema import Column, Schema
from secondline.trees.readers import Unreadable

Transform = Callable[[Floats], Floats]
FAR, NEAR_ZERO = 1e30, 1e-30
PROBES, PROBE_ROWS = 64, 2000
CELLS = 4_000_000
MIXING = "the preprocessing mixes columns."


class ColumnMap:
    """`owner[k]` is the raw column behind output k of `transform`, or -1 where no probe moves that output."""

    def __init__(
        self,
        transform: Transform,
        schema: Schema,
        X: Floats,
        levels: Sequence[Floats] = (),
        codes: Sequence[float] = (),
        owner: Ints | None = None,
    ) -> None:
        """`levels` are lists of numbers that the preprocessing may single out in some column, and `codes` in any.

        Where there is no preprocessing, the `owner` of each output is known, and a few probes are enough.
        """
        self.transform, self.schema, self.row, self._given_owner = transform, schema, np.array(X[0]), owner
        # A rare code that is treated apart is nearly always a column's least or greatest value.
        step = -(-len(X) // (PROBE_ROWS if owner is None else PROBES // 2))
        some = np.vstack([X[::step], np.fmin.reduce(X), np.fmax.reduce(X)])
        choices = [_choices(column, some[:, j], levels, codes) for j, column in enumerate(schema)]
        self.probes = [options[0] for options in choices]
        self.takes_missing = np.ones(len(schema), bool)
        self.continuous = np.array([not column.categorical for column in schema])
        if self._accepts(dict(enumerate(self.with_missing()))):
            return
        # Most often only an encoder objects, to a gap that it has not seen.
        self.takes_missing = self.continuous.copy()
        if schema.categorical and self._accepts(dict(enumerate(self.with_missing()))):
            self.takes_missing = ~self._refused({j: np.array([np.nan]) for j in schema.categorical})
        else:
            self._refuse_plain_mixing(X[::step][:PROBES])
            self._narrow(choices)

    @cached_property
    def owner(self) -> Ints:
        """Each bit of an owner's position is read from which half of the raw columns moves the output."""
        if self._given_owner is not None:
            return self._given_owner
        positions, unmoved = np.arange(len(self.schema)), self._unmoved
        bits = np.arange(max(1, (len(positions) - 1).bit_length()))[:, None]
        halves = np.concatenate([positions >> bits & 1 == half for half in (0, 1)])
        probed, moves = self._rows(dict(enumerate(self.with_missing()))), []
        # A call of the preprocessing costs more than its rows do, so several halves share one.
        step = max(1, CELLS // (len(probed) * max(len(positions), unmoved.size)))
        for batch in np.split(halves, range(step, len(halves), step)):
            outputs = self._transformed(np.where(batch[:, None], probed, self.row).reshape(-1, len(positions)))
            differs = (outputs != unmoved) & ~(np.isnan(outputs) & np.isnan(unmoved))
            moves.append(differs.reshape(len(batch), len(probed), -1).any(axis=1))
        by_zeros, by_ones = np.split(np.concatenate(moves), 2)
        if (by_zeros & by_ones).any():
            raise Unreadable(MIXING)
        return np.where((by_zeros | by_ones).any(axis=0), (by_ones << bits).sum(axis=0), -1)

    def run(self, values: dict[int, Floats]) -> Floats:
        """The outputs when each of these raw columns runs through its values, and the others stay put."""
        return self._transformed(self._rows(values))

    def _rows(self, values: dict[int, Floats]) -> Floats:
        rows = np.tile(self.row[:, None], max(map(len, values.values()), default=1)).T
        for column, own in values.items():
            rows[: len(own), column] = own
        return rows

    def _transformed(self, rows: Floats) -> Floats:
        step = max(1, CELLS // rows.shape[1])
        return np.vstack([self.transform(rows[start : start + step]) for start in range(0, len(rows), step)])

    def with_missing(self) -> list[Floats]:
        """The probes, each followed by NaN where the preprocessing takes it."""
        return [
            np.append(own, [np.nan] * taken)
            for own, taken in zip(self.probes, self.takes_missing.tolist(), strict=True)
        ]

    def _accepts(self, values: dict[int, Floats]) -> bool:
        """The same call gives the outputs of the row that probes are put in."""
        try:
            self._unmoved = self._transformed(np.vstack([self.row, self._rows(values)]))[:1]
        except Exception:
            return False
        return True

    def _refuse_plain_mixing(self, rows: Floats) -> None:
        """One call spares a search through every column: an output of a blend of two rows is that of one of them."""
        blend = np.where(np.arange(rows.shape[1]) % 2, rows, rows[::-1])
        own, blended = np.split(self._transformed(np.vstack([rows, blend])), 2)
        if not (np.isclose(blended, own, equal_nan=True) | np.isclose(blended, own[::-1], equal_nan=True)).all():
            raise Unreadable(MIXING)

    def _narrow(self, choices: list[list[Floats]]) -> None:
        """Find what each column's preprocessing refuses: missing values, far ones, or all that it has not seen."""
        columns = list(range(len(choices)))
        self.takes_missing = ~self._refused({j: np.array([np.nan]) for j in columns})
        for choice in range(3):
            refused = self._refused({j: choices[j][choice] for j in columns})
            columns = np.flatnonzero(refused).tolist()
            for j in columns:
                if choice + 1 == len(choices[j]):
                    raise Unreadable(f"the preprocessing refuses some values of '{self.schema[j].name}'.")
                self.probes[j], self.continuous[j] = choices[j][choice + 1], choice == 0

    def _refused(self, values: dict[int, Floats]) -> Mask:
        """By halving. Categories are parted from numbers first, since each kind is mostly treated alike."""
        refused = np.zeros(len(self.schema), bool)
        if not values or self._accepts(values):
            return refused
        if len(values) == 1:
            refused[list(values)] = True
            return refused
        categories = [j for j in values if self.schema[j].categorical]
        first = set(categories if 0 < len(categories) < len(values) else list(values)[: len(values) // 2])
        for side in (True, False):
            refused |= self._refused({j: own for j, own in values.items() if (j in first) == side})
        return refused


def _choices(column: Column, values: Floats, levels: Sequence[Floats], codes: Sequence[float]) -> list[Floats]:
    """Sorted probes: for a number the whole line, then its positive half, then only values that were seen."""
    if column.categorical:
        return [np.arange(len(column.levels), dtype=float) if column.levels else np.array([np.nan])]
    seen = np.unique(values[np.isfinite(values)])
    singled_out = [each for each in levels if len(seen) and np.isin(seen, each).mean() >= 0.5]
    few = seen if len(seen) <= PROBES else seen[np.linspace(0, len(seen) - 1, PROBES).astype(int)]
    if len(column.special) or len(codes) or singled_out:
        few = np.unique(np.concatenate([few, column.special, codes, *singled_out]))
    line = np.unique(np.concatenate([few, (few[1:] + few[:-1]) / 2, [-FAR, -1, -NEAR_ZERO, 0, NEAR_ZERO, FAR]]))
    positive = line[line >= min(NEAR_ZERO, few.min(initial=1))]
    if not singled_out:
        return [line, positive]
    return [
        line,
        positive,
        np.union1d(seen, min(singled_out, key=lambda each: (-np.isin(seen, each).sum(), len(each)))),
    ]
