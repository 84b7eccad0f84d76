"""A model, its samples and the roles of the columns: all that a check sees."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd

from secondline.case import conventions, guards
from secondline.case.assembly import (
    Columns,
    find_identifiers,
    infinity_notes,
    learn_inputs,
    merging_notes,
    model_inputs,
)
from secondline.case.decision import Decision
from secondline.case.origin import Origin
from secondline.case.roles import Roles
from secondline.case.samples import build_sample, checked_frames, exposure_of, find_target
from secondline.case.spellings import levels_of_their_own
from secondline.core.errors import BadInput, NotApplicable, nearest
from secondline.core.lists import as_list
from secondline.core.runtime import derive_seed
from secondline.core.schema import Schema
from secondline.core.words import listed
from secondline.data.limits import MOST_LEVELS
from secondline.data.sample import Sample
from secondline.data.typing import Known, holds
from secondline.models.adapt import Received, Scores, receive
from secondline.models.benchmarks import fit_benchmark, known_benchmarks
from secondline.models.estimator import EstimatorModel
from secondline.models.exposed import ExposedModel
from secondline.models.model import Model, fitting_weights
from secondline.models.untrained import UntrainedModel

Direction = Literal["increasing", "decreasing"]


class Case:
    """What is validated.

    `model` is a fitted estimator, booster or statsmodels result, a function from a DataFrame to predictions
    (for a binary task, probabilities of the event), the name of a benchmark to train, or None with `scores`.
    Without `train`, every row is hold-out. `samples` are further named frames, such as an out-of-time one.
    `features`, `classes`, `predicts`, `monotone` and `feature_groups` are as in a plan's `model`. Other
    keywords are the roles of the columns, as in its `data`.
    """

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
        self.feature_groups = {name: tuple(map(str, as_list(each))) for name, each in (feature_groups or {}).items()}
        given = dict(decision or {}) | ({} if threshold is None else {"threshold": threshold})
        self.decision = Decision.parse(given, "decision")

        frames = checked_frames(_by_name(train, test, samples or {}), self.roles)
        self.layouts = {name: {str(c): holds(frame[c]) for c in frame.columns} for name, frame in frames.items()}
        """For each sample, what every column of its own frame holds: numbers, text, dates or nothing."""
        columns = Columns.of(frames, self.roles, None if origin is None else origin.as_text)
        received = self._receive(model)
        self.target = find_target(frames, self.roles, classes or (received.signature.classes if received else ()))
        self.task = self.target.task
        inputs = self._inputs(received, columns, None if features is None else list(map(str, as_list(features))))
        self.decision.require_fit(self.task, columns.names, self.feature_groups)
        self.known: dict[str, Known] = {}
        """What the model knows of its categorical inputs."""
        if received:
            self._meet(received, frames, columns, inputs, classes, predicts)
        else:
            self._build_samples(frames, columns)
            self._score_with(self._train(inputs, seed))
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
        unused = self.schema.without([*self.model.schema.names, *self._set_aside])
        return self.schema.select([*self.model.schema.names, *_by_natural_order(unused.names)]).without(self.private)

    @property
    def benchmark_features(self) -> Schema:
        """The model's own inputs, so that a comparison is like for like, less what must not be trained on."""
        return self._trainable(self.model.schema.names)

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
                name: float(each.design.shares @ each.y)
                if each.has_outcomes and self.task.name != "multiclass"
                else None
                for name, each in self.samples.items()
            },
            "notes": list(self.notes),
        }

    @property
    def _set_aside(self) -> set[str]:
        """Columns that are no feature, unless a fitted model asks for them."""
        rating = self.decision.rating
        rated = (rating.column, rating.previous, rating.exposure) if rating else ()
        return {*self.roles.reserved, *filter(None, rated)}

    def _trainable(self, names: Sequence[str]) -> Schema:
        inputs = self.schema.select(names).without([*self.roles.protected, *self.private])
        return inputs.without(column.name for column in inputs if column.kind == "datetime")

    def _receive(self, model: Any) -> Received | None:
        if (model is None) == (not self.roles.scores):
            raise BadInput("Give either a model, or `scores` to name the column of its predictions.")
        return None if self.trained_here else receive(Scores(self.roles.scores) if model is None else model)

    def _inputs(self, received: Received | None, columns: Columns, features: list[str] | None) -> list[str]:
        for name, direction in self.monotone.items():
            if direction not in ("increasing", "decreasing"):
                raise BadInput(f"monotone: '{name}' must be increasing or decreasing, and is '{direction}'.")
        for sample, layout in self.layouts.items():
            present = [name for name in layout if name != self.roles.target]
            for name in [*(features or ()), *self.monotone, *sum(self.feature_groups.values(), ())]:
                if name == self.roles.target:
                    raise BadInput(f"The target '{name}' cannot also be a feature.")
                if name not in present:
                    raise BadInput(f"The {sample} data has no column '{name}'.{nearest(name, present)}")
            if received:
                received.own_names([*present, self.roles.target], f"the {sample} data")
        offered = features or [name for name in columns.names if name not in self._set_aside]
        if not features and (received is None or self.roles.scores):
            offered = _by_natural_order(offered)
        everywhere = set(columns.names) | {self.roles.target}
        if partial := sorted({name for layout in self.layouts.values() for name in layout} - everywhere):
            self.notes.append(f"Not examined, since some samples lack them: {listed(partial)}.")
        return model_inputs(received, columns, offered, bool(features), self.target) if received else offered

    def _meet(
        self,
        received: Received,
        frames: Mapping[str, pd.DataFrame],
        columns: Columns,
        inputs: list[str],
        classes: Sequence[Any],
        predicts: str | None,
    ) -> None:
        """Code the samples as a fitted model knows them, score them, and test what was assumed of it."""
        earlier = list(self.notes)

        def assemble(known: dict[str, Known]) -> None:
            self.known, self.notes = known, list(earlier)
            self._build_samples(frames, columns)
            self._score_with(self._adapt(received, inputs, classes, predicts))

        assemble(learn_inputs(received, columns.only(inputs), self.target, classes))
        sample = next((each for each in self.samples.values() if each.has_outcomes), None)
        if sample is not None and (apart := levels_of_their_own(self, sample, frames[sample.name])):
            assemble(self.known | apart)
            self.notes.append(f"In {listed(apart)}, like spellings stay apart, since their outcomes differ.")
        self.notes += conventions.confirm(self, received, classes, predicts)

    def _score_with(self, model: Model) -> None:
        self.model = model
        self.predictions = {
            name: guards.checked_predictions(model, sample, self.private, self.origin.version_clash)
            for name, sample in self.samples.items()
        }
        """The model's own predictions for each sample."""

    def _build_samples(self, frames: Mapping[str, pd.DataFrame], columns: Columns) -> None:
        self.schema = columns.schema(self.known)
        self.samples: dict[str, Sample] = {}
        before = 0
        for name, frame in frames.items():
            rows = self.origin.positions.get(name)
            self.samples[name], notes = build_sample(name, frame, self.schema, self.target, self.roles, rows, before)
            self.notes += notes
            before += len(frame)
        values = [each.values for each in self.samples.values()]
        self.identifiers = find_identifiers(columns, self.schema, values)
        for column in self.schema.without(self.private):
            if len(column.levels) > MOST_LEVELS:
                raise BadInput(
                    f"The column '{column.name}' has {len(column.levels):,} levels, and the limit is {MOST_LEVELS:,}: "
                    "list it under `ignore`, or name it as the `group`."
                )
        self.notes += merging_notes(columns, self.schema, self.private) + infinity_notes(self.schema, values)
        if self.identifiers:
            self.notes.append(f"Taken for identifiers, and never shown: {listed(sorted(self.identifiers))}.")
        if exposure := exposure_of(self.roles, self.target):
            self.notes += [] if self.task.classifies else [_per_unit(exposure.column, exposure.is_offset)]

    def _train(self, offered: Sequence[str], seed: int) -> Model:
        name, inputs = str(self.trained_here), self._trainable(offered)
        if not self.has_train:
            raise BadInput(f"Training a {name} model needs training rows.")
        if not len(inputs):
            raise BadInput("No column is left to train on, once those with other roles are set aside.")
        if np.ptp(self.train.y) == 0:
            raise BadInput(f"The target '{self.target.name}' is constant in the training rows.")
        if self.roles.offset and self.task.classifies:
            inputs = Schema((*inputs.without([self.roles.offset]).columns, self.schema[self.roles.offset]))
        if self.origin.skip_training:
            return UntrainedModel(name, inputs, self.task, self.train)
        try:
            return fit_benchmark(name, self.train, inputs, self.task, derive_seed(seed, name), self.monotone).model
        except NotApplicable as reason:
            raise BadInput(f"A {name} model cannot be trained. {reason}") from None

    def _adapt(self, received: Received, inputs: list[str], classes: Sequence[Any], predicts: str | None) -> Model:
        for name in self.roles.scores:
            if self.schema[name].kind != "numeric":
                raise BadInput(f"The scores in '{name}' must be numbers.")
        model = received.model(self.schema.select(inputs), self.target, classes)
        if model.bare:
            self.notes.append(f"The model knows no column names, and receives in this order: {listed(inputs, 30)}.")
        exposure = exposure_of(self.roles, self.target)
        if predicts and not exposure:
            raise BadInput("`predicts` needs an `exposure` or an `offset`.")
        totals = exposure and (predicts or conventions.usual_output(model, exposure.column)) == "total"
        uneven = fitting_weights(self.samples.get("train", self.test)) is not None
        if isinstance(model, EstimatorModel) and uneven and (self.roles.weight or not totals):
            model.cannot_refit = model.cannot_refit or model.cannot_weigh
        return ExposedModel(model, exposure, self.schema) if exposure and totals != self.task.classifies else model


def _by_name(train: Any, test: Any, samples: Mapping[str, Any]) -> dict[str, Any]:
    if taken := {"train", "test"} & set(samples):
        raise BadInput(f"A further sample cannot be called '{min(taken)}'.")
    return ({} if train is None else {"train": train}) | {"test": test} | {str(n): f for n, f in samples.items()}


def _by_natural_order(names: Iterable[str]) -> list[str]:
    """So that the order of a file's columns changes no figure. x2 comes before x10."""
    return sorted(names, key=lambda name: (re.sub(r"\d+", lambda m: m[0].zfill(12), name.casefold()), name))


def _per_unit(column: str, is_offset: bool) -> str:
    if is_offset:
        return f"Outcomes and predictions are shown with the offset '{column}' taken out."
    return f"Outcomes and predictions are shown for one unit of '{column}', and rows are weighted by it."


_ALL_HOLD_OUT = (
    "No training rows were given, so every row is taken as hold-out: if the model was fitted on any of them, "
    "its figures are too good. Benchmarks are cross-fitted."
)
