"""Work out one Schema for the frames of all samples."""

from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from secondline.core.errors import BadInput
from secondline.core.labels import LabelFinder, folded, label_order, trimmed
from secondline.core.packed import PackedTexts
from secondline.core.schema import FLOAT, Column, Schema
from secondline.data.limits import MOST_LEVELS

Holds = Literal["number", "text", "date", "empty"]
MOST_MERGED = 5_000
"""A column with more labels than this holds names or codes, in which case can matter: none is merged."""
NO_LABEL = frozenset({"n/a", "#n/a", "nan", "null", "<na>", "\\n"})
"""Folded texts that stand for an empty cell in a file, unless the model knows them as levels."""
DOUBTFUL_LABELS = NO_LABEL | {"na", "none", "?"}
"""These too are empty cells to a model that knows its levels and lacks them: pandas read most of them so."""


@dataclass(frozen=True)
class Known:
    """What a fitted model remembers of a categorical input."""

    levels: tuple[Any, ...] = ()
    as_category: bool = False
    """Whether it must receive pandas' category type."""
    complete: bool = True
    """False where `levels` are only some, found by asking the model."""
    na_is_empty: bool = True
    """Whether a label such as 'NA' or 'None' that is not among `levels` was an empty cell to it."""
    absent: Any = np.nan
    """How its training rows spelled a missing label."""


def holds(series: pd.Series) -> Holds:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiub" and not np.isnan(series.to_numpy()[:1]).all():
        return "number"
    if pd.isna(series.array[:100]).all() and series.isna().all():
        return "empty"
    if isinstance(series.dtype, pd.CategoricalDtype):
        return holds(series.dtype.categories.to_series())
    if types.is_object_dtype(series.dtype):
        found = types.infer_dtype(series, skipna=True)
        numbers = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")
        return "number" if found in numbers else "date" if found in ("date", "datetime") else "text"
    if types.is_datetime64_any_dtype(series.dtype) or series.dtype.kind == "M":
        return "date"
    return "number" if types.is_numeric_dtype(series.dtype) or series.dtype.kind == "b" else "text"


def infer_schema(
    frames: Sequence[pd.DataFrame],
    categorical: Iterable[str] = (),
    special: Mapping[str, Sequence[Any]] | None = None,
    known: Mapping[str, Known] | None = None,
    merge: Container[str] = (),
    settled: int | None = None,
) -> Schema:
    """Types come from the first frame, levels from all of them.

    `categorical` names numbers that are codes. In the columns named in `merge`, spellings of one label become
    one level. Labels that a model knows are spelled as it knows them, and never merged with each other.
    Levels that the first `settled` frames lack come last, so that next month's data changes no code.
    """
    coded, special, known, columns = set(categorical), special or {}, known or {}, []
    floats = _plain_floats(frames)
    for label in frames[0].columns:
        name = str(label)
        if label in floats and name not in coded and name not in known:
            column = Column(name, "numeric", floats[label])
        else:
            parts = [frame[label] for frame in frames]
            column = _column(name, parts, name in coded, known.get(name), name in merge)
            if column.categorical and settled and settled < len(parts):
                column = _settled_first(column, parts[:settled])
        key: Hashable = None if isinstance(label, str) else label
        columns.append(replace(column, key=key, special=_special(column, special.get(name, ()))))
    return Schema(tuple(columns))


def _plain_floats(frames: Sequence[pd.DataFrame]) -> dict[Hashable, Any]:
    """The types of the columns that are floats everywhere and start with a fraction, found for all at once."""
    kinds = [frame.dtypes.to_dict() for frame in frames]
    floats = {
        label: dtype
        for label, dtype in kinds[0].items()
        if isinstance(dtype, np.dtype) and dtype.kind == "f" and all(each.get(label) is dtype for each in kinds)
    }
    first = frames[0].iloc[:100][list(floats)].to_numpy(float)
    fractions = (np.floor(first) < first).any(axis=0)
    return dict(compress(floats.items(), fractions))


def _column(name: str, parts: list[pd.Series], coded: bool, known: Known | None, merge: bool) -> Column:
    kinds = [holds(part) for part in parts]
    parts = [part for part, kind in zip(parts, kinds, strict=True) if kind != "empty"] or parts
    dtype, found = parts[0].dtype, set(kinds) - {"empty"}
    if coded or known or isinstance(dtype, pd.CategoricalDtype) or not (found <= {"number"} or found == {"date"}):
        return _category(name, parts, known, merge)
    if found == {"date"}:
        return Column(name, "datetime", dtype if types.is_datetime64_any_dtype(dtype) else np.dtype("M8[us]"))
    if not found or types.is_object_dtype(dtype):
        dtype = FLOAT
    numbers = (part.to_numpy(float, na_value=np.nan) for part in parts if part.dtype.kind not in "iub")
    whole = all(_all_whole(values[:100]) and _all_whole(values) for values in numbers)
    return Column(name, "numeric", dtype, integer=whole)


