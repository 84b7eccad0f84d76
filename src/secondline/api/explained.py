"""What the explanation functions share: their arguments, checked and coded."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from secondline.api.inputs import as_model
from secondline.core.arrays import Floats
from secondline.core.errors import BadInput, nearest
from secondline.core.labels import LabelFinder
from secondline.core.words import counted, listed
from secondline.explain.decision import DecisionModel
from secondline.explain.players import positions_of
from secondline.explain.predictor import Predictor
from secondline.explain.tables import for_each_output
from secondline.models.function import FunctionModel
from secondline.models.model import Model
from secondline.stats.design import Design
from secondline.stats.task import Task

Scale = Literal["auto", "response"]
Features = Hashable | Sequence[Hashable] | None
Row: TypeAlias = int | pd.Series | pd.DataFrame


class Explained:
    """`others` are further rows with the columns of X, such as references. `label` picks one class."""

    def __init__(
        self,
        model: Any,
        X: pd.DataFrame,
        y: Any = None,
        *,
        others: Sequence[Any] = (),
        weights: Any = None,
        scale: Scale = "auto",
        label: object = None,
        seed: int = 0,
    ) -> None:
        require_choice("scale", scale, ("auto", "response"))
        self.frame, self.label, self.scale = pd.DataFrame(X), label, scale
        frames = [_like(self.frame, each) for each in others]
        two_classes = len(getattr(model, "classes_", ())) == 2
        if two_classes and y is None and hasattr(model, "decision_function") and not hasattr(model, "predict_proba"):
            adapted, self.X, self.y = as_model(_Inputs(model), self.frame, others=frames)
            self.model: Any = DecisionModel(model, adapted.schema)
        else:
            event = label if two_classes or (y is not None and len(pd.unique(np.ravel(y))) == 2) else None
            self.model, self.X, self.y = as_model(model, self.frame, y, others=frames, positive=event)
        if self.y is not None and _gives_no_probabilities(self.model, self.X):
            self.model = FunctionModel(self.model.source, self.model.schema, Task("regression"))
        self.schema = self.model.schema
        self.others = [self.schema.encode(frame) for frame in frames]
        self.weights = checked_weights(weights, len(self.X))
        self.rng = np.random.default_rng(seed)

    @cached_property
    def predictor(self) -> Predictor:
        # Joined column by column, as they are stored.
        rows = np.hstack([each.T for each in (self.X, *self.others)]).T if self.others else self.X
        predictor = Predictor(self.model, rows)
        return predictor.on_response_scale() if self.scale == "response" else predictor

    @cached_property
    def outputs(self) -> list[Predictor]:
        """For multiclass, every class unless one was named."""
        outputs, classes = self.predictor.per_class(), self.model.task.classes
        if self.label is None or len(classes) == 2:
            return outputs
        if (position := LabelFinder(list(classes)).find(self.label)) is None:
            raise BadInput(f"The model has no class '{self.label}'. Its classes: {listed(classes) or 'none'}.")
        return [outputs[position]]

    @property
    def design(self) -> Design:
        return Design.simple(len(self.X)) if self.weights is None else Design(self.weights)

    def output_for(self, row: Floats) -> Predictor:
        """For multiclass without a named class, the row's likeliest."""
        return self.outputs[int(self.predictor.predict(row[None, :]).argmax()) if len(self.outputs) > 1 else 0]

    def positions(self, features: Features) -> list[int]:
        if features is None:
            return list(range(len(self.schema)))
        names = features if isinstance(features, Iterable) and not isinstance(features, str) else [features]
        if not (found := list(dict.fromkeys(positions_of(self.schema, names)))):
            raise BadInput("No features were named.")
        return found

    def pair(self, features: Features) -> list[int]:
        if len(pair := self.positions(features)) != 2:
            raise BadInput(f"This needs two different features, and got {len(pair)}.")
        return pair

    def table(self, method: str, make: Callable[[Predictor], pd.DataFrame], **more: object) -> pd.DataFrame:
        return tagged(for_each_output(self.outputs, make), method, predictions=self.predictor.note, **more)


def one_row(model: Any, X: pd.DataFrame, row: Row, **settings: Any) -> tuple[Explained, Floats]:
    """`row` is a position in X, or a row with X's columns. The first result has just that row's output."""
    if isinstance(row, int | np.integer):
        explained = Explained(model, X, **settings)
        if not -len(explained.X) <= row < len(explained.X):
            raise BadInput(f"There is no row at position {row}: X has {counted(len(explained.X), 'row')}.")
        coded = explained.X[row]
    else:
        explained = Explained(model, X, others=[row], **settings)
        if len(explained.others[0]) != 1:
            raise BadInput(f"This explains one row, and got {len(explained.others[0]):,}.")
        coded = explained.others[0][0]
    explained.outputs = [explained.output_for(coded)]
    return explained, coded


def tagged(table: pd.DataFrame, method: str, **more: object) -> pd.DataFrame:
    """`chart` reads the method from `attrs`, which survive sorting and filtering."""
    table.attrs |= {"method": method, **more}
    return table


def checked_weights(weights: Any, rows: int) -> Floats | None:
    if weights is None:
        return None
    try:
        values = np.asarray(weights, dtype=float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.shape != (rows,) or not np.isfinite(values).all() or values.min() < 0 or not values.any():
        raise BadInput(f"The weights must be {counted(rows, 'number')}, none missing or negative and not all zero.")
    return values


def require_choice(name: str, given: object, choices: Sequence[str]) -> None:
    if given not in choices:
        raise BadInput(
            f"`{name}` cannot be '{given}'.{nearest(given, choices) or ' Choose from ' + listed(choices) + '.'}"
        )


def require_count(name: str, given: object, least: int, most: int) -> None:
    if not isinstance(given, int | np.integer) or not least <= given <= most:
        raise BadInput(f"`{name}` must be a whole number from {least} to {most:,}, not {given!r}.")


def _gives_no_probabilities(model: Model, X: Floats) -> bool:
    """Two outcomes make a function a classifier, unless its values show it to be none."""
    if not (isinstance(model, FunctionModel) and model.task.name == "binary"):
        return False
    values = model.predict(X)
    return bool((values < 0).any() or (values > 1).any())


def _like(X: pd.DataFrame, rows: Any) -> pd.DataFrame:
    if isinstance(rows, pd.Series | dict):
        rows = pd.DataFrame([dict(rows)])
    elif not isinstance(rows, pd.DataFrame):
        rows = pd.DataFrame(np.atleast_2d(rows)).infer_objects()
        if rows.shape[1] != X.shape[1]:
            raise BadInput(f"X has {counted(X.shape[1], 'column')}, and the other rows have {rows.shape[1]:,}.")
        rows.columns = X.columns
    if not len(rows):
        raise BadInput("The reference, or the other set of rows, is empty.")
    return rows


class _Inputs:
    """Names a model's inputs as a plain function would, for one that gives no probabilities."""

    def __init__(self, model: Any) -> None:
        self.model, self.feature_names_in_ = model, getattr(model, "feature_names_in_", None)

    def __call__(self, X: pd.DataFrame) -> Floats:
        return self.model.decision_function(X)
