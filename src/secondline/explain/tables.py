"""What the tidy tables of all methods share."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from secondline.core.arrays import Floats, Ints
from secondline.core.schema import Column
from secondline.explain.predictor import Predictor


def for_each_output(outputs: Sequence[Predictor], make: Callable[[Predictor], pd.DataFrame]) -> pd.DataFrame:
    return pd.concat([with_scale(make(each), each) for each in outputs], ignore_index=True)


def with_scale(table: pd.DataFrame, predictor: Predictor) -> pd.DataFrame:
    """With the output's `scale`, unless it names its own, and for multiclass its `class`."""
    return table.assign(
        scale=table.get("scale", predictor.scale), **({"class": predictor.label} if predictor.label else {})
    )


def stacked(parts: Iterable[Mapping[str, object]], columns: Sequence[str]) -> pd.DataFrame:
    """One table from parts whose cells are arrays of one length, or single values to repeat."""
    cells = [np.broadcast_arrays(*(np.asarray(part[name]) for name in columns)) for part in parts]
    if not cells:
        return pd.DataFrame(columns=list(columns))
    return pd.DataFrame({name: np.concatenate([each[k] for each in cells]) for k, name in enumerate(columns)})


def along(column: Column, points: Floats) -> dict[str, object]:
    """`feature`, `value` and `label` of some points. Only a measured number has a value."""
    is_number = column.measured(points) & (column.kind == "numeric")
    return {"feature": column.name, "value": np.where(is_number, points, np.nan), "label": column.spell_apart(points)}


def nearest_point(column: Column, points: Floats, values: Floats) -> Ints:
    """For each value the position of its own point or, for a number, the nearest. `len(points)` for none."""
    numbers = np.flatnonzero(column.measured(points) & (not column.categorical))
    place, exact = np.empty(len(values), np.intp), np.ones(len(values), bool)
    if len(numbers):
        place = numbers[np.searchsorted((points[numbers][1:] + points[numbers][:-1]) / 2, values)]
        exact = ~column.measured(values)
    if exact.any():
        place[exact] = pd.Index(points).get_indexer(values[exact]) % (len(points) + 1)
    return place


def shares_at(column: Column, points: Floats, values: Floats, weights: Floats | None) -> Floats:
    # Sorted values are searched several times faster.
    place = nearest_point(column, points, np.sort(values) if weights is None else values)
    mass = np.bincount(place, weights, len(points) + 1)
    return mass[:-1] / mass.sum()