def _settled_first(column: Column, parts: list[pd.Series]) -> Column:
    if isinstance(column.levels, PackedTexts):
        return column  # They stand as they first appear.
    seen = np.isin(np.arange(len(column.levels)), np.concatenate([column.encode(part) for part in parts]))
    return replace(column, levels=tuple(column.levels[at] for at in np.argsort(~seen, kind="stable")))


def with_levels_of(column: Column, series: pd.Series, known: Known | None, merge: bool) -> Column:
    """The column with the labels that it lacks appended, so that its codes stay as they are."""
    counts = series[np.isnan(column.encode(series))].value_counts(sort=False)
    new = sorted(choose_levels(counts[counts > 0], known, merge), key=label_order)
    levels = [*column.levels, *new]
    fixed = known is not None and known.as_category
    dtype = column.dtype if fixed or not new else _level_type(levels, pd.Series([], dtype=column.dtype), None)
    return replace(column, levels=tuple(levels), dtype=dtype)


def _all_whole(values: np.ndarray) -> bool:
    return np.array_equal(values, np.rint(values), equal_nan=True)


def _category(name: str, parts: list[pd.Series], known: Known | None, merge: bool) -> Column:
    dtype = parts[0].dtype
    alike = all(part.dtype == dtype for part in parts)
    pooled = pd.concat(parts if alike else [part.astype(object) for part in parts], ignore_index=True)
    if not known and pooled.dtype == "str" and pooled[:MOST_MERGED].nunique() > MOST_MERGED / 2:
        distinct = pc.unique(pa.array(pooled)).drop_null()
        if len(distinct) > MOST_LEVELS:
            # Only a private column may have so many, and nothing reads the order of its levels.
            return Column(name, "categorical", dtype, PackedTexts(distinct))
    counts = pooled.value_counts(sort=False)
    counts = counts[counts > 0]
    if len(counts) > MOST_MERGED and not known and not types.is_object_dtype(counts.index.dtype):
        levels = counts.index.sort_values().tolist()
    else:
        levels = sorted(choose_levels(counts, known, merge and len(counts) <= MOST_MERGED), key=label_order)
    gaps = parts[0][parts[0].isna()][:1].tolist() if types.is_object_dtype(dtype) else []
    absent = None if gaps and gaps[0] is None else np.nan
    absent = known.absent if known and known.levels and known.complete else absent
    return Column(name, "categorical", _level_type(levels, parts[0], known), tuple(levels), absent=absent)


def choose_levels(counts: pd.Series, known: Known | None, merge: bool) -> list[Any]:
    """One spelling for each label: the model's own, or else the commonest."""
    remembered = known.levels if known else ()
    finder = LabelFinder(remembered)
    levels: dict[tuple[str, Any], Any] = {}
    empty = DOUBTFUL_LABELS if known and remembered and known.na_is_empty else NO_LABEL
    numbers = LabelFinder([label for label in counts.index.tolist() if not isinstance(label, str)])
    for label, _ in sorted(counts.items(), key=lambda pair: (-pair[1], str(pair[0]))):
        label = label.item() if isinstance(label, np.generic) else label
        if (position := finder.find(label)) is not None:
            levels["known", position] = remembered[position]
        elif not (merge and isinstance(label, str)):
            levels["as it is", label] = label
        elif folded(label) not in empty and numbers.find(label) is None:
            levels.setdefault(("merged", folded(label)), trimmed(label))
    return list(levels.values())


def _level_type(levels: list[Any], first: pd.Series, known: Known | None) -> Any:
    dtype, remembered = first.dtype, known.levels if known and known.complete else ()
    if isinstance(dtype, pd.CategoricalDtype) and not remembered:
        unseen = [level for level in levels if level not in dtype.categories]
        return pd.CategoricalDtype([*dtype.categories, *unseen], dtype.ordered) if unseen else dtype
    if known and known.as_category:
        # A level that the model never saw reaches it as missing, which is how the libraries treat one.
        present = LabelFinder(first.dropna().unique().tolist())
        categories = remembered or sorted((each for each in levels if present.find(each) is not None), key=_as_pandas)
        return pd.CategoricalDtype(list(categories), getattr(dtype, "ordered", False))
    if isinstance(dtype, pd.CategoricalDtype):
        return pd.CategoricalDtype(
            list(dict.fromkeys([*dtype.categories.intersection(levels), *levels])), dtype.ordered
        )
    natural = pd.Series(levels).dtype if levels else dtype
    same = types.is_object_dtype(dtype) or natural.kind == dtype.kind != "O"
    return dtype if same or (types.is_string_dtype(dtype) and natural == "str") else natural


def _as_pandas(level: Any) -> tuple[bool, Any]:
    """The order that `astype("category")` gives."""
    return isinstance(level, str), level


def _special(column: Column, codes: Sequence[Any]) -> tuple[float, ...]:
    if column.categorical:
        return tuple(float(code) for code in map(column.code_of, codes) if code is not None)
    try:
        return tuple(column.encode(pd.Series(list(codes))).tolist()) if codes else ()
    except (ValueError, TypeError):
        raise BadInput(
            f"`missing` lists text for '{column.name}', which holds none. Text that stands for an empty cell "
            "belongs in `format.na_values`."
        ) from None
