"""Split one table into training rows, test rows and further samples."""

import datetime
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import model_validator

from secondline.core.arrays import Floats, Ints, stable_order
from secondline.core.errors import BadInput
from secondline.core.labels import LabelFinder, folded, trimmed
from secondline.core.schema import Column
from secondline.core.settings import Settings
from secondline.core.words import counted, listed
from secondline.data.dates import Dates
from secondline.data.typing import holds

METHODS = ("random", "group", "time")
USUAL_MARKS = {"train": ("train", "training", "dev", "development"), "test": ("test", "testing", "holdout", "hold-out")}
_MOST_SAMPLES = 20
_STRATA = 10


class Split(Settings):
    """One word stands for `by` or, if it is no method, for `column`."""

    by: Literal["random", "group", "time"] | None = None
    """How to split. A random split is stratified by the outcome. The default is `group` if one is named, else
    `random`."""
    column: str | None = None
    """The column that says which sample each row is in. Values other than `train` and `test` are further samples."""
    train: Any = None
    """The value, or the list of values, that marks the training rows in `column`."""
    test: Any = None
    """The same for the test rows."""
    test_from: float | datetime.datetime | datetime.date | str | None = None
    """The first date or period of the test rows. Without it, a split by time holds out the last `test_share`."""

    @model_validator(mode="before")
    @classmethod
    def _one_word(cls, given: Any) -> Any:
        return {"by" if given in METHODS else "column": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if self.column and (self.by or self.test_from is not None):
            raise ValueError("give `column` or `by`, not both.")
        if not self.column and (self.train is not None or self.test is not None):
            raise ValueError("`train` and `test` are values of a `column`, and none is named.")
        if self.test_from is not None and self.by != "time":
            raise ValueError("`test_from` needs `by: time`.")
        return self


def by_column(marks: pd.Series, split: Split) -> dict[str, Ints]:
    """The positions of each sample's rows."""
    if marks.isna().any():
        raise BadInput(f"The split column '{split.column}' is empty in {counted(int(marks.isna().sum()), 'row')}.")
    codes, found = pd.factorize(marks)
    if len(set(map(folded, found[:1000]))) > _MOST_SAMPLES:
        raise BadInput(
            f"The split column '{split.column}' has {len(found):,} values, and the limit is {_MOST_SAMPLES}."
        )
    names = np.array([folded(label) for label in found.tolist()], dtype=object)
    shown = listed(sorted(set(map(trimmed, found))))
    for sample, usual in USUAL_MARKS.items():
        given = getattr(split, sample)
        finder = LabelFinder(usual if given is None else given if isinstance(given, list | tuple) else [given])
        matched = np.array([finder.find(label) is not None for label in found.tolist()])
        if not matched.any() and (given is not None or sample == "test"):
            raise BadInput(f"The split column '{split.column}' holds {shown}: set `split.{sample}` to one of them.")
        names[matched] = sample
    ordered = sorted(set(names), key=lambda name: (name != "train", name != "test", name))
    return {name: np.flatnonzero((names == name)[codes]) for name in ordered}


def at_random(outcomes: pd.Series, share: float, rng: np.random.Generator) -> dict[str, Ints]:
    """Each class, or each tenth of the amounts, gives its share of the test rows."""
    if holds(outcomes) == "number" and outcomes.nunique() > _STRATA:
        strata = np.ceil(outcomes.astype(float).rank(pct=True).fillna(0).to_numpy() * _STRATA)
    else:
        # Numbered as they first appear, so that their spelling cannot move a row.
        codes, found = pd.factorize(outcomes, use_na_sentinel=False)
        strata = pd.factorize(np.array([folded(label) for label in found.tolist()], dtype=object))[0][codes]
    order = rng.permutation(len(strata))
    held = np.empty(len(order), dtype=bool)
    held[order[stable_order(strata[order])]] = np.diff(np.floor(np.arange(len(order) + 1) * share + 0.5)) > 0
    return _halves(held)


def by_group(groups: pd.Series, share: float, rng: np.random.Generator) -> dict[str, Ints]:
    codes = pd.factorize(groups)[0]
    units = pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]
    order, sizes = rng.permutation(units.max() + 1), np.bincount(units)
    count = 1 + np.abs(np.cumsum(sizes[order]) - share * len(units)).argmin()
    return _halves(np.isin(units, order[:count]))


def by_time(times: pd.Series, share: float, test_from: Any) -> dict[str, Ints]:
    """Rows of one moment stay together."""
    moments = as_moments(times, str(times.name))
    if missing := int(np.isnan(moments).sum()):
        raise BadInput(f"The time '{times.name}' is empty in {counted(missing, 'row')}, which no split can place.")
    if test_from is None:
        distinct, counts = np.unique(moments, return_counts=True)
        return _halves(moments >= distinct[np.abs(np.cumsum(counts[::-1])[::-1] - share * len(moments)).argmin()])
    if (holds(times) == "number") != isinstance(test_from, float):
        raise BadInput(
            f"`test_from` must be a {'number' if holds(times) == 'number' else 'date'}, as '{times.name}' is."
        )
    return _halves(moments >= as_moments(pd.Series([test_from]), "test_from")[0])


def _halves(held: np.ndarray) -> dict[str, Ints]:
    if held.all() or not held.any():
        raise BadInput(f"The split leaves no {'training' if held.all() else 'test'} rows.")
    return {"train": np.flatnonzero(~held), "test": np.flatnonzero(held)}


def as_moments(times: pd.Series, name: str) -> Floats:
    """Numbers as they are, and dates or quarters as seconds."""
    if holds(times) != "text":
        return Column(name, "datetime" if holds(times) == "date" else "numeric").encode(times)
    codes, found = pd.factorize(times)
    texts = pd.Series(list(map(trimmed, found.tolist())), dtype="str")
    numbers = pd.to_numeric(texts, errors="coerce")
    if numbers.isna().any():
        for pattern in (
            r"(?i)^(?P<year>\d{4})[- ]?Q(?P<quarter>[1-4])$",
            r"(?i)^Q(?P<quarter>[1-4])[- ]?(?P<year>\d{4})$",
        ):
            texts = texts.str.replace(pattern, lambda m: f"{m['year']}-{3 * int(m['quarter']) - 2:02d}", regex=True)
        dates = Dates(pa.array(texts.tolist(), pa.string()))
        moments = dates.values(True in dates.evident_orders)
        if moments.isna().any() or (dates.two_ways and len(dates.evident_orders) != 1):
            raise BadInput(f"'{name}' must hold numbers, quarters or dates whose order of day and month is plain.")
        numbers = Column(name, "datetime").encode(moments)
    return np.append(numbers, np.nan)[codes]
