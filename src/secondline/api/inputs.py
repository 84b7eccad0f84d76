"""Turn the arguments of a public function into a Model and a coded matrix."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from secondline.core.arrays import Floats
from secondline.data.target import Target, infer_target
from secondline.data.typing import infer_schema
from secondline.models.adapt import adapt
from secondline.models.model import Model
from secondline.stats.task import Task


def as_model(
    source: Any, X: pd.DataFrame, y: Any = None, *, others: Sequence[pd.DataFrame] = (), positive: object = None
) -> tuple[Model, Floats, Floats | None]:
    """The model, X coded by `model.schema`, and y coded by `model.task`.

    `others` are frames that will be coded later with `model.schema.encode`, such as reference rows.
    """
    schema = infer_schema([X, *others])
    labels = tuple(getattr(source, "classes_", ()))
    if labels:
        task = Task("binary" if len(labels) == 2 else "multiclass", tuple(map(str, labels)))
        target = infer_target("y", [pd.Series(labels)], task.name, labels[-1] if positive is None else positive)
    elif y is not None and not hasattr(source, "predict"):
        target = infer_target("y", [pd.Series(y)], None, positive)
    else:
        target = Target("y", Task("regression"))
    model = adapt(source, schema, target, schema.names)
    return model, model.schema.encode(X), None if y is None else target.encode(pd.Series(y), "y")
