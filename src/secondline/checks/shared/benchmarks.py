"""The fitted benchmarks, with honest predictions for the hold-out rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from secondline.case.case import Case
from secondline.checks.step import Context, Part, Resource
from secondline.core.arrays import Floats, Ints
from secondline.core.errors import NotApplicable
from secondline.core.schema import Schema
from secondline.core.settings import Settings
from secondline.data.sample import Sample
from secondline.models.benchmarks import fit_benchmark, title_of
from secondline.models.benchmarks.search import FEWEST_OF_A_CLASS, Fitted, with_every_class
from secondline.models.estimator import EstimatorModel

FOLDS = 5
FEWEST_ROWS = 50


class FittingSettings(Settings):
    most_rows: int = Field(1_000_000, ge=FEWEST_ROWS)
    """Each model is fitted to a random sample of at most this many rows."""


@dataclass(frozen=True)
class Benchmark:
    name: str
    model: EstimatorModel
    """Fitted to the training rows or, without them, to all folds of the test rows but the first."""
    predictions: dict[str, Floats]
    """By sample. Without training rows, each test row is predicted by a fit that did not see it.

    Training rows beyond `most_rows`, which the fit did not see, have NaN.
    """
    settings: dict[str, Any]
    note: str = ""
    """Says so if it was fitted to a sample of the rows."""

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


def fit_part(context: Context[Any], part: Part) -> tuple[Fitted, Floats | None]:
    """The fit, and its predictions for the training rows if there are any."""
    (name, fold), case = part, context.case
    rows, inputs = fitting_rows(case)
    offered = np.arange(len(rows)) if case.has_train else np.flatnonzero(_folds(context) != fold)
    chosen = offered[with_every_class(rows.y[offered], case.task, context.settings.most_rows, context.rng("rows"))]
    used = rows if len(chosen) == len(rows) else rows.take(chosen)
    fitted = fit_benchmark(name, used, inputs, case.task, context.seed(name, fold), case.monotone)
    if not case.has_train:
        return fitted, None
    scores = fitted.model.score(used)
    predictions = np.full((len(rows), *scores.shape[1:]), np.nan)
    predictions[chosen] = scores
    return fitted, predictions


def collect(context: Context[Any], names: tuple[str, ...]) -> dict[str, Benchmark]:
    case, most, benchmarks = context.case, context.settings.most_rows, {}
    offered = len(case.train) if case.has_train else len(case.test) * (FOLDS - 1) // FOLDS
    note = f"Other models are fitted to a random {most:,} of {offered:,} rows, so their gains may be understated."
    for name in names:
        first, on_train = context.done[name, 0]
        predictions = {} if on_train is None else {"train": on_train}
        predictions |= {sample.name: first.model.score(sample) for sample in case.holdouts}
        if not case.has_train:
            folds = _folds(context)
            for fold in np.unique(folds[folds > 0]).tolist():
                model = context.done[name, fold][0].model
                predictions["test"][folds == fold] = model.score(case.test.take(folds == fold))
        benchmarks[name] = Benchmark(name, first.model, predictions, first.settings, note if most < offered else "")
    return benchmarks


def _folds(context: Context[Any]) -> Ints:
    test = context.case.test
    return test.design.folds(FOLDS, context.rng("folds"), test.y)


def _any_listed(case: Case) -> None:
    if not case.benchmarks:
        raise NotApplicable("No benchmarks were asked for.")


BENCHMARKS: Resource[dict[str, Benchmark]] = Resource(
    name="benchmarks",
    settings=FittingSettings,
    requires=[_any_listed, enough_to_train_on],
    parts=lambda context: fitting_parts(context.case, context.case.benchmarks),
    work=fit_part,
    parts_read=fitting_rows,
    measure=lambda context: collect(context, context.case.benchmarks),
)
