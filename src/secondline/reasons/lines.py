"""The table of reasons: one line a reason, and one for each row that has none or could not be scored."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from secondline.case.decision import Decision, ReasonCode
from secondline.core.arrays import Floats, Ints
from secondline.core.schema import Column, Schema
from secondline.reasons.principal import NONE, Reasons

DECLINED, NO_REASON, NOT_SCORED = "declined", "declined without a reason", "not scored"
COLUMNS = [
    *("row", "rank", "feature", "code", "wording", "contribution", "share", "value", "reference_value"),
    *("score", "reference", "scale", "status", "note"),
]


def reason_lines(
    reasons: Reasons, rows: Ints, scores: Floats, schema: Schema, decision: Decision, scale: str
) -> pd.DataFrame:
    """`rows` and `scores` belong to the declined rows."""
    given = reasons.ranked != NONE
    bare = ~given[:, 0]
    given[:, 0] = True
    row, rank = np.nonzero(given)
    player, empty = reasons.ranked[row, rank], bare[row]
    against = np.where(empty, np.nan, reasons.against[row, player])
    codes = [decision.reasons.get(name, ReasonCode()) for name in reasons.names]
    tied = np.where(rank == reasons.most - 1, reasons.tied_at_the_cut[row], NONE)
    notes = [f"Level with {name}, which is not listed." for name in reasons.names]
    notes.append("Nothing counts against the applicant beside this reference: choose an accepted one.")
    reference = reasons.reference
    own_reference = row if reference.paired else np.zeros_like(row)
    table = {
        "row": rows[row],
        "rank": pd.arrays.IntegerArray(rank + 1, empty),
        "feature": _texts(reasons.names, player),
        "code": _texts([each.code for each in codes], player),
        "wording": _texts([each.wording for each in codes], player),
        "contribution": against,
        "share": against / reasons.against.sum(axis=1)[row],
        "value": _values(reasons, schema, reasons.X, row, player),
        "reference_value": _values(
            reasons, schema, reference.rows, own_reference, np.where(reference.population, NONE, player)
        ),
        "score": scores[row],
        "reference": _texts([reference.name], np.zeros_like(row)),
        "scale": _texts([scale], np.zeros_like(row)),
        "status": _texts([DECLINED, NO_REASON], empty.astype(int)),
        "note": _texts(notes, np.where(empty, len(notes) - 1, tied)),
    }
    return pd.DataFrame(table, copy=False)


def with_unscored(lines: pd.DataFrame, causes: np.ndarray) -> pd.DataFrame:
    """Adds a line for each row that has a cause, in the order of the file."""
    rows = np.flatnonzero(causes != "")
    if not len(rows):
        return lines
    unscored = pd.DataFrame({"row": rows, "status": NOT_SCORED, "note": causes[rows]})
    unscored = unscored.reindex(columns=COLUMNS).astype(lines.dtypes.to_dict())
    joined = pd.concat([lines, unscored]).sort_values("row", kind="stable", ignore_index=True)
    return joined.fillna({name: "" for name in COLUMNS if joined[name].dtype == "str"})


def _texts(choices: Sequence[str] | pa.Array, chosen: Ints) -> pd.Series:
    """Empty where NONE is chosen."""
    every = pa.concat_arrays([pa.array(choices, pa.string()), pa.array([""])])
    return pd.Series(every.take(chosen % len(every)), dtype="str")


def _values(reasons: Reasons, schema: Schema, X: Floats, row: Ints, player: Ints) -> pd.Series:
    """In full, as they were scored. A group lists its members."""
    texts, chosen, count = [pa.array([], pa.string())], np.full(len(row), NONE), 0
    for position, (name, members) in enumerate(reasons.players.items()):
        lines = np.flatnonzero(player == position)
        # A single reference row is spelled once.
        rows, places = (row[lines], np.arange(len(lines))) if len(X) > 1 else (row[lines[:1]], 0)
        parts = [_spelled(schema[j], X[rows, j]) for j in members]
        if [schema[j].name for j in members] != [name]:
            named = zip(members, parts, strict=True)
            parts = [pc.binary_join_element_wise(schema[j].name, part, ": ") for j, part in named]
        texts.append(pc.binary_join_element_wise(*parts, ", "))
        chosen[lines], count = count + places, count + len(rows)
    return _texts(pa.concat_arrays(texts), chosen)


def _spelled(column: Column, values: Floats) -> pa.Array:
    if column.kind == "numeric":
        return pa.array(values, from_pandas=True).cast(pa.string()).fill_null(column.spell(np.nan))
    found, codes = np.unique(values, return_inverse=True)
    return pa.array([column.spell(value) for value in found], pa.string()).take(codes)
