"""The steps from a model and frames to a Case's samples, adapted model and predictions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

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
    naturally_ordered,
)
from secondline.case.samples import build_sample, exposure_of, find_target
from secondline.case.spellings import levels_of_their_own
from secondline.core.errors import BadInput, NotApplicable, nearest
from secondline.core.runtime import derive_seed
from secondline.core.schema import Schema
from secondline.core.words import listed
from secondline.data.exposure import Exposure
from secondline.data.limits import MOST_LEVELS
from secondline.data.typing import Known
from secondline.models.adapt import Received, Scores, receive
from secondline.models.benchmarks import fit_benchmark
from secondline.models.estimator import EstimatorModel
from secondline.models.exposed import ExposedModel
from secondline.models.model import Model, fitting_weights
from secondline.models.untrained import UntrainedModel

if TYPE_CHECKING:
    from secondline.case.case import Case


@dataclass(frozen=True)
class Preparation:
    """Fills in a Case that so far holds only settings. The frames go when this does."""

    case: "Case"
    frames: Mapping[str, pd.DataFrame]
    columns: Columns
    classes: Sequence[Any]
    predicts: str | None

    def complete(self, model: Any, features: list[str], seed: int) -> None:
        case, scores = self.case, self.case.roles.scores
        if (model is None) == (not scores):
            raise BadInput("Give either a model, or `scores` to name the column of its predictions.")
        received = None if case.trained_here else receive(Scores(scores) if model is None else model)
        classes = self.classes or (received.signature.classes if received else ())
        case.target = find_target(self.frames, case.roles, classes)
        case.task = case.target.task
        inputs = self._inputs(received, features)
        case.decision.require_fit(case.task, self.columns.names, case.feature_groups)
        if received:
            self._meet(received, inputs)
        else:
            self._code_samples({})
            self._score_with(self._trained(inputs, seed))

    def _inputs(self, received: Received | None, features: list[str]) -> list[str]:
        case, target = self.case, self.case.roles.target
        for sample, layout in case.layouts.items():
            present = [name for name in layout if name != target]
            for name in [*features, *case.monotone, *sum(case.feature_groups.values(), ())]:
                if name == target:
                    raise BadInput(f"The target '{name}' cannot also be a feature.")
                if name not in layout:
                    raise BadInput(f"The {sample} data has no column '{name}'.{nearest(name, present)}")
            if received:
                received.own_names([*present, target], f"the {sample} data")
        shared, set_aside = self.columns.names, case.set_aside
        offered = features or [name for name in shared if name not in set_aside]
        if not features and (received is None or case.roles.scores):
            offered = naturally_ordered(offered)
        if partial := sorted({name for layout in case.layouts.values() for name in layout} - {*shared, target}):
            case.notes.append(f"Not examined, since some samples lack them: {listed(partial)}.")
        return model_inputs(received, self.columns, offered, bool(features), case.target) if received else offered

    def _meet(self, received: Received, inputs: list[str]) -> None:
        """Code the samples as a fitted model knows them, score them, and test what was assumed of it."""
        case, earlier = self.case, list(self.case.notes)
        self._code_samples(learn_inputs(received, self.columns.only(inputs), case.target, self.classes))
        self._score_with(self._adapted(received, inputs))
        sample = next((each for each in case.samples.values() if each.has_outcomes), None)
        if sample is not None and (apart := levels_of_their_own(case, sample, self.frames[sample.name])):
            case.notes, sample = earlier, None
            self._code_samples(case.known | apart)
            self._score_with(self._adapted(received, inputs))
            case.notes.append(f"In {listed(apart)}, like spellings stay apart, since their outcomes differ.")
        case.notes += conventions.confirm(case, received, self.classes, self.predicts)

    def _code_samples(self, known: dict[str, Known]) -> None:
        case, before = self.case, 0
        case.known, case.schema, case.samples = known, self.columns.schema(known), {}
        for name, frame in self.frames.items():
            rows = case.origin.positions.get(name)
            case.samples[name], notes = build_sample(name, frame, case.schema, case.target, case.roles, rows, before)
            case.notes += notes
            before += len(frame)
        samples = case.samples.values()
        case.identifiers = find_identifiers(
            self.columns, case.schema, lambda column: [sample.column(column.name) for sample in samples]
        )
        for column in case.schema.without(case.private):
            if len(column.levels) > MOST_LEVELS:
                raise BadInput(
                    f"The column '{column.name}' has {len(column.levels):,} levels, and the limit is {MOST_LEVELS:,}: "
                    "list it under `ignore`, or name it as the `group`."
                )
        case.notes += merging_notes(self.columns, case.schema, case.private)
        case.notes += infinity_notes(case.schema, [sample.values for sample in samples])
        if case.identifiers:
            case.notes.append(f"Taken for identifiers, and never shown: {listed(sorted(case.identifiers))}.")
        if (exposure := exposure_of(case.roles, case.target)) and not case.task.classifies:
            case.notes.append(_per_unit(exposure))

    def _score_with(self, model: Model) -> None:
        case = self.case
        case.model = model
        case.predictions = {
            name: guards.checked_predictions(model, sample, case.private, case.origin.version_clash)
            for name, sample in case.samples.items()
        }

    def _trained(self, offered: Sequence[str], seed: int) -> Model:
        case, offset = self.case, self.case.roles.offset
        name, inputs = str(case.trained_here), case.trainable(offered)
        if not case.has_train:
            raise BadInput(f"Training a {name} model needs training rows.")
        if not len(inputs):
            raise BadInput("No column is left to train on, once those with other roles are set aside.")
        if np.ptp(case.train.y) == 0:
            raise BadInput(f"The target '{case.target.name}' is constant in the training rows.")
        if offset and case.task.classifies:
            inputs = Schema((*inputs.without([offset]).columns, case.schema[offset]))
        if case.origin.skip_training:
            return UntrainedModel(name, inputs, case.task, case.train)
        try:
            return fit_benchmark(name, case.train, inputs, case.task, derive_seed(seed, name), case.monotone).model
        except NotApplicable as reason:
            raise BadInput(f"A {name} model cannot be trained. {reason}") from None

    def _adapted(self, received: Received, inputs: list[str]) -> Model:
        case = self.case
        for name in case.roles.scores:
            if case.schema[name].kind != "numeric":
                raise BadInput(f"The scores in '{name}' must be numbers.")
        model = received.model(case.schema.select(inputs), case.target, self.classes)
        if model.bare:
            case.notes.append(f"The model knows no column names, and receives in this order: {listed(inputs, 30)}.")
        exposure = exposure_of(case.roles, case.target)
        if self.predicts and not exposure:
            raise BadInput("`predicts` needs an `exposure` or an `offset`.")
        totals = exposure and (self.predicts or conventions.usual_output(model, exposure.column)) == "total"
        uneven = fitting_weights(case.samples.get("train", case.test)) is not None
        if isinstance(model, EstimatorModel) and uneven and (case.roles.weight or not totals):
            model.cannot_refit = model.cannot_refit or model.cannot_weigh
        return ExposedModel(model, exposure, case.schema) if exposure and totals != case.task.classifies else model


def _per_unit(exposure: Exposure) -> str:
    if exposure.is_offset:
        return f"Outcomes and predictions are shown with the offset '{exposure.column}' taken out."
    return f"Outcomes and predictions are shown for one unit of '{exposure.column}', and rows are weighted by it."
