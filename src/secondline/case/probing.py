"""Find out by asking what a model does not tell: the spellings and the types that it was fitted on."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from secondline.core.arrays import Floats
from secondline.core.labels import folded, trimmed
from secondline.core.schema import Column, Schema
from secondline.data.typing import DOUBTFUL_LABELS, Known
from secondline.models.model import Model

PROBE_ROWS = 300
MOST_SPELLINGS = 300
_ROWS_TRIED_ALONE = 60
NONSENSE = "\u2400no such level"


def answer(model: Model, X: Floats) -> Floats | None:
    """None if the model refuses these rows."""
    try:
        predictions = model.predict(X)
    except Exception:  # The user's code may raise anything.
        return None
    return predictions if np.isfinite(predictions).any() else None


def accepted_rows(model: Model, X: Floats) -> Floats:
    """Those of the first rows that the model scores when each is given alone."""
    return X[[row for row in range(min(len(X), _ROWS_TRIED_ALONE)) if answer(model, X[row : row + 1]) is not None]]


def spellings_known(model: Model, X: Floats, written: Mapping[str, list[Any]]) -> dict[str, Known]:
    """For each column in which tidying would change a label, the spellings that the model must receive.

    `X` holds a few rows that the model accepts, and `written` each column's labels, the commonest first.
    """
    known = {}
    for name, labels in written.items():
        if not (families := _doubtful(labels)):
            continue
        ask = asker(model, X, name)
        unknown = ask(NONSENSE)
        tried = [spelling for family in families for spelling in family][:MOST_SPELLINGS]
        levels = [spelling for spelling in tried if _differs(ask(spelling), unknown)]
        # A label that moves none of these rows may move others. It is trimmed only if the model's own are.
        if not levels or any(level != trimmed(level) for level in levels):
            settled = {*map(folded, levels), *DOUBTFUL_LABELS}
            levels += [family[0] for family in families if folded(family[0]) not in settled]
        # To a model that tells a missing value from an unknown label, 'NA' was a missing value.
        na_is_empty = _differs(ask(None), unknown)
        as_category = isinstance(model.schema[name].dtype, pd.CategoricalDtype)
        known[name] = Known(tuple(levels or [NONSENSE]), as_category, complete=False, na_is_empty=na_is_empty)
    return known


def _doubtful(labels: list[Any]) -> list[list[str]]:
    """The candidate spellings of each label that has more than one, or that may stand for an empty cell."""
    families: dict[str, dict[str, None]] = {}
    for label in labels:
        if isinstance(label, str):
            families.setdefault(folded(label), {}).update(dict.fromkeys([label, label.strip(), trimmed(label)]))
    return [list(family) for key, family in families.items() if len(family) > 1 or key in DOUBTFUL_LABELS]


def asker(model: Model, X: Floats, name: str) -> Callable[[str | None], Floats | None]:
    """The model's answers for these rows, when each has one label in the column `name`."""

    def ask(label: str | None) -> Floats | None:
        text = pd.StringDtype(na_value=np.nan)
        column: Column = replace(model.schema[name], kind="categorical", levels=(label or NONSENSE,), dtype=text)
        if isinstance(model.schema[name].dtype, pd.CategoricalDtype):
            column = replace(column, dtype=pd.CategoricalDtype([*column.levels]))
        altered = X.copy()
        altered[:, model.schema.index(name)] = np.nan if label is None else 0
        return answer(model.with_schema(Schema(tuple(column if c.name == name else c for c in model.schema))), altered)

    return ask


def _differs(first: Floats | None, second: Floats | None) -> bool:
    return first is not None and (second is None or not np.array_equal(first, second, equal_nan=True))
