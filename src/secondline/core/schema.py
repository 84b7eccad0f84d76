"""Columns, and the one coding of a table as a float matrix that all checks work on.

Numbers stay as they are, a category is the position of its level, a date is seconds since 1970, and a
missing value is NaN. `Schema.decode` gives back a frame with the names, types and levels that came in.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from secondline.core.arrays import Floats, Mask
from secondline.core.labels import LabelFinder, trimmed
from secondline.core.packed import PackedTexts
from secondline.core.words import number

MISSING = "(missing)"
FLOAT = np.dtype(float)


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    kind: Literal["numeric", "categorical", "datetime"]
    dtype: Any = FLOAT
    """The pandas type that a model receives."""
    levels: Sequence[Any] = ()
    """For a category: its values in every sample, as a model receives them. `spell` gives them to a reader."""
    integer: bool = False
    """Whether every number is whole."""
    special: tuple[float, ...] = ()
    """Codes such as -9 or 999, which a model receives as they are but which measure nothing. For a
    category, the positions of such levels."""
    absent: Any = np.nan
    """What a model receives for a missing label. To an encoder, None, NaN and '' are three levels."""
    key: Hashable = None
    """The label that a model knows the column by, where that is not `name`."""

    def __getstate__(self) -> dict[str, Any]:
        """Without the cached copies of the levels."""
        return {each.name: getattr(self, each.name) for each in fields(self)}

    @property
    def categorical(self) -> bool:
        return self.kind == "categorical"

    @property
    def label(self) -> Hashable:
        return self.name if self.key is None else self.key

    @cached_property
    def _level_index(self) -> pd.Index:
        if isinstance(self.levels, PackedTexts):
            return pd.Index(pd.array(self.levels.array, dtype="str"))
        return pd.Index(self.levels, tupleize_cols=False)

    @cached_property
    def _finder(self) -> LabelFinder:
        return LabelFinder(self.levels)

    @cached_property
    def _typed_levels(self) -> Any:
        """What `decode` takes from: the levels in the column's type, or their positions in its categories."""
        if isinstance(self.dtype, pd.CategoricalDtype):
            return np.append(self.dtype.categories.get_indexer(self._level_index), -1)
        levels = self._level_index if isinstance(self.levels, PackedTexts) else self.levels
        return pd.Series(levels, dtype=self.dtype).array

    def code_of(self, label: Any) -> int | None:
        """The position of a level, however it is spelled."""
        return self._finder.find(label)

    def measured(self, values: Floats) -> Mask:
        """Which values are neither missing nor a special code."""
        present = ~np.isnan(values)
        return present & ~np.isin(values, self.special) if self.special else present

    def spell(self, value: float) -> str:
        """A coded value as a reader knows it."""
        if np.isnan(value):
            return MISSING
        if self.categorical:
            return trimmed(self.levels[int(value)])
        if self.kind == "datetime":
            return str(pd.Timestamp(round(value), unit="s")).removesuffix(" 00:00:00")
        return number(value, digits=5 if value == np.rint(value) else 3)

    def spell_apart(self, values: Floats) -> list[str]:
        """With as many digits as it takes to tell them apart."""
        spelled = [self.spell(value) for value in values.tolist()]
        for digits in range(4, 18):
            if self.kind != "numeric" or len(set(spelled)) == len(spelled):
                break
            spelled = [MISSING if np.isnan(value) else number(value, digits) for value in values.tolist()]
        return spelled

    def encode(self, series: pd.Series) -> Floats:
        """A label that is no level, in any spelling, is coded as missing."""
        if self.categorical:
            return self._encode_levels(series)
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
        if self.dtype == FLOAT:
            return values
        if isinstance(self.dtype, np.dtype):
            with np.errstate(invalid="ignore", over="ignore"):
                typed = values.astype(self.dtype)
            return typed if self.dtype.kind not in "iub" or np.array_equal(typed, values) else values
        return values if self.dtype.kind in "iub" and not self._holds(values) else self._as_extension(values)

    def _encode_levels(self, series: pd.Series) -> Floats:
        if series.dtype == "str" and self._level_index.dtype == "str":
            exact = pc.index_in(pa.array(series), pa.array(self._level_index))
            if exact.null_count == series.isna().sum():
                return np.array(exact, dtype=float)
        codes, found = pd.factorize(series)
        positions = self._level_index.get_indexer(found).astype(float)
        for unmatched in np.flatnonzero(positions < 0):
            position = self.code_of(found[unmatched])
            positions[unmatched] = np.nan if position is None else position
        return np.append(positions, np.nan)[codes]

    def _as_extension(self, values: Floats) -> Any:
        return pd.array(values, dtype="Float64").astype(self.dtype)

    def _holds(self, values: Floats) -> bool:
        """Whether the column's nullable integer or boolean type keeps these values exactly."""
        present = values[~np.isnan(values)]
        with np.errstate(invalid="ignore"):
            return np.array_equal(present.astype(self.dtype.numpy_dtype), present)

    def _decode_levels(self, values: Floats) -> Any:
        codes = np.fmax(values, -1).astype(np.intp)
        if isinstance(self.dtype, pd.CategoricalDtype):
            return pd.Categorical.from_codes(self._typed_levels[codes], dtype=self.dtype, validate=False)
        if not isinstance(self.absent, float):
            return pd.Series(np.array([*self.levels, self.absent], dtype=object)[codes], dtype=object, copy=False)
        taken = self._typed_levels.take(codes, allow_fill=True)
        return pd.Series(taken, dtype=object, copy=False) if self.dtype == np.dtype(object) else taken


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
        labels = {str(label): label for label in frame.columns}
        matrix = np.empty((len(frame), len(self)), order="F")
        for position, column in enumerate(self.columns):
            matrix[:, position] = column.encode(frame[labels.get(column.name, column.label)])
        return matrix

    @cached_property
    def _labels(self) -> pd.Index:
        return pd.Index([column.label for column in self.columns], tupleize_cols=False)

    @cached_property
    def _not_floats(self) -> list[int]:
        return [j for j, column in enumerate(self.columns) if not (column.kind == "numeric" and column.dtype == FLOAT)]

    def decode(self, matrix: Floats) -> pd.DataFrame:
        """A frame of its own, since some models write to what they are given."""
        matrix = np.array(matrix, dtype=float, order="F")
        if len(self._not_floats) <= len(self) / 15:
            # Replacing a column costs about as much as building the frame from fifteen more.
            frame = pd.DataFrame(matrix, columns=self._labels, copy=False)
            for j in self._not_floats:
                frame.isetitem(j, self.columns[j].decode(matrix[:, j]))
            return frame
        columns = {column.label: column.decode(matrix[:, j]) for j, column in enumerate(self.columns)}
        return pd.DataFrame(columns, index=pd.RangeIndex(len(matrix)), copy=False)

    def decode_array(self, matrix: Floats) -> Any:
        """As `decode`, for a model that was fitted on a bare array."""
        if all(column.kind == "numeric" for column in self.columns):
            return np.array(matrix, dtype=float)
        frame = self.decode(matrix)
        numbers = all(not isinstance(level, str) for column in self.columns for level in column.levels[-1:])
        dates = any(column.kind == "datetime" for column in self.columns)
        return frame.to_numpy(float if numbers and not dates else object, na_value=np.nan)
