"""Fit a received model and the frames to each other: which columns it takes, and in which types and spellings."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from secondline.case.probing import PROBE_ROWS, accepted_rows, answer, spellings_known
from secondline.case.roles import Roles
from secondline.core.arrays import Floats
from secondline.core.errors import BadInput
from secondline.core.labels import folded, trimmed
from secondline.core.schema import Column, Schema
from secondline.core.words import counted, listed
from secondline.data.identifiers import looks_like_identifier
from secondline.data.target import Target
from secondline.data.typing import MOST_MERGED, Known, holds, infer_schema
from secondline.models.adapt import Received
from secondline.models.function import FunctionModel
from secondline.models.model import Model
from secondline.models.scores import ScoresModel


@dataclass(frozen=True)
class Columns:
    """The columns that all samples share, less the target."""

    frames: list[pd.DataFrame]
    roles: Roles
    tidied: Collection[str]
    """Those whose spellings may be merged."""
    settled: int
    """How many of the frames are the training and test rows."""

    @classmethod
    def of(cls, frames: Mapping[str, pd.DataFrame], roles: Roles, verbatim: Collection[str] | None) -> "Columns":
        """Without `verbatim`, no column is tidied."""
        labels = [{str(label): label for label in frame.columns} for frame in frames.values()]
        names = [name for name in labels[0] if name != roles.target and all(name in each for each in labels)]
        shared = [
            frame[[own[name] for name in names]].set_axis([labels[0][name] for name in names], axis=1)
            for frame, own in zip(frames.values(), labels, strict=True)
        ]
        tidied = set() if verbatim is None else set(names) - {*verbatim, *roles.ignore, roles.group}
        return cls(shared, roles, tidied, 1 + ("train" in frames))

    @property
    def names(self) -> list[str]:
        return list(map(str, self.frames[0].columns))

    def only(self, names: Sequence[str], rows: int | None = None) -> "Columns":
        positions = {name: position for position, name in enumerate(self.names)}
        return replace(self, frames=[frame.iloc[:rows, [positions[name] for name in names]] for frame in self.frames])

    def schema(self, known: Mapping[str, Known] | None = None, tidy: bool = True) -> Schema:
        coded = [*self.roles.categorical, *filter(None, [self.roles.group])]
        return infer_schema(self.frames, coded, self.roles.missing, known, self.tidied if tidy else (), self.settled)

    def labels(self, name: str) -> list[Any]:
        """The distinct texts of a column as they are written, the commonest first. None where none is merged."""
        parts = [part for frame in self.only([name]).frames if holds(part := frame.iloc[:, 0]) == "text"]
        counts = pd.concat(parts).value_counts() if parts else pd.Series()
        return counts.index[counts > 0].tolist() if len(counts) <= MOST_MERGED else []


def naturally_ordered(names: Iterable[str]) -> list[str]:
    """So that the order of a file's columns changes no figure. x2 comes before x10."""
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda m: m[0].zfill(12), name.casefold()), name))


def find_identifiers(columns: Columns, schema: Schema, coded: Callable[[Column], list[Floats]]) -> tuple[str, ...]:
    """`coded` gives a column's values in each sample."""

    def names_rows(column: Column) -> bool:
        parts = coded(column)
        # A row number starts again in each file.
        counters = column.integer and all(looks_like_identifier(column, part) for part in parts)
        return counters or looks_like_identifier(column, np.concatenate(parts))

    return tuple(
        column.name
        for column in schema
        if column.name not in columns.roles.reserved and (column.categorical or column.integer) and names_rows(column)
    )


