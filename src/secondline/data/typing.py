"""Work out one Schema for the frames of all samples."""

from collections.abc import Hashable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from secondline.core.schema import Column, Schema


def infer_schema(
    frames: Sequence[pd.DataFrame],
    categorical: Iterable[str] = (),
    special: Mapping[str, Sequence[float]] | None = None,
) -> Schema:
    """Types come from the first frame, levels from all of them. `categorical` names numbers that are codes."""
    coded = set(categorical)
    return Schema(
        tuple(
            _column(
                label,
                [frame[label] for frame in frames],
                str(label) in coded,
                (special or {}).get(str(label), ()),
            )
            for label in frames[0].columns
        )
    )


def _column(label: Hashable, parts: list[pd.Series], coded: bool, special: Sequence[float]) -> Column:
    name, key, dtype = str(label), None if isinstance(label, str) else label, parts[0].dtype
    if pd.api.types.is_datetime64_any_dtype(dtype):
        return Column(name, "datetime", dtype, key=key)
    if not coded and all(pd.api.types.is_numeric_dtype(part.dtype) for part in parts):
        numbers = (part.to_numpy(float, na_value=np.nan) for part in parts)
        whole = all(np.array_equal(values, np.rint(values), equal_nan=True) for values in numbers)
        return Column(name, "numeric", dtype, integer=whole, special=tuple(map(float, special)), key=key)
    found = {level for part in parts for level in part.dropna().unique().tolist()}
    levels = sorted(found, key=lambda level: (0, level, "") if isinstance(level, int | float) else (1, 0, str(level)))
    if isinstance(dtype, pd.CategoricalDtype):
        unseen = [level for level in levels if level not in dtype.categories]
        dtype = pd.CategoricalDtype([*dtype.categories, *unseen], dtype.ordered) if unseen else dtype
    return Column(name, "categorical", dtype, tuple(levels), key=key)
