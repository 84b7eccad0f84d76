"""Turn the arguments of a public function into a Model and a coded matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from secondline.core.arrays import Floats
from secondline.core.errors import BadInput
from secondline.core.words import counted, listed
from secondline.data.target import Target, infer_target
from secondline.data.typing import infer_schema
from secondline.models.adapt import Received, receive
from secondline.models.function import FunctionModel
from secondline.models.model import Model
from secondline.stats.task import Task


def as_model(
    source: Any, X: pd.DataFrame, y: Any = None, *, others: Sequence[pd.DataFrame] = (), positive: object = None
) -> tuple[Model, Floats, Floats | None]:
    """The model, X coded by `model.schema`, and y coded by `model.task`.

    `others` are frames that will be coded later with `model.schema.encode`, such as reference rows.
    """
    received, X = receive(source), pd.DataFrame(X)
    if not len(X):
        raise BadInput("X has no rows.")
    if y is not None and len(y) != len(X):
        raise BadInput(f"X has {counted(len(X), 'row')}, and y has {len(y):,}.")
    labels = {str(label): label for label in X.columns}
    if len(labels) < X.shape[1]:
        raise BadInput("X has two columns of one name.")
    names = received.input_names(list(labels), [list(labels)])
    wanted = [labels[name] for name in names]
    for frame in others:
        if absent := [label for label in wanted if label not in frame.columns]:
            raise BadInput(f"The reference rows lack {listed(absent)}.")
    schema = infer_schema([frame[wanted] for frame in (X, *others)], known=received.known(names))
    outcomes = None if y is None else y if isinstance(y, pd.Series) else pd.Series(np.ravel(y))
    target = _target(received, outcomes, positive)
    model = received.model(schema, target)
    coded = None if outcomes is None else target.encode(outcomes, "given")
    if coded is not None and (missing := int(np.isnan(coded).sum())):
        raise BadInput(f"y is missing, or none of the model's classes, in {counted(missing, 'row')}.")
    return model, model.schema.encode(X), coded


def _target(received: Received, y: pd.Series | None, positive: object) -> Target:
    classes = received.signature.classes
    if len(classes) == 2 and positive is None and (y is None or set(y.unique()) <= set(classes)):
        positive = classes[-1]
    if classes:
        shown = [pd.Series(classes)] if y is None or y.nunique() < 2 else [y]
        return infer_target("y", shown, None, positive, classes=classes)
    if y is not None and received.build is FunctionModel:
        return infer_target("y", [y], None, positive)
    return Target("y", Task("regression"))