def model_inputs(
    received: Received, columns: Columns, offered: Sequence[str], listed_by_user: bool, target: Target
) -> list[str]:
    def answers(names: Sequence[str]) -> bool:
        few = columns.only(names, PROBE_ROWS)
        model = FunctionModel(received.source, few.schema(tidy=False), target.task)
        return answer(model, model.schema.encode(few.frames[0])) is not None

    choices = [list(offered)]
    refused = received.build is FunctionModel and not (received.signature.names or listed_by_user or answers(offered))
    if refused or (received.signature.count not in (None, len(offered)) and not listed_by_user):
        identifiers = find_identifiers(
            columns, columns.schema(), lambda column: [column.encode(frame[column.label]) for frame in columns.frames]
        )
        for unused in (identifiers, columns.roles.protected, (*identifiers, *columns.roles.protected)):
            choices.append([name for name in offered if name not in unused])
    if refused:
        return next((names for names in choices[1:] if names and answers(names)), choices[0])
    if columns.roles.target in set(received.signature.names or ()) - received.signature.unused:
        raise BadInput(f"The model takes the target '{columns.roles.target}' as an input.")
    return received.input_names(columns.names, choices)


def learn_inputs(received: Received, columns: Columns, target: Target, classes: Sequence[Any]) -> dict[str, Known]:
    """What the model remembers of `columns`, its inputs, and what its answers show of the rest."""
    known = received.known(columns.names)
    few = columns.only(columns.names, PROBE_ROWS)
    text = [name for name, (_, part) in zip(few.names, few.frames[0].items(), strict=True) if holds(part) == "text"]
    unexplained = [name for name in text if not (name in known and known[name].levels)]
    if received.build is ScoresModel or not (unexplained or columns.roles.categorical):
        return known

    def trial(knowledge: Mapping[str, Known], tidy: bool) -> tuple[Model, Floats]:
        model = received.model(few.schema(knowledge, tidy), target, classes)
        return model, model.schema.encode(few.frames[0])

    def probed(model: Model, X: Floats, knowledge: dict[str, Known]) -> dict[str, Known]:
        written = {name: columns.labels(name) for name in unexplained if name in columns.tidied}
        return knowledge | spellings_known(model, X, written)

    # A booster behind a function, or behind a step of the team's own, needs pandas' category type.
    attempts = [known] + [
        known | {name: replace(known.get(name, Known()), as_category=True) for name in names if name in columns.names}
        for names in (unexplained, [*unexplained, *columns.roles.categorical])
    ]
    for knowledge, tidy in product(attempts, (False, True) if columns.tidied else (False,)):
        model, X = trial(knowledge, tidy)
        if answer(model, X) is not None:
            return probed(model, X, knowledge)
    model, X = trial(known, tidy=False)
    rows = accepted_rows(model, X) if columns.tidied else X[:0]
    return probed(model, rows, known) if len(rows) else known


def infinity_notes(schema: Schema, values: Sequence[np.ndarray]) -> list[str]:
    counts = sum(np.isinf(each).sum(axis=0) for each in values)
    found = [f"'{name}' (×{count:,})" for name, count in zip(schema.names, np.ravel(counts), strict=False) if count]
    return [f"Infinite values, which models trained here take as missing: {listed(found)}."] if found else []


def merging_notes(columns: Columns, schema: Schema, private: Collection[str]) -> list[str]:
    notes = []
    for column in schema.select(sorted(columns.tidied)).without(private):
        if not 0 < len(column.levels) <= MOST_MERGED:
            continue
        codes = {label: column.code_of(label) for label in columns.labels(column.name)}
        if emptied := sorted({f"'{trimmed(label)}'" for label, code in codes.items() if code is None}):
            notes.append(f"In '{column.name}', {listed(emptied)} counts as an empty cell.")
        respelled = {
            label for label, code in codes.items() if code is not None and trimmed(label) != column.spell(code)
        }
        if respelled:
            notes.append(
                f"In '{column.name}', {counted(len(set(map(folded, respelled))), 'label')} came in another spelling, "
                f"such as '{trimmed(min(respelled))}' for '{column.spell(codes[min(respelled)] or 0)}'. "
                "To keep such labels apart, list the column in `format.as_text`."
            )
    return notes
