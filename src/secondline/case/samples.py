"""Turn the frames of all splits into Samples that share one Schema."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from secondline.case.roles import Roles
from secondline.core.errors import BadInput
from secondline.core.schema import Schema
from secondline.data.sample import Sample
from secondline.data.target import Target, infer_target
from secondline.data.typing import infer_schema
from secondline.stats.design import Design


def build_samples(frames: Mapping[str, pd.DataFrame], roles: Roles) -> tuple[Target, dict[str, Sample]]:
    for name, frame in frames.items():
        if frame.empty:
            raise BadInput(f"The {name} data has no rows.")
        roles.require_columns([str(label) for label in frame.columns], name)
    first = next(iter(frames.values()))
    target_label = next(label for label in first.columns if str(label) == roles.target)
    target = infer_target(roles.target, [frame[target_label] for frame in frames.values()], roles.task, roles.positive)
    shared = [label for label in first.columns if all(label in frame.columns for frame in frames.values())]
    shared.remove(target_label)
    coded = [*roles.categorical, *filter(None, [roles.group])]
    schema = infer_schema([frame[shared] for frame in frames.values()], coded, roles.missing)
    return target, {
        name: _sample(name, schema, frame, target.encode(frame[target_label], name), roles)
        for name, frame in frames.items()
    }


def _sample(name: str, schema: Schema, frame: pd.DataFrame, y: np.ndarray, roles: Roles) -> Sample:
    values = schema.encode(frame)
    weights = values[:, schema.index(roles.weight)].copy() if roles.weight else np.ones(len(y))
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.sum() > 0):
        raise BadInput(f"The weight '{roles.weight}' must be present and not negative in every row of {name}.")
    groups = np.nan_to_num(values[:, schema.index(roles.group)], nan=-1).astype(np.intp) if roles.group else None
    time = values[:, schema.index(roles.time)].copy() if roles.time else None
    return Sample(name, schema, values, y, Design(weights, groups), time)
