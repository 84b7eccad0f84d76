"""Which samples are compared, and their rows put together."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from secondline.case.case import Case
from secondline.checks.shared.rows import FEWEST_UNITS, Selection
from secondline.checks.step import Context, Part
from secondline.core.arrays import Floats, Ints, Mask
from secondline.core.errors import NotApplicable
from secondline.core.runtime import derive_seed
from secondline.core.schema import Schema
from secondline.data.sample import Sample
from secondline.stats.design import Design


def two_samples(case: Case) -> None:
    if len(case.samples) < 2:
        raise NotApplicable("Drift needs training rows, or a further sample to compare with the test rows.")


def input_pairs(case: Case) -> list[Part]:
    """Each hold-out sample after its baseline: the training rows or, without them, the test rows."""
    baseline = "train" if case.has_train else "test"
    return [(baseline, sample.name) for sample in case.holdouts if sample.name != baseline]


def outcome_pairs(case: Case) -> list[Part]:
    """Samples with outcomes. Further ones face the test rows, where the model's loss is honest."""
    known = [name for name, sample in case.samples.items() if sample.has_outcomes]
    pairs = [("test" if "test" in known and name != "test" else "train", name) for name in known if name != "train"]
    return [pair for pair in pairs if pair[0] in known]


def shown_inputs(case: Case) -> Schema:
    return case.model.schema.without(case.private)


@dataclass(frozen=True)
class Pair:
    """The baseline's rows, then the newer sample's. Each sample's weights average one."""

    selections: dict[str, Selection]
    old: Sample
    new: Sample

    @classmethod
    def of(cls, context: Context[Any], names: Part, selections: dict[str, Selection] | None = None) -> "Pair":
        """Without `selections`, each sample is cut to the check's setting `rows`."""
        samples, most = context.case.samples, context.settings.rows
        streams = {name: np.random.default_rng(derive_seed(context.run_seed, "drift", name)) for name in names}
        selections = selections or {name: Selection.of(samples[name], most, streams[name]) for name in names}
        return cls(selections, *(selections[name].rows(samples[name]) for name in names))

    @cached_property
    def is_new(self) -> Mask:
        return np.arange(len(self.old) + len(self.new)) >= len(self.old)

    @cached_property
    def design(self) -> Design:
        old, new = self.old.design, self.new.design
        groups = None if old.groups is None else np.append(old.groups, np.asarray(new.groups))
        return Design(np.append(old.shares * len(old), new.shares * len(new)), groups)

    @cached_property
    def y(self) -> Floats:
        return np.append(self.old.y, self.new.y)

    def matrix(self, schema: Schema) -> Floats:
        return np.vstack([self.old.matrix(schema), self.new.matrix(schema)])

    def joined(self, by_sample: dict[str, Floats]) -> Floats:
        """Values that are given for each whole sample."""
        return np.concatenate([by_sample[name][each.positions] for name, each in self.selections.items()])

    def halves(self, rng: np.random.Generator) -> Ints:
        return self.design.folds(2, rng, self.is_new)

    @property
    def notes(self) -> list[str]:
        return [each.note for each in self.selections.values() if each.note]

    @property
    def too_few(self) -> bool:
        return min(self.old.design.effective_size, self.new.design.effective_size) < FEWEST_UNITS
