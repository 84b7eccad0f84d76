"""Calibrate every method on half of the test rows, and apply it to the other half and to further samples."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from pydantic import Field

from secondline.case.case import Case
from secondline.checks import requirements
from secondline.checks.shared.rows import sampling_note
from secondline.checks.step import Context, Resource
from secondline.checks.uncertainty import methods
from secondline.checks.uncertainty.methods import Bands
from secondline.core.arrays import Floats, Ints, Mask, draw_rows
from secondline.core.errors import NotApplicable
from secondline.core.settings import Settings
from secondline.core.words import counted, percent
from secondline.data.sample import Sample
from secondline.stats.conformal import conformal_quantile
from secondline.stats.hashes import row_hashes
from secondline.stats.proportions import Proportion

MOST_QUANTILE_ROWS = 20_000
FEWEST_QUANTILE_ROWS = 60
HONEST_TRAINING_LOSS = 0.9
"""Training residuals show the real spread when their loss is at least this share of the hold-out rows'."""

Method = Callable[[Sample, Floats], Bands]


class ConformalSettings(Settings):
    level: float = Field(0.9, gt=0, lt=1)
    """The share of outcomes that intervals and sets should hold."""
    most_rows: int = Field(200_000, ge=100)
    """Above this, a random sample of each hold-out sample's rows is used."""


@dataclass(frozen=True)
class Applied:
    sample: Sample
    rows: Ints
    """Their positions in the whole sample."""
    predictions: Floats
    bands: dict[str, Bands]
    """By method."""


@dataclass(frozen=True)
class Conformal:
    level: float
    calibration: Applied
    calibration_units: float
    evaluated: dict[str, Applied]
    """The test rows that were not used to calibrate, and every further sample."""
    notes: list[str]
    sampling: list[str]
    """Notes on the samples that were too large to use whole."""

    @property
    def main(self) -> str:
        """The method that the stage's headline figures and findings rest on."""
        return next(iter(self.calibration.bands))

    @property
    def what(self) -> str:
        return "prediction set" if self.main == "sets" else "interval"

    @property
    def adaptive(self) -> str:
        """The method whose widths say most about a single row."""
        return next((name for name in ("cqr", "class_sets") if name in self.calibration.bands), self.main)


def measure(context: Context[ConformalSettings]) -> Conformal:
    case, level, notes, sampling = context.case, context.settings.level, list[str](), list[str]()

    def rows_of(sample: Sample) -> Ints:
        most = context.settings.most_rows
        if len(sample) <= most:
            return np.arange(len(sample))
        sampling.append(sampling_note(most, len(sample), sample.name))
        return draw_rows(len(sample), most, context.rng(sample.name))

    rows = rows_of(case.test)
    if (copies := _copies_of_training_rows(case, rows)).any():
        notes.append(f"Copies of training rows are left out: {counted(int(copies.sum()), 'test row')}.")
        rows = rows[~copies]
    if len(rows) < 2:
        raise NotApplicable("Calibration needs test rows that the model was not trained on.")
    strata = case.test.y[rows] if case.task.classifies else None
    first = case.test.design.take(rows).folds(2, context.rng("halves"), strata) == 0
    held = case.test.take(rows[first])
    if first.all() or math.isinf(conformal_quantile(held.y, level, held.design)):
        needed = 2 * math.ceil(level / (1 - level) - 1e-9)
        raise NotApplicable(f"Too few rows to tell: a level of {percent(level)} needs {needed} independent test rows.")
    predictions = case.predictions["test"][rows[first]]
    calibrated = (_sets if case.task.classifies else _intervals)(context, held, predictions, notes)

    def apply(sample: Sample, chosen: Ints) -> Applied:
        own = case.predictions[sample.name][chosen]
        return Applied(sample, chosen, own, {name: method(sample, own) for name, method in calibrated.items()})

    calibration = apply(held, rows[first])
    units = Proportion.of(next(iter(calibration.bands.values())).covered, held.design).size
    measured = {s: rows[~first] if s.name == "test" else rows_of(s) for s in case.holdouts}
    evaluated = {s.name: apply(s.take(chosen), chosen) for s, chosen in measured.items()}
    notes.insert(0, f"{counted(len(held), 'test row')} calibrate, and the other {int((~first).sum()):,} measure.")
    return Conformal(level, calibration, units, evaluated, notes, sampling)


