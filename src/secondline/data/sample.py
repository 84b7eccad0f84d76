"""The rows of one split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from secondline.core.arrays import Floats, Ints, Rows, draw_rows
from secondline.core.schema import Schema
from secondline.stats.design import Design

BLOCK_CELLS = 2_500_000


@dataclass(frozen=True, eq=False)
class Sample:
    name: str
    schema: Schema
    """Every column but the target."""
    values: Floats
    y: Floats
    """Coded as `Task` describes. All NaN while the outcomes have not arrived."""
    design: Design
    time: Floats | None = None
    positions: Ints | None = None
    """Each row's position, from 0, in the table that it came from."""

    def __len__(self) -> int:
        return len(self.y)

    @property
    def weights(self) -> Floats:
        return self.design.weights

    @property
    def has_outcomes(self) -> bool:
        return not np.isnan(self.y).all()

    def column(self, name: str) -> Floats:
        return self.values[:, self.schema.index(name)]

    def matrix(self, schema: Schema, rows: Rows = slice(None)) -> Floats:
        """A new matrix of these columns and rows, which the caller may alter."""
        return _gathered(self.values, rows, [self.schema.index(name) for name in schema.names])

    def take(self, rows: Rows) -> "Sample":
        """A slice shares this sample's values. Any other rows are copied."""
        values = self.values[rows] if isinstance(rows, slice) else _gathered(self.values, rows, range(len(self.schema)))
        time = None if self.time is None else self.time[rows]
        positions = None if self.positions is None else self.positions[rows]
        design = self.design.take(rows)
        return replace(self, values=values, y=self.y[rows], design=design, time=time, positions=positions)

    def only(self, schema: Schema) -> "Sample":
        """The same rows, with a copy of these columns."""
        return replace(self, schema=schema, values=self.matrix(schema))

    def blocks(self) -> Iterator["Sample"]:
        """The rows in order, a bounded number at a time and without a copy."""
        step = max(1, BLOCK_CELLS // max(1, len(self.schema)))
        return (self.take(slice(start, start + step)) for start in range(0, max(1, len(self)), step))

    def at_most(self, count: int, rng: np.random.Generator) -> "Sample":
        """A random subset in the original order, or all rows. A check that samples says so in its notes."""
        return self if len(self) <= count else self.take(draw_rows(len(self), count, rng))

    def join(self, other: "Sample", name: str) -> "Sample":
        """These rows followed by the other sample's."""
        mine, theirs = self.design, other.design
        groups = None if mine.groups is None else np.append(mine.groups, np.asarray(theirs.groups))
        design = Design(np.append(mine.weights, theirs.weights), groups, mine.counts)
        time = None if self.time is None else np.append(self.time, np.asarray(other.time))
        return Sample(
            name,
            self.schema,
            np.vstack([self.values, other.values]),
            np.append(self.y, other.y),
            design,
            time,
        )


def _gathered(values: Floats, rows: Rows, columns: Sequence[int]) -> Floats:
    """Each column stays in one piece of memory, where NumPy's own choice of rows would scatter it."""
    if isinstance(rows, slice):
        return values[rows][:, list(columns)]
    rows = np.asarray(rows)
    rows = np.flatnonzero(rows) if rows.dtype == bool else rows.astype(np.intp, copy=False)
    gathered = np.empty((len(rows), len(columns)), values.dtype, order="F")
    for place, column in enumerate(columns):
        gathered[:, place] = values[:, column][rows]
    return gathered
