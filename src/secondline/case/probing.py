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
_NONSENSE = "\u2400no such level"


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
    """For each column in `written`, the spellings that the model reacts to, of those that tidying would change.

    `X` holds a few rows that the model accepts.
    """
    doubtful = {name: found for name, labels in written.items() if (found := _doubtful(labels))}
    known = {}
    for name, spellings in doubtful.items():
        ask = _asker(model, X, name)
        unknown, missing = ask(_NONSENSE), ask(None)
        reacts = [each for each in spellings if _differs(ask(each), unknown)]
        # To a model that tells a missing value from an unknown label, 'NA' was a missing value.
        known[name] = Known(tuple(reacts or [_NONSENSE]), complete=_differs(missing, unknown))
    return known


def _doubtful(labels: list[Any]) -> list[str]:
    families: dict[str, dict[str, None]] = {}
    for label in labels:
        if isinstance(label, str):
            families.setdefault(folded(label), {}).update(dict.fromkeys([trimmed(label), label.strip(), label]))
    found = [each for key, family in families.items() if len(family) > 1 or key in DOUBTFUL_LABELS for each in family]
    return found if len(found) <= MOST_SPELLINGS else []


def _asker(model: Model, X: Floats, name: str) -> Callable[[str | None], Floats | None]:
    def ask(label: str | None) -> Floats | None:
        column: Column = replace(
            model.schema[name], levels=(label or _NONSENSE,), dtype=pd.StringDtype(na_value=np.nan)
        )
        if isinstance(model.schema[name].dtype, pd.CategoricalDtype):
            column = replace(column, dtype=pd.CategoricalDtype([*column.levels]))
        altered = X.copy()
        altered[:, model.schema.index(name)] = np.nan if label is None else 0
        return answer(model.with_schema(Schema(tuple(column if c.name == name else c for c in model.schema))), altered)

    return ask


def _differs(first: Floats | None, second: Floats | None) -> bool:
    return first is not None and (second is None or not np.array_equal(first, second, equal_nan=True))
