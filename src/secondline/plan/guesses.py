"""Guess the roles of a table's columns, for the first draft of a plan."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from secondline.core.labels import folded, label_order, trimmed
from secondline.core.schema import Column
from secondline.core.words import listed, percent
from secondline.data.identifiers import looks_like_identifier, named_as_identifier
from secondline.data.splitting import USUAL_MARKS
from secondline.data.typing import choose_levels, holds, infer_schema
from secondline.models.signature import Signature

_PROTECTED = {"sex", "gender", "race", "ethnicity", "marital", "marriage", "nationality", "religion", "disability"}
_BESIDE_AGE = {"applicant", "customer", "client", "person", "borrower", "driv", "driver", "years", "group", "band"}
_EVENTS = ("bad", "default", "defaulted", "fraud", "charged off", "yes", "y")
_SPECIAL_CODES = (-1, -7, -8, -9, -99, -999, -9999, 99, 999, 9999, 99999, 999999)
_FEW_CODES = 12


@dataclass(frozen=True)
class Guess:
    key: str
    value: Any
    reason: str
    adopted: bool = True
    """Otherwise it is only suggested, in a comment."""


def guess_target(outcomes: pd.Series, signature: Signature, positive: str | None) -> list[Guess]:
    counts = outcomes.value_counts()
    numeric = holds(outcomes) == "number"
    if numeric and len(counts) > 2 and not signature.classes:
        if signature.task:
            return [Guess("task", signature.task, "the model's loss")]
        if counts.index.min() >= 0 and (counts.index == counts.index.astype(int)).all() and len(counts) < 50:
            return [Guess("task", "poisson", "the target holds small whole numbers; without this line, regression")]
        return [Guess("task", "regression", "the target holds numbers; also poisson, gamma or tweedie")]
    labels = sorted(choose_levels(counts, None, merge=True), key=label_order)
    if len(labels) != 2:
        return [Guess("task", "multiclass", f"the target has {len(labels)} labels")]
    task = Guess("task", "binary", f"the target holds {listed(map(trimmed, labels))}")
    if positive is not None:
        return [task, Guess("positive", positive, "")]
    shares = {label: sum(n for each, n in counts.items() if folded(each) == folded(label)) for label in labels}
    named = [label for label in labels if folded(label) in _EVENTS or (labels == [0, 1] and label == 1)]
    event = named[0] if named else min(labels, key=shares.__getitem__)
    why = "the usual label of an event" if named else "the rarer label"
    return [task, Guess("positive", event, f"{why}, in {percent(shares[event] / counts.sum())} of the rows")]


def guess_roles(frame: pd.DataFrame, inputs: set[str], can_split: bool) -> list[Guess]:
    """`frame` lacks the target. `inputs` are the columns that the model is known to use."""
    schema = infer_schema([frame])
    values = {column.name: column.encode(frame[column.name]) for column in schema}
    identifiers = [each.name for each in schema if looks_like_identifier(each, values[each.name])]
    others = schema.without(identifiers)
    free = others.without(inputs)
    marks = [each.name for each in free if can_split and _marks_samples(each)]
    dates = [each.name for each in others if each.kind == "datetime"]
    groups = [each.name for each in free if named_as_identifier(each.name) and len(np.unique(values[each.name])) > 30]
    weights = [each.name for each in free if each.kind == "numeric" and re.search("(?i)weight|wgt|^w$", each.name)]
    exposures = [each.name for each in others if each.kind == "numeric" and "expos" in each.name.lower()]
    protected = [each.name for each in others if _sounds_protected(each.name)]
    codes = [each.name for each in others if each.integer and 2 < len(np.unique(values[each.name])) <= _FEW_CODES]
    special = {each.name: found for each in others if (found := _special_codes(each, values[each.name]))}
    return [
        *(Guess("split", name, "it marks training and test rows") for name in marks[:1]),
        _one("time", dates, "it holds dates", "the column of dates or periods"),
        _one("group", groups, "an identifier that repeats", "rows with one value belong together"),
        _one("weight", weights, "by its name", "the column of sampling weights", adopt=False),
        _one("exposure", exposures, "by its name; for counts and amounts", "such as years insured", adopt=False),
        _many("protected", protected, "by their names; tested for fairness", "tested for fairness"),
        _many("ignore", identifiers, "they identify rows; add any that leak the outcome", "never examined or shown"),
        _many("categorical", codes, "few whole numbers: keep those that are codes", "numbers that are codes", False),
        Guess("missing", special, "frequent, and apart from the other values")
        if special
        else Guess("missing", {"COLUMN": [-9, 999]}, "codes that stand for no measurement", False),
    ]


def _one(key: str, found: list[str], why: str, about: str, adopt: bool = True) -> Guess:
    return Guess(key, found[0], why, adopt) if found else Guess(key, "COLUMN", about, False)


def _many(key: str, found: list[str], why: str, about: str, adopt: bool = True) -> Guess:
    return Guess(key, found, why, adopt) if found else Guess(key, ["COLUMN"], about, False)


def _sounds_protected(name: str) -> bool:
    """The age of a thing, such as `housing_median_age`, does not."""
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()))
    return bool(words & _PROTECTED) or words - _BESIDE_AGE == {"age"}


def _marks_samples(column: Column) -> bool:
    levels = set(map(folded, column.levels[:20]))
    return all(levels & set(marks) for marks in USUAL_MARKS.values())


def _special_codes(column: Column, values: np.ndarray) -> list[int]:
    """A customary code that is frequent, and the only negative value or far above all the others."""
    if column.kind != "numeric":
        return []
    rest = values[~np.isin(values, _SPECIAL_CODES) & ~np.isnan(values)]
    if len(np.unique(rest)) <= _FEW_CODES:
        return []
    apart = [code for code in _SPECIAL_CODES if code < 0 <= rest.min() or code > 2 * rest.max() > 0]
    return [code for code in apart if np.mean(values == code) > 0.005]
