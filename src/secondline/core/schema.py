"""Columns, and the one coding of a table as a float matrix that all checks work on.

Numbers stay as they are, a category is the position of its level, a date is seconds since 1970, and a
missing value is NaN. `Schema.decode` gives back a frame with the names, types and levels that came in.
"""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from secondline.core.arrays import Floats, Mask
from secondline.core.words import number

MISSING = "(missing)"
FLOAT = np.dtype(float)


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    kind: Literal["numeric", "categorical", "datetime"]
    dtype: Any = FLOAT
    """The pandas type that a model receives."""
    levels: tuple[Any, ...] = ()
    """For a category: its values in every sample, as a model receives them."""
    integer: bool = False
    """Whether every number is whole."""
    special: tuple[float, ...] = ()
    """Codes such as -9 or 999, which a model receives as they are but which measure nothing."""
    key: Hashable = None
    """The frame's own label, where that is not text."""

    @property
    def categorical(self) -> bool:
        return self.kind == "categorical"

    @property
    def label(self) -> Hashable:
        return self.name if self.key is None else self.key

    @cached_property
    def _level_index(self) -> pd.Index:
        return pd.Index(self.levels, tupleize_cols=False)

    def measured(self, values: Floats) -> Mask:
        """Which values are neither missing nor a special code."""
        present = ~np.isnan(values)
        return present & ~np.isin(values, self.special) if self.special else present

    def spell(self, value: float) -> str:
        """A coded value as a reader knows it."""
        if np.isnan(value):
            return MISSING
        if self.categorical:
            return str(self.levels[int(value)])
        if self.kind == "datetime":
            return str(pd.Timestamp(round(value), unit="s")).removesuffix(" 00:00:00")
        return number(value, digits=5 if value == np.rint(value) else 3)

    def encode(self, series: pd.Series) -> Floats:
        if self.categorical:
            codes, found = pd.factorize(series)
            positions = np.append(self._level_index.get_indexer(np.asarray(found, dtype=object)), -1)
            return np.where(positions < 0, np.nan, positions)[codes]
        if self.kind == "datetime":
            since = pd.to_datetime(series, utc=True) - pd.Timestamp(0, tz="UTC")
            return since.dt.total_seconds().to_numpy(float)
        return series.to_numpy(float, na_value=np.nan)

    def decode(self, values: Floats) -> Any:
        """Values in the column's own type, or in a wider one where that cannot hold them."""
        if self.kind == "datetime":
            moments = pd.to_datetime(np.rint(values * 1e6), unit="us", utc=True)
            return moments.tz_convert(getattr(self.dtype, "tz", None)).astype(self.dtype)
        if self.categorical:
            return self._decode_levels(values)
        if self.dtype == np.float64:
            return values
        if self.dtype.kind in "iub" and not self._holds(values):
            return values
        return values.astype(self.dtype) if isinstance(self.dtype, np.dtype) else self._as_extension(values)

    def _as_extension(self, values: Floats) -> Any:
        return pd.array(values, dtype="Float64").astype(self.dtype)

    def _holds(self, values: Floats) -> bool:
        """Whether the column's integer or boolean type keeps these values exactly."""
        plain = isinstance(self.dtype, np.dtype)
        present = values if plain else values[~np.isnan(values)]
        with np.errstate(invalid="ignore"):
            return bool((present.astype(self.dtype if plain else self.dtype.numpy_dtype) == present).all())

    def _decode_levels(self, values: Floats) -> Any:
        codes = np.nan_to_num(values, nan=-1).astype(np.intp)
        if isinstance(self.dtype, pd.CategoricalDtype):
            positions = np.append(self.dtype.categories.get_indexer(self._level_index), -1)
            return pd.Categorical.from_codes(positions[codes], dtype=self.dtype, validate=False)
        levels = pd.Series(self.levels, dtype=self.dtype).array
        taken = levels.take(codes, allow_fill=True)
        return pd.Series(taken, dtype=object) if self.dtype == np.dtype(object) else taken


@dataclass(frozen=True, eq=False)
class Schema:
    """Columns in order. A matrix that belongs to it has one column for each."""

    columns: tuple[Column, ...]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {column.name: position for position, column in enumerate(self.columns)}

    @property
    def names(self) -> list[str]:
        return list(self._positions)

    @property
    def categorical(self) -> list[int]:
        """The positions of the categorical columns."""
        return [position for position, column in enumerate(self.columns) if column.categorical]

    def __len__(self) -> int:
        return len(self.columns)

    def __iter__(self) -> Iterator[Column]:
        return iter(self.columns)

    def __contains__(self, name: object) -> bool:
        return name in self._positions

    def __getitem__(self, which: str | int) -> Column:
        return self.columns[self._positions[which] if isinstance(which, str) else which]

    def index(self, name: str) -> int:
        return self._positions[name]

    def select(self, names: Iterable[str]) -> "Schema":
        return Schema(tuple(self[name] for name in names))

    def without(self, names: Iterable[str]) -> "Schema":
        dropped = set(names)
        return Schema(tuple(column for column in self.columns if column.name not in dropped))

    def encode(self, frame: pd.DataFrame) -> Floats:
        matrix = np.empty((len(frame), len(self)), order="F")
        for position, column in enumerate(self.columns):
            matrix[:, position] = column.encode(frame[column.label])
        return matrix

    def decode(self, matrix: Floats) -> pd.DataFrame:
        columns = {column.label: column.decode(matrix[:, j]) for j, column in enumerate(self.columns)}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(matrix)), copy=False)
