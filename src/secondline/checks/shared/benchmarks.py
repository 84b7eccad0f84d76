"""The fitted benchmarks, with honest predictions for the hold-out rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from secondline.case.case import Case
from secondline.checks.step import Context, Part, Resource
from secondline.core.arrays import Floats, Ints
from secondline.core.errors import NotApplicable
from secondline.core.schema import Schema
from secondline.data.sample import Sample
from secondline.models.benchmarks import fit_benchmark, title_of
from secondline.models.benchmarks.search import Fitted
from secondline.models.estimator import EstimatorModel

FOLDS = 5
FEWEST_ROWS = 50
FEWEST_OF_A_CLASS = 5


@dataclass(frozen=True)
class Benchmark:
    name: str
    model: EstimatorModel
    """Fitted to the training rows or, without them, to all folds of the test rows but the first."""
    predictions: dict[str, Floats]
    """By sample. Without training rows, each test row is predicted by a fit that did not see it."""
    settings: dict[str, Any]

    @property
    def title(self) -> str:
        return title_of(self.name)


def enough_to_train_on(case: Case) -> None:
    rows, inputs = fitting_rows(case)
    if not len(inputs):
        raise NotApplicable("No input is left to train on once protected and identifying columns are set aside.")
    if not rows.has_outcomes or len(rows) < FEWEST_ROWS:
        raise NotApplicable(f"Training another model needs at least {FEWEST_ROWS} rows with outcomes.")
    if case.task.classifies:
        rarest = np.bincount(rows.y.astype(int), minlength=len(case.task.classes)).min()
        if rarest < FEWEST_OF_A_CLASS:
            raise NotApplicable(f"Training another model needs at least {FEWEST_OF_A_CLASS} rows of each class.")


def fitting_parts(case: Case, names: tuple[str, ...]) -> list[Part]:
    return [(name, fold) for name in names for fold in range(1 if case.has_train else FOLDS)]


def fitting_rows(case: Case) -> tuple[Sample, Schema]:
    return case.samples.get("train", case.test), case.benchmark_features


def fit_part(context: Context[Any], part: Part) -> Fitted:
    name, fold = part
    rows, inputs = fitting_rows(context.case)
    if not context.case.has_train:
        rows = rows.take(_folds(context) != fold)
    return fit_benchmark(name, rows, inputs, context.case.task, context.seed(name, fold), context.case.monotone)


def collect(context: Context[Any], names: tuple[str, ...]) -> dict[str, Benchmark]:
    case, benchmarks = context.case, {}
    for name in names:
        first = context.done[name, 0]
        predictions = {key: first.model.score(sample) for key, sample in case.samples.items()}
        if not case.has_train:
            folds = _folds(context)
            for fold in np.unique(folds[folds > 0]).tolist():
                predictions["test"][folds == fold] = context.done[name, fold].model.score(case.test.take(folds == fold))
        benchmarks[name] = Benchmark(name, first.model, predictions, first.settings)
    return benchmarks


def _folds(context: Context[Any]) -> Ints:
    test = context.case.test
    return test.design.folds(FOLDS, context.rng("folds"), test.y)


def _any_listed(case: Case) -> None:
    if not case.benchmarks:
        raise NotApplicable("No benchmarks were asked for.")


BENCHMARKS: Resource[dict[str, Benchmark]] = Resource(
    name="benchmarks",
    requires=[_any_listed, enough_to_train_on],
    parts=lambda context: fitting_parts(context.case, context.case.benchmarks),
    work=fit_part,
    parts_read=fitting_rows,
    measure=lambda context: collect(context, context.case.benchmarks),
)
