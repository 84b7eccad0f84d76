"""Refit without some kind of row, and without as many rows taken at random, and score both on that kind."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from pydantic import Field

from secondline.checks.generalization.rivals import rival_names, rivals
from secondline.checks.shared.refit import refit_or_skip, refit_scores
from secondline.checks.shared.rows import sampling_note
from secondline.checks.step import Context, Part
from secondline.core.arrays import Floats, Ints, Mask
from secondline.core.errors import NotApplicable
from secondline.core.lists import Names
from secondline.core.schema import Column
from secondline.core.settings import Settings
from secondline.data.sample import Sample
from secondline.models.benchmarks import fit_benchmark, title_of
from secondline.models.model import Model

MODEL, NETWORK = "model", "ffnn"
FEWEST_SCORED = 20
FEWEST_FITTED = 50
FEWEST_VALUES = 5
SAME_SIZE = {True: 0.03, False: 0.25}
"""Random hold-outs share a refit when the rows left differ by less than this: for the model, and for benchmarks."""


class HoldOutSettings(Settings):
    benchmarks: Names | None = None
    """Which of the run's benchmarks are refitted too. By default, all."""
    most_rows: int = Field(50_000, ge=100)
    """The most training rows to refit on, and the most test rows to score. Beyond it, rows are drawn at random."""


@dataclass(frozen=True)
class HoldOut:
    name: str
    rows_like: str
    """Completes 'rows ...', as in 'rows with x1 above 3'."""
    features: tuple[str, ...]
    fitted: Ints
    """The rows of the study's pool that are left to fit on."""
    inside: Mask
    """Which of the study's scored rows are of the kind that was held out."""
    shuffle: int = 0
    """Which of the study's shuffles its random counterpart is cut from."""
    details: dict[str, Any] = field(default_factory=dict)
    """Further columns for its line in the table."""
    alleges: bool = True


@dataclass(frozen=True)
class Study:
    pool: Sample
    scored: Sample
    """Rows that no refit of the same hold-out sees."""
    holdouts: list[HoldOut]
    shuffles: list[Ints]
    """Rows of the pool in random order. A random hold-out keeps the first so many."""
    notes: list[str]

    def control(self, holdout: HoldOut, name: str) -> Part:
        """The random refit that this model's hold-out is set beside."""
        sizes = sorted(len(each.fitted) for each in self.holdouts if each.shuffle == holdout.shuffle)
        while len(holdout.fitted) not in (
            alike := [n for n in sizes if n <= sizes[0] * (1 + SAME_SIZE[name == MODEL])]
        ):
            sizes = sizes[len(alike) :]
        return "random", holdout.shuffle, alike[len(alike) // 2]

    def fits(self, names: Iterable[str]) -> dict[Part, list[str]]:
        """Each set of rows to fit on, with the models that are fitted to it."""
        fits: dict[Part, list[str]] = {}
        for name in names:
            parts = [("without", k) for k in range(len(self.holdouts))]
            for part in dict.fromkeys([*parts, *(self.control(each, name) for each in self.holdouts)]):
                fits.setdefault(part, []).append(name)
        return fits

    def rows(self, part: Part) -> Ints:
        return np.sort(self.shuffles[part[1]][: part[2]]) if part[0] == "random" else self.holdouts[part[1]].fitted


def is_graded(column: Column, sample: Sample) -> bool:
    """Whether a column has enough values for a trend that a model could carry further."""
    return column.kind == "numeric" and len(np.unique(sample.column(column.name))) >= FEWEST_VALUES


def shuffled(sample: Sample, rng: np.random.Generator) -> Ints:
    """The rows in random order, with those of one group together."""
    return np.argsort(rng.permutation(sample.design.unit_count)[sample.design.units], kind="stable")


def sampled(context: Context[Any], sample: Sample, notes: list[str]) -> Sample:
    most = context.settings.most_rows
    if len(sample) > most:
        notes.append(sampling_note(most, len(sample), sample.name))
    return sample.at_most(most, context.rng(sample.name))


def large_enough(holdouts: Iterable[HoldOut], what: str) -> list[HoldOut]:
    kept = [each for each in holdouts if each.inside.sum() >= FEWEST_SCORED and len(each.fitted) >= FEWEST_FITTED]
    if not kept:
        raise NotApplicable(f"No {what} has {FEWEST_SCORED} rows to score and leaves {FEWEST_FITTED} to fit on.")
    return kept


def contenders(context: Context[Any]) -> dict[str, str]:
    """Titles by name: the model under review, then the rivals that are refitted too."""
    chosen: Collection[str] | None = context.settings.benchmarks
    names = [name for name in rival_names(context) if chosen is None or name in chosen]
    return {MODEL: "Model"} | {name: title_of(name) for name in names}


def losses_after_refit(context: Context[Any], study: Study, part: Part) -> dict[str, Floats | None]:
    """For each model that is fitted to this part, the loss of every scored row, or None where it gives none."""
    case, rows = context.case, study.pool.take(study.rows(part))
    if part[0] == NETWORK:
        tune = partial(fit_benchmark, NETWORK, rows, case.benchmark_features, case.task, context.seed(NETWORK))
        return {NETWORK: _losses(lambda: tune().model, study.scored)}
    models = {MODEL: case.model} | {name: rival.model for name, rival in rivals(context).items()}
    names = study.fits(contenders(context))[part]
    return {name: _losses(partial(refit_or_skip, models[name], rows), study.scored) for name in names}


def _losses(fit: Callable[[], Model], scored: Sample) -> Floats | None:
    try:
        # An encoder may refuse a level that the hold-out took away, or a fit be left with one class.
        model = fit()
        losses = model.task.loss(scored.y, refit_scores(model, scored))
    except (NotApplicable, ValueError, KeyError):
        return None
    return losses if np.isfinite(losses).all() else None
