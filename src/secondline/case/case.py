"""A model, its samples and the roles of the columns: all that a check sees."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from secondline.case.decision import Decision
from secondline.case.roles import Roles
from secondline.case.samples import build_samples
from secondline.core.arrays import Floats
from secondline.core.errors import BadInput, NotApplicable, nearest
from secondline.core.runtime import derive_seed
from secondline.core.schema import Schema
from secondline.core.words import counted
from secondline.data.identifiers import looks_like_identifier
from secondline.data.sample import Sample
from secondline.models.adapt import adapt
from secondline.models.benchmarks import fit_benchmark, known_benchmarks
from secondline.models.model import Model

Direction = Literal["increasing", "decreasing"]


class Case:
    """What is validated.

    `model` is a fitted estimator, a function from a DataFrame to predictions (for a binary task,
    probabilities of the event), or the name of a benchmark to train. Without `train`, every row is
    hold-out. `samples` are further named frames, such as an out-of-time one. Other keywords are the
    roles of the columns, as in a plan's `data`.
    """

    def __init__(
        self,
        model: Any,
        *,
        test: pd.DataFrame,
        train: pd.DataFrame | None = None,
        samples: Mapping[str, pd.DataFrame] | None = None,
        features: Sequence[str] | None = None,
        monotone: Mapping[str, Direction] | None = None,
        feature_groups: Mapping[str, Sequence[str]] | None = None,
        threshold: float | None = None,
        decision: Decision | Mapping[str, Any] | None = None,
        benchmarks: Sequence[str] = (),
        seed: int = 0,
        **roles: Any,
    ) -> None:
        self.roles = Roles.parse(roles, "Case")
        frames = ({} if train is None else {"train": train}) | {"test": test} | dict(samples or {})
        self.target, self.samples = build_samples(frames, self.roles)
        self.task = self.target.task
        self.schema = self.test.schema
        self.identifiers = self._find_identifiers()
        self.trained_here = model if isinstance(model, str) else None
        self.benchmarks = tuple(name for name in known_benchmarks(benchmarks) if name != self.trained_here)
        self.monotone = dict(monotone or {})
        self.feature_groups = {name: tuple(members) for name, members in (feature_groups or {}).items()}
        self._require_columns([*(features or ()), *self.monotone, *sum(self.feature_groups.values(), ())])
        given = dict(decision or {}) | ({} if threshold is None else {"threshold": threshold})
        self.decision = Decision.parse(given, "decision")
        self.model = self._model(model, features, seed)
        self.predictions = {name: self._predict(sample) for name, sample in self.samples.items()}
        """The model's own predictions for each sample."""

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
        unused = self.schema.without([*self.model.schema.names, *self.roles.reserved])
        return self.schema.select([*self.model.schema.names, *unused.names]).without(self.private)

    @property
    def benchmark_features(self) -> Schema:
        """The model's own inputs, so that a comparison is like for like, less what must not be trained on."""
        return self._trainable(self.model.schema.names)

    def describe(self) -> dict[str, Any]:
        """What was validated, in plain values that are safe to circulate."""
        return {
            "model": self.model.description,
            "trained_here": self.trained_here,
            "task": self.task.name,
            "target": self.target.name,
            "classes": list(self.task.classes),
            "inputs": self.model.schema.names,
            "rows": {name: len(sample) for name, sample in self.samples.items()},
            "benchmarks": list(self.benchmarks),
            "notes": [] if self.has_train else [_ALL_HOLD_OUT],
        }

    def _trainable(self, names: Sequence[str]) -> Schema:
        inputs = self.schema.select(names).without([*self.roles.protected, *self.private])
        return inputs.without(column.name for column in inputs if column.kind == "datetime")

    def _find_identifiers(self) -> tuple[str, ...]:
        return tuple(
            column.name
            for column in self.schema.without(self.roles.reserved)
            if looks_like_identifier(column, np.concatenate([s.column(column.name) for s in self.samples.values()]))
        )

    def _require_columns(self, names: Sequence[str]) -> None:
        for name in names:
            if name not in self.schema:
                raise BadInput(f"The data has no column '{name}'.{nearest(name, self.schema.names)}")

    def _model(self, model: Any, features: Sequence[str] | None, seed: int) -> Model:
        offered = features or self.schema.without(self.roles.reserved).names
        if not isinstance(model, str):
            return adapt(model, self.schema, self.target, offered)
        known_benchmarks([model])
        if not self.has_train:
            raise BadInput(f"Training a {model} model needs training rows.")
        return fit_benchmark(model, self.train, self._trainable(offered), self.task, derive_seed(seed, model)).model

    def _predict(self, sample: Sample) -> Floats:
        try:
            predictions = self.model.score(sample)
        except Exception as error:
            raise BadInput(f"The model cannot score the {sample.name} data: {str(error).splitlines()[0]}") from error
        invalid = ~np.isfinite(predictions)
        if self.task.classifies:
            invalid |= (predictions < 0) | (predictions > 1)
        if invalid.any():
            rows = counted(int(invalid.reshape(len(sample), -1).any(axis=1).sum()), "row")
            raise BadInput(f"The model's predictions are missing or impossible in {rows} of the {sample.name} data.")
        return predictions


_ALL_HOLD_OUT = (
    "No training rows were given, so every row is taken as hold-out: if the model was fitted on any of them, "
    "its figures are too good. Benchmarks are cross-fitted."
)