def _copies_of_training_rows(case: Case, rows: Ints) -> Mask:
    """Which of these test rows equal a training row, unless the training rows equal each other about as often."""
    if not case.has_train or not len(case.model.schema):
        return np.zeros(len(rows), dtype=bool)
    known, new = (row_hashes([*map(s.column, case.model.schema.names), s.y]) for s in (case.train, case.test))
    known.sort()
    copies = known[np.searchsorted(known, new[rows]).clip(max=len(known) - 1)] == new[rows]
    twins = known[1:] == known[:-1]
    natural = np.mean(np.append(twins, False) | np.append(False, twins))
    return copies & (copies.mean() > natural + 4 * math.sqrt(natural / len(rows)))


def _sets(context: Context[ConformalSettings], held: Sample, own: Floats, notes: list[str]) -> dict[str, Method]:
    task, level = context.case.task, context.settings.level
    overall, by_class = (methods.class_thresholds(task, held, own, level, each) for each in (False, True))
    if np.isinf(by_class).any():
        notes.append("A class with too few calibration rows is put in every set that is calibrated by class.")
    return {
        "sets": lambda sample, predictions: methods.sets(task, sample.y, predictions, overall),
        "class_sets": lambda sample, predictions: methods.sets(task, sample.y, predictions, by_class),
    }


def _intervals(context: Context[ConformalSettings], held: Sample, own: Floats, notes: list[str]) -> dict[str, Method]:
    case, task, level = context.case, context.case.task, context.settings.level
    reach = conformal_quantile(np.abs(held.y - own), level, held.design)
    split: dict[str, Method] = {"split": lambda sample, f: methods.intervals(task, sample.y, f - reach, f + reach)}
    if _training_residuals_are_honest(case, held, own):
        fitting, fitted, source = case.train, case.predictions["train"], "the training rows"
    else:
        spent = held.design.folds(3, context.rng("quantiles")) > 0
        fitting, fitted, source = held.take(spent), own[spent], "two thirds of the calibration rows"
        held, own = held.take(~spent), own[~spent]
    if len(fitting) < FEWEST_QUANTILE_ROWS or math.isinf(conformal_quantile(held.y, level, held.design)):
        notes.append("The rows are too few for quantile regression.")
        return split
    chosen = draw_rows(len(fitting), MOST_QUANTILE_ROWS, context.rng("fitting"))
    notes.append(f"Quantiles of the residuals are fitted on {len(chosen):,} rows, from {source}.")
    spread = methods.ResidualQuantiles(case.features, fitting.take(chosen), fitted[chosen], level, context.seed())
    low, high = spread.ends(held, own)
    margin = conformal_quantile(np.maximum(low - held.y, held.y - high), level, held.design)

    def widened(by: float) -> Method:
        def method(sample: Sample, predictions: Floats) -> Bands:
            low, high = spread.ends(sample, predictions)
            return methods.intervals(task, sample.y, low - by, high + by)

        return method

    return split | {"cqr": widened(margin), "quantile": widened(0.0)}


def _training_residuals_are_honest(case: Case, held: Sample, own: Floats) -> bool:
    if not case.has_train or not case.train.has_outcomes:
        return False
    training = case.train.design.shares @ np.abs(case.train.y - case.predictions["train"])
    return bool(training**2 >= HONEST_TRAINING_LOSS * (held.design.shares @ np.abs(held.y - own)) ** 2)


CONFORMAL: Resource[Conformal] = Resource(
    name="uncertainty.calibration", settings=ConformalSettings, requires=[requirements.outcomes], measure=measure
)
