"""Turn the frames of all splits into Samples that share one Schema."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from secondline.case.roles import Roles
from secondline.core.arrays import Floats, Ints, Mask
from secondline.core.errors import BadInput, nearest
from secondline.core.schema import Schema
from secondline.core.words import counted
from secondline.data.exposure import Exposure
from secondline.data.limits import require_width
from secondline.data.sample import Sample
from secondline.data.splitting import as_moments
from secondline.data.target import Target, infer_target
from secondline.data.typing import holds
from secondline.stats.design import Design


def checked_frames(frames: Mapping[str, Any], roles: Roles) -> dict[str, pd.DataFrame]:
    """The frames, once each has rows, distinct names and the columns that its roles need."""
    for name, frame in frames.items():
        if not isinstance(frame, pd.DataFrame):
            raise BadInput(f"The {name} data must be a pandas DataFrame, and is a {type(frame).__name__}.")
        if not len(frame):
            raise BadInput(f"The {name} data has no rows.")
        require_width(frame.shape[1], f"The {name} data")
        names = frame.columns.map(str)
        if names.has_duplicates:
            raise BadInput(f"The {name} data has more than one column called '{names[names.duplicated()][0]}'.")
    roles.require_columns({name: list(map(str, frame.columns)) for name, frame in frames.items()})
    return dict(frames)


def column_of(frame: pd.DataFrame, name: str) -> pd.Series:
    """By the text of its label. A column that is absent is empty."""
    label = next((label for label in frame.columns if str(label) == name), None)
    return pd.Series(np.nan, frame.index) if label is None else frame[label]


def find_target(frames: Mapping[str, pd.DataFrame], roles: Roles, classes: Sequence[Any]) -> Target:
    parts = {name: column_of(frame, roles.target) for name, frame in frames.items()}
    lacking = [name for name, part in parts.items() if holds(part) == "empty"]
    if "train" in lacking or (len(lacking) == len(parts) and roles.missing_outcomes == "refuse"):
        names = list(map(str, frames[lacking[0]].columns))
        problem = f"The target '{roles.target}' is empty in every row of the {lacking[0]} data."
        if roles.target not in names:
            problem = f"The {lacking[0]} data has no column '{roles.target}' (target).{nearest(roles.target, names)}"
        advice = " If the outcomes have not arrived yet, set `missing_outcomes: allow`."
        raise BadInput(problem + ("" if "train" in lacking or problem.endswith("?") else advice))
    task = roles.task
    if task is None and roles.exposure and not classes and all(holds(part) != "text" for part in parts.values()):
        amounts = pd.concat(parts.values()).dropna().astype(float)
        task = "poisson" if (amounts == amounts.abs().round()).all() else "regression"
    return infer_target(
        roles.target, list(parts.values()), task, roles.positive, classes=classes, tweedie_power=roles.tweedie_power
    )


def exposure_of(roles: Roles, target: Target) -> Exposure | None:
    column = roles.exposure or roles.offset
    return Exposure(column, target.task, is_offset=bool(roles.offset)) if column else None


def build_sample(
    name: str,
    frame: pd.DataFrame,
    schema: Schema,
    target: Target,
    roles: Roles,
    positions: Ints | None,
    rows_before: int,
) -> tuple[Sample, list[str]]:
    """The sample, and a note on each kind of row that is left out."""
    values, y = schema.encode(frame), target.encode(column_of(frame, roles.target), name)
    left_out: dict[str, Mask] = {"without an outcome": _without_outcome(y, name, roles)}

    def numbers(role: str, lowest: float) -> Floats:
        column = schema[getattr(roles, role)]
        found = values[:, schema.index(column.name)]
        if wrong := len(found) if column.kind != "numeric" else int((~(np.isfinite(found) & (found >= lowest))).sum()):
            problem = "missing, negative or no number" if lowest == 0 else "missing or no number"
            raise BadInput(f"The {role} '{column.name}' is {problem} in {counted(wrong, 'row')} of the {name} data.")
        return found.copy()

    weights = numbers("weight", 0) if roles.weight else np.ones(len(y))
    left_out["of zero weight"] = weights == 0
    if exposure := exposure_of(roles, target):
        sizes = numbers("offset", -np.inf) if exposure.is_offset else numbers("exposure", 0)
        left_out["of zero exposure"] = exposure.weight(sizes) == 0
        if claims := int((left_out["of zero exposure"] & (np.abs(y) > 0) & (weights > 0)).sum()):
            raise BadInput(
                f"The exposure is zero and the target is not in {counted(claims, 'row')} of the {name} data."
            )
        y, weights = exposure.rate(y, sizes), weights * exposure.weight(sizes)
    counts = roles.weight_kind == "counts" and (exposure is None or not (roles.exposure or target.task.log_link))
    group = schema[roles.group] if roles.group else None
    groups = _groups(values[:, schema.index(group.name)], len(group.levels) + rows_before) if group else None
    design = Design(weights, groups, counts)
    time = _time(values, schema, roles.time) if roles.time else None
    sample = Sample(name, schema, values, y, design, time, np.arange(len(y)) if positions is None else positions)
    notes = [
        f"Left out of the {name} data: {counted(int(rows.sum()), 'row')} {why}."
        for why, rows in left_out.items()
        if rows.any()
    ]
    if notes:
        sample = sample.take(~np.logical_or.reduce(list(left_out.values())))
    if not len(sample):
        raise BadInput(f"The {name} data has no rows that count. {' '.join(notes)}")
    if not sample.has_outcomes:
        notes.append(f"The {name} data has no outcomes in '{roles.target}' yet, so nothing is measured against them.")
    if roles.weight_kind == "counts" and not counts:
        notes.append("Beside an exposure, counts are treated as sampling weights, which widens the intervals.")
    return sample, notes


def _without_outcome(y: Floats, name: str, roles: Roles) -> Mask:
    missing = np.isnan(y)
    if missing.all():
        return ~missing
    if missing.any() and roles.missing_outcomes == "refuse":
        raise BadInput(
            f"The target '{roles.target}' is missing in {counted(int(missing.sum()), 'row')} of the {name} data. "
            "Set `missing_outcomes: allow` to leave such rows out; if bad outcomes are known sooner than good "
            "ones, that biases every figure."
        )
    return missing


def _groups(codes: Floats, first_free: int) -> Ints:
    """A row without a group is a group of its own."""
    return np.where(np.isnan(codes), first_free + np.arange(len(codes)), codes).astype(np.intp)


def _time(values: Floats, schema: Schema, name: str) -> Floats:
    column, found = schema[name], values[:, schema.index(name)].copy()
    if not column.categorical:
        return found
    # Text that a model needs as it is written, or periods such as 2024Q1.
    moments = as_moments(pd.Series([column.spell(code) for code in range(len(column.levels))]), name)
    return np.append(moments, np.nan)[np.fmax(found, -1).astype(np.intp)]
