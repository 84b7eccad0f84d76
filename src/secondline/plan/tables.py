"""Read and split the tables that a plan names."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd

from secondline.core.arrays import Ints
from secondline.core.errors import BadInput, nearest
from secondline.core.labels import name_key
from secondline.core.lists import as_list
from secondline.core.runtime import derive_seed
from secondline.core.urls import masked
from secondline.core.words import listed
from secondline.data import splitting
from secondline.data.database import read_query
from secondline.data.newest import newest_file
from secondline.data.numbers import require_same_unit
from secondline.data.options import Table, Wanted
from secondline.data.reading import read_table
from secondline.models.signature import Signature
from secondline.plan.inputs import Source
from secondline.plan.plan import Plan


@dataclass
class Tables:
    frames: dict[str, pd.DataFrame] = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    positions: dict[str, Ints] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    untyped: list[str] = field(default_factory=list)
    """Columns that could not be typed, and that nothing needs."""
    converted: list[str] = field(default_factory=list)
    percentages: list[str] = field(default_factory=list)
    """Columns that the first table gives as percentages."""


def read_tables(
    plan: Plan, folder: Path, as_of: date | None, signature: Signature, as_text: Sequence[str] = ()
) -> Tables:
    inputs = signature.names or plan.model.features
    wanted, tables = _wanted(plan, signature, as_text), Tables()
    needed = {*wanted.names} - {*plan.data.ignore} | {*(inputs or ())}
    percentages = {}
    for sample, source in plan.data.sources.items():
        table, tables.sources[sample] = _read(plan, source, folder, as_of, wanted)
        # A model that does not name its inputs may need any column.
        unnamed = [] if inputs or plan.model.scores else [name for name in table.doubts if name not in plan.data.ignore]
        _require_typed(table, [*needed, *unnamed])
        tables.frames[sample] = table.frame
        tables.notes += table.notes
        tables.untyped += [name for name in table.doubts if name not in {*plan.data.ignore, *tables.untyped}]
        tables.converted += table.converted
        percentages[sample] = table.percentages
        wanted = replace(wanted, names=tuple(dict.fromkeys([*wanted.names, *table.frame.columns])))
    tables.percentages = next(iter(percentages.values()))
    for (sample, frame), (another, other) in permutations(tables.frames.items(), 2):
        for name in set(percentages[sample]) & set(other.select_dtypes("number")) - {*plan.data.ignore}:
            if name not in percentages[another] and name not in tables.untyped:
                require_same_unit(name, frame[name].to_numpy(float), other[name].to_numpy(float, na_value=np.nan))
    if tables.untyped:
        tables.notes.append(f"Ignored, since their numbers or dates cannot all be read: {listed(tables.untyped)}.")
    return _split(plan, tables) if plan.data.path else tables


def read_start(
    plan: Plan, folder: Path, as_of: date | None, signature: Signature, as_text: Sequence[str], lines: int
) -> pd.DataFrame:
    """At least the first lines of the first table, which has been read whole before."""
    wanted = replace(_wanted(plan, signature, as_text), lines=lines)
    return _read(plan, next(iter(plan.data.sources.values())), folder, as_of, wanted)[0].frame


def _wanted(plan: Plan, signature: Signature, as_text: Sequence[str]) -> Wanted:
    inputs = signature.names or plan.model.features
    text = [name for name, known in signature.known.items() if any(isinstance(each, str) for each in known.levels)]
    if plan.data.group and name_key(plan.data.group) not in map(name_key, inputs or ()):
        text.append(plan.data.group)
    return Wanted(_named_columns(plan), (*map(str, text), *as_text))


def _named_columns(plan: Plan) -> tuple[str, ...]:
    model, split = plan.model, plan.data.split
    named = [plan.data.target, *(name for _, name in plan.data.named()), *as_list(split and split.column)]
    grouped = [name for members in model.feature_groups.values() for name in members]
    return tuple(dict.fromkeys([*named, *model.scores, *(model.features or ()), *model.monotone, *grouped]))


def _read(plan: Plan, source: Source, folder: Path, as_of: date | None, wanted: Wanted) -> tuple[Table, str]:
    """The table, and where it came from."""
    format = plan.data.format_of(source)
    if source.path is None:
        url, query, day = str(source.url), str(source.query), as_of or date.today()
        dated = f", as of {day}" if ":as_of" in query else ""
        return read_query(url, query, folder, day, format, wanted), f"A query on {masked(url)}{dated}"
    path = newest_file(source.path, folder, as_of)
    return read_table(path, format, wanted), str(path.relative_to(folder) if path.is_relative_to(folder) else path)


def _require_typed(table: Table, needed: Collection[str]) -> None:
    keys = set(map(name_key, needed))
    for name, doubt in table.doubts.items():
        if name_key(name) in keys:
            raise BadInput(doubt)


def _split(plan: Plan, tables: Tables) -> Tables:
    whole, source, split = tables.frames.pop("path"), tables.sources.pop("path"), plan.data.split
    if not (split or plan.model.train):
        return replace(tables, frames={"test": whole, **tables.frames}, sources={"test": source, **tables.sources})
    rows, how = _rows(plan, split or splitting.Split(), whole)
    if twice := set(rows) & set(tables.frames):
        raise BadInput(f"The split column and `samples` both give a sample called '{min(twice)}'.")
    whole = whole.drop(columns=list(as_list(split and split.column)))
    return replace(
        tables,
        frames={name: whole.take(positions) for name, positions in rows.items()} | tables.frames,
        sources=dict.fromkeys(rows, source) | tables.sources,
        positions=rows,
        notes=[*tables.notes, f"The table was split {how}."],
    )


def _rows(plan: Plan, split: splitting.Split, whole: pd.DataFrame) -> tuple[dict[str, Ints], str]:
    def column(name: str | None, role: str) -> pd.Series:
        if name not in whole:
            raise BadInput(f"The data has no column '{name}' ({role}).{nearest(name, whole.columns)}")
        return whole[name]

    data, rng = plan.data, np.random.default_rng(derive_seed(plan.seed, "split"))
    if split.column:
        return splitting.by_column(column(split.column, "split"), split), f"by the column '{split.column}'"
    if not (plan.model.train or split.test_from is not None):
        raise BadInput(
            "A new split cannot tell which rows a fitted model has seen. Give `train` and `test`, a split column "
            "or `split.test_from`, or leave `split` out to take every row as hold-out."
        )
    if split.by == "time":
        return splitting.by_time(
            column(data.time, "time"), data.test_share, split.test_from
        ), f"in time, by '{data.time}'"
    if data.group and split.by != "random":
        return splitting.by_group(column(data.group, "group"), data.test_share, rng), f"at random, by '{data.group}'"
    return splitting.at_random(
        column(data.target, "target"), data.test_share, rng
    ), "at random, stratified by the target"
