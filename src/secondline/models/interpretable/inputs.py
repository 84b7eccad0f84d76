"""An estimator's own reading of its inputs: a frame or an array in, the coded matrix out."""

from collections.abc import Hashable, Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from secondline.core.arrays import Floats, Ints
from secondline.core.errors import BadInput, nearest
from secondline.core.schema import Column, Schema

SIGNS = {"increasing": 1, "decreasing": -1, 1: 1, -1: -1, 0: 0}


def as_frame(X: Any, may_hold_text: bool) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        if X.empty:
            raise BadInput(f"X has {len(X)} rows and {X.shape[1]} columns: at least one of each is needed.")
        return X
    if hasattr(X, "to_pandas"):
        return X.to_pandas()
    array = check_array(X, dtype=object if may_hold_text else float, ensure_all_finite=False)
    return pd.DataFrame(array, columns=[f"x{j}" for j in range(array.shape[1])], copy=False)


def describe(frame: pd.DataFrame, categorical: Iterable[Hashable] | None) -> Schema:
    """Text and pandas categories are categorical without being declared."""
    if frame.columns.has_duplicates:
        raise BadInput(f"Two columns are called '{frame.columns[frame.columns.duplicated()][0]}'.")
    names = [str(label) for label in frame.columns]
    listed = [categorical] if isinstance(categorical, str) else () if categorical is None else categorical
    declared = {position_of(each, names) for each in listed}
    return Schema(tuple(_column(name, frame.iloc[:, j], j in declared) for j, name in enumerate(names)))


def encode(frame: pd.DataFrame, schema: Schema) -> Floats:
    """Columns are taken by position. A level that was never seen counts as missing."""
    matrix = np.empty(frame.shape, order="F")
    for position, (column, (_, series)) in enumerate(zip(schema, frame.items(), strict=True)):
        try:
            matrix[:, position] = column.encode(series.dt.total_seconds() if _is_duration(column, series) else series)
        except (TypeError, ValueError) as error:
            raise BadInput(f"Column '{column.name}' held numbers in training, and now holds text: {error}") from None
        if np.isinf(matrix[:, position]).any():
            raise BadInput(f"Column '{column.name}' contains infinity. Give NaN for a missing value.")
    return matrix


def position_of(feature: Hashable, names: list[str]) -> int:
    if str(feature) in names:
        return names.index(str(feature))
    if isinstance(feature, Integral) and 0 <= int(feature) < len(names):
        return int(feature)
    raise BadInput(f"There is no feature '{feature}'.{nearest(feature, names)}")


def signs_of(monotone: Mapping[Any, Any] | None, names: list[str]) -> Ints:
    """For each feature 1 if it is declared increasing, -1 if decreasing, and otherwise 0."""
    if not isinstance(monotone, Mapping | None):
        raise BadInput("monotone must map each feature to 'increasing' or 'decreasing'.")
    signs = np.zeros(len(names), dtype=int)
    for feature, direction in (monotone or {}).items():
        if not isinstance(direction, Hashable) or direction not in SIGNS:
            raise BadInput(f"The direction of '{feature}' must be 'increasing' or 'decreasing', not '{direction}'.")
        signs[position_of(feature, names)] = SIGNS[direction]
    return signs


def _is_duration(column: Column, series: pd.Series) -> bool:
    return series.dtype.kind == "m" and not column.categorical


def _column(name: str, series: pd.Series, declared: bool) -> Column:
    series = series.infer_objects()
    if series.dtype.kind == "c":
        raise BadInput(f"Complex data not supported, in column '{name}'.")
    if series.dtype.kind in "iufbm" and not declared:
        return Column(name, "numeric")
    if series.dtype.kind == "M" and not declared:
        return Column(name, "datetime")
    levels = pd.Series(series.dropna().unique()).tolist()
    levels.sort(key=None if series.dtype.kind in "iufb" else str)
    return Column(name, "categorical", np.dtype(object), tuple(levels))
