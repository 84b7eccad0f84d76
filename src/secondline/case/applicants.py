"""New rows without outcomes, coded and scored as a Case's own. None is dropped: each is scored or has a cause."""

import copy
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from secondline.case.case import Case
from secondline.case.guards import faults
from secondline.case.probing import answer
from secondline.core.arrays import Floats, Ints
from secondline.core.errors import BadInput, NotApplicable, nearest
from secondline.core.schema import Column, Schema
from secondline.core.words import listed
from secondline.data.typing import holds, with_levels_of
from secondline.models.model import Model

MOST_RETRIES = 2_000
"""Calls of the model that are spent on finding the rows that it refuses."""


@dataclass(frozen=True)
class Applicants:
    case: Case
    """The given one, with the levels that only these rows have appended."""
    frame: pd.DataFrame
    X: Floats
    """Coded by `case.model.schema`."""
    predictions: Floats
    """NaN where there is a cause."""
    causes: np.ndarray
    """Why each row cannot be scored. Empty where it can."""
    notes: tuple[str, ...] = ()


def code_applicants(frame: pd.DataFrame, case: Case) -> Applicants:
    if case.model.cannot_predict:
        raise NotApplicable(case.model.cannot_predict)
    labels = {str(label): label for label in frame.columns}
    if absent := [name for name in case.model.schema.names if name not in labels]:
        hint = nearest(absent[0], [name for name in labels if name not in case.model.schema])
        raise BadInput(f"The model needs columns that the applicants lack: {listed(absent)}.{hint}")
    parts = {name: frame[labels[name]] for name in case.model.schema.names}
    widened = _widened(case, parts)
    model, causes = widened.model, np.full(len(frame), "", dtype=object)
    X = np.empty((len(frame), len(model.schema)), order="F")
    for position, column in reversed(list(enumerate(model.schema))):
        X[:, position] = _encode(column, parts[column.name], causes)
    if frame.shape[1] > 1:
        causes[frame.isna().all(axis=1).to_numpy()] = "The row is empty."
    predictions = np.full((len(frame), *case.predictions["test"].shape[1:]), np.nan)
    if not _score(model, X, np.flatnonzero(causes == ""), predictions):
        _blame_values(widened, X, causes)
        _score_by_halves(model, X, predictions, causes)
    for fault, rows in faults(predictions, case.task).items() if len(frame) else ():
        causes[rows & (causes == "")] = f"The model's prediction is {fault.rstrip(',')}."
    predictions[causes != ""] = np.nan
    return Applicants(widened, frame, X, predictions, causes)


def _widened(case: Case, parts: dict[str, pd.Series]) -> Case:
    def widen(column: Column) -> Column:
        if not (column.categorical and column.name in parts):
            return column
        merge = bool(case.origin.sources) and column.name not in case.origin.as_text
        return with_levels_of(column, parts[column.name], case.known.get(column.name), merge)

    widened = copy.copy(case)
    widened.schema = Schema(tuple(map(widen, case.schema)))
    widened.samples = {name: replace(sample, schema=widened.schema) for name, sample in case.samples.items()}
    widened.model = case.model.with_schema(widened.schema)
    return widened


def _encode(column: Column, series: pd.Series, causes: np.ndarray) -> Floats:
    if column.categorical:
        return column.encode(series)
    if column.kind == "datetime":
        typed = series if holds(series) == "date" else pd.to_datetime(series, errors="coerce", format="ISO8601")
    else:
        typed = pd.to_numeric(series.astype(object) if holds(series) != "number" else series, errors="coerce")
    values = column.encode(typed)
    unreadable = np.isnan(values) & series.notna().to_numpy()
    causes[unreadable] = f"'{column.name}' is no {'date' if column.kind == 'datetime' else 'number'}."
    causes[np.isinf(values)] = f"'{column.name}' is infinite."
    return values


def _score(model: Model, X: Floats, rows: Ints, predictions: Floats) -> bool:
    try:
        if len(rows):
            predictions[rows] = model.predict(X if len(rows) == len(X) else X[rows])
    except Exception:  # The user's code may raise anything.
        return False
    return True


def _blame_values(case: Case, X: Floats, causes: np.ndarray) -> None:
    """Tries each missing value and each level that the Case lacks in a row that is known to be scored."""
    model = case.model
    good = case.test.matrix(model.schema, slice(1))
    for position, column in enumerate(model.schema):
        values = X[:, position]
        new = np.unique(values[~np.isnan(values)]) if column.categorical else np.array([])
        for sample in case.samples.values() if len(new) else ():
            new = np.setdiff1d(new, sample.column(column.name))
        trials = [(np.isnan(values), f"'{column.name}' is missing, which the model does not accept.")]
        unknown = f"'{column.name}' has a level that the model does not accept."
        trials += [(values == code, unknown) for code in new[:100]]
        for rows, cause in trials:
            altered = good.copy()
            altered[0, position] = values[rows.argmax()]
            if rows.any() and answer(model, altered) is None:
                causes[rows & (causes == "")] = cause


def _score_by_halves(model: Model, X: Floats, predictions: Floats, causes: np.ndarray) -> None:
    waiting = [np.flatnonzero(causes == "")]
    for _ in range(MOST_RETRIES):
        if not waiting:
            return
        if not _score(model, X, rows := waiting.pop(), predictions):
            if len(rows) == 1:
                causes[rows] = "The model refuses this row."
            else:
                waiting += np.array_split(rows, 2)
    for rows in waiting:
        causes[rows] = "The model refuses so many rows that this one was not tried alone."
