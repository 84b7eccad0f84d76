"""A model, its samples and the roles of the columns: all that a check sees."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args

import pandas as pd

from secondline.case.assembly import Columns, naturally_ordered
from secondline.case.decision import Decision
from secondline.case.origin import Origin
from secondline.case.preparation import Preparation
from secondline.case.roles import Roles
from secondline.case.samples import checked_frames
from secondline.core.arrays import Floats
from secondline.core.errors import BadInput, NotApplicable
from secondline.core.lists import as_list
from secondline.core.schema import Schema
from secondline.data.sample import Sample
from secondline.data.target import Target
from secondline.data.typing import Known, holds
from secondline.models.benchmarks import known_benchmarks
from secondline.models.model import Model
from secondline.stats.task import Task

Direction = Literal["increasing", "decreasing"]


class Case:
    """What is validated.

    `model` is a fitted estimator, booster or statsmodels result, a function from a DataFrame to predictions
    (for a binary task, probabilities of the event), the name of a benchmark to train, or None with `scores`.
    Without `train`, every row is hold-out. `samples` are further named frames, such as an out-of-time one.
    `features`, `classes`, `predicts`, `monotone` and `feature_groups` are as in a plan's `model`. Other
    keywords are the roles of the columns, as in its `data`.
    """

    target: Target
    task: Task
    schema: Schema
    samples: dict[str, Sample]
    identifiers: tuple[str, ...]
    model: Model
    known: dict[str, Known]
    """What the model knows of its categorical inputs."""
    predictions: dict[str, Floats]
    """The model's own predictions for each sample."""

    def __init__(
        self,
        model: Any = None,
        *,
        test: pd.DataFrame,
        train: pd.DataFrame | None = None,
        samples: Mapping[str, pd.DataFrame] | None = None,
        features: Sequence[str] | None = None,
        classes: Sequence[Any] = (),
        predicts: Literal["rate", "total"] | None = None,
        monotone: Mapping[str, Direction] | None = None,
        feature_groups: Mapping[str, Sequence[str]] | None = None,
        threshold: float | None = None,
        decision: Decision | Mapping[str, Any] | None = None,
        benchmarks: Sequence[str] = (),
        seed: int = 0,
        origin: Origin | None = None,
        **roles: Any,
    ) -> None:
        self.roles, self.origin = Roles.parse(roles, "Case"), origin or Origin()
        self.notes = list(self.origin.notes)
        """What was cleaned, left out or assumed."""
        self.trained_here = known_benchmarks([model])[0] if isinstance(model, str) else None
        self.benchmarks = tuple(name for name in known_benchmarks(as_list(benchmarks)) if name != self.trained_here)
        self.monotone = {str(name): direction for name, direction in (monotone or {}).items()}
        for name, direction in self.monotone.items():
            if direction not in get_args(Direction):
                raise BadInput(f"monotone: '{name}' must be increasing or decreasing, and is '{direction}'.")
        self.feature_groups = {name: tuple(map(str, as_list(each))) for name, each in (feature_groups or {}).items()}
        given = dict(decision or {}) | ({} if threshold is None else {"threshold": threshold})
        self.decision = Decision.parse(given, "decision")

        frames = checked_frames(_by_name(train, test, samples or {}), self.roles)
        self.layouts = {name: {str(c): holds(frame[c]) for c in frame.columns} for name, frame in frames.items()}
        """For each sample, what every column of its own frame holds: numbers, text, dates or nothing."""
        columns = Columns.of(frames, self.roles, None if origin is None else origin.as_text)
        Preparation(self, frames, columns, classes, predicts).complete(model, list(map(str, as_list(features))), seed)
        self.notes = list(dict.fromkeys([*([] if self.has_train else [_ALL_HOLD_OUT]), *self.notes, *self.model.notes]))

    @property
    def test(self) -> Sample:
        return self.samples["test"]

    @property
    def train(self) -> Sample:
        """The model's training rows. Asking for them where they were not given skips the check."""
        if "train" not in self.samples:
            raise NotApplicable("The model's training rows were not given.")
        return self.samples["train"]

    @property
    def has_train(self) -> bool:
        return "train" in self.samples

    @property
    def holdouts(self) -> list[Sample]:
        """The test sample and any further ones."""
        return [sample for name, sample in self.samples.items() if name != "train"]

    @property
    def private(self) -> set[str]:
        """Columns whose values must never reach a table, a sentence or a log."""
        return {*self.roles.ignore, *self.identifiers, *filter(None, [self.roles.group])}

    @property
    def features(self) -> Schema:
        """The columns to search and show: the model's inputs, then those it does not use. None is private."""
        unused = self.schema.without([*self.model.schema.names, *self.set_aside])
        return self.schema.select([*self.model.schema.names, *naturally_ordered(unused.names)]).without(self.private)

    @property
    def benchmark_features(self) -> Schema:
        """The model's own inputs, so that a comparison is like for like, less what must not be trained on."""
        return self.trainable(self.model.schema.names)

    @property
    def model_fingerprint(self) -> str:
        return self.origin.model_fingerprint

    def describe(self) -> dict[str, Any]:
        """What was validated, in plain values that are safe to circulate."""
        return {
            "model": self.model.description,
            "trained_here": self.trained_here,
            "task": self.task.name,
            "target": self.target.name,
            "classes": list(self.task.classes),
            "inputs": self.model.schema.names,
            "scores_only": bool(self.model.cannot_predict),
            "rows": {name: len(sample) for name, sample in self.samples.items()},
            "sources": dict(self.origin.sources),
            "benchmarks": list(self.benchmarks),
            **{role: getattr(self.roles, role) for role in ("weight", "exposure", "offset", "time", "group")},
            "protected": list(self.roles.protected),
            "threshold": self.decision.threshold,
            "monotone": dict(self.monotone),
            "outcome_mean": {
                name: float(each.design.shares @ each.y) if each.has_outcomes else None
                for name, each in self.samples.items()
                # Several classes have no mean, and None says that the outcomes have not arrived.
                if self.task.name != "multiclass" or not each.has_outcomes
            },
            "notes": list(self.notes),
        }

    @property
    def set_aside(self) -> set[str]:
        """Columns that are no feature, unless a fitted model asks for them."""
        rating = self.decision.rating
        rated = (rating.column, rating.previous, rating.exposure) if rating else ()
        return {*self.roles.reserved, *filter(None, rated)}

    def trainable(self, names: Sequence[str]) -> Schema:
        """Those of these columns that a model trained here may take."""
        inputs = self.schema.select(names).without([*self.roles.protected, *self.private])
        return inputs.without(column.name for column in inputs if column.kind == "datetime")


def _by_name(train: Any, test: Any, samples: Mapping[str, Any]) -> dict[str, Any]:
    if taken := {"train", "test"} & set(samples):
        raise BadInput(f"A further sample cannot be called '{min(taken)}'.")
    return ({} if train is None else {"train": train}) | {"test": test} | {str(n): f for n, f in samples.items()}


_ALL_HOLD_OUT = (
    "No training rows were given, so every row is taken as hold-out: if the model was fitted on any of them, "
    "its figures are too good. Benchmarks are cross-fitted."
)
