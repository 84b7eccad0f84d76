"""Perturb every input at once, at each budget, and score the same altered rows with the model and the benchmarks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from secondline.case.case import Case
from secondline.checks import requirements
from secondline.checks.robustness.changes import by_repeat, distances, perturbed_blocks
from secondline.checks.shared.benchmarks import BENCHMARKS
from secondline.checks.shared.predictor import PREDICTOR
from secondline.checks.step import Context, Part, Resource
from secondline.core.arrays import Floats, draw_rows
from secondline.core.errors import BadInput, NotApplicable
from secondline.core.lists import Names
from secondline.core.settings import Settings
from secondline.data.sample import Sample
from secondline.explain.predictor import Predictor
from secondline.stats.perturbation import Levels, Noise, Perturber, Scale, scales_of

MODEL = "model"
REFERENCE_ROWS = 20_000
Budget = Annotated[float, Field(gt=0, le=1)]


class PerturbationSettings(Settings):
    budget: Budget = 0.02
    """The one that headline figures use."""
    budgets: tuple[Budget, ...] = Field((0.01, 0.05, 0.1), max_length=12)
    """Further points of the curve."""
    repeats: int = Field(100, ge=2, le=10_000)
    """Perturbed copies of each row."""
    noise: Noise = "independent"
    """How numbers move."""
    levels: Levels = "marginal"
    """How categories move."""
    transitions: dict[str, dict[Any, dict[Any, float]]] = {}
    """For a category, each level's chances of becoming each other when it is redrawn."""
    features: Names = ()
    """The inputs that move. By default, all."""
    rows: int = Field(2000, ge=10)
    """How many test rows are perturbed."""
    benchmark_rows: int = Field(1000, ge=10)
    """How many of them the benchmarks score too."""


@dataclass(frozen=True)
class Setup:
    settings: PerturbationSettings
    reference: Floats
    response: Floats
    scales: dict[int, Scale]
    sample: Sample
    """The test rows that are perturbed, in random order."""
    X: Floats

    @classmethod
    def of(cls, case: Case, settings: PerturbationSettings, rng: np.random.Generator) -> "Setup":
        known = case.samples.get("train", case.test)
        chosen = draw_rows(len(known), REFERENCE_ROWS, rng)
        response = case.predictions[known.name][chosen]
        rows = rng.choice(len(case.test), min(len(case.test), settings.rows), replace=False)
        reference, sample = known.matrix(case.model.schema, chosen), case.test.take(rows)
        scales = scales_of(case.model.schema, reference)
        return cls(settings, reference, response, scales, sample, sample.matrix(case.model.schema))

    def perturber(
        self, case: Case, noise: Noise | None = None, levels: Levels | None = None, only: Sequence[str] = ()
    ) -> Perturber:
        schema, settings = case.model.schema, self.settings
        return Perturber(
            schema,
            self.reference,
            noise=noise or settings.noise,
            levels=levels or settings.levels,
            features=only or settings.features or schema.without(case.private).names,
            transitions=settings.transitions,
            response=self.response,
            scales=self.scales,
        )

    @property
    def budgets(self) -> list[float]:
        return sorted({self.settings.budget, *self.settings.budgets})


def _set_up(context: Context[PerturbationSettings]) -> Setup:
    setup = Setup.of(context.case, context.settings, context.rng())
    if not setup.perturber(context.case).moving:
        raise NotApplicable("The model has no input that can be perturbed.")
    return setup


def _validate(case: Case, settings: PerturbationSettings) -> None:
    if (settings.features or settings.transitions) and not case.model.cannot_predict:
        if hidden := case.private & {*settings.features, *settings.transitions}:
            raise BadInput(f"'{min(hidden)}' is ignored or identifies rows, so it is not perturbed.")
        Setup.of(case, settings, np.random.default_rng(0)).perturber(case)


SETUP: Resource[Setup] = Resource(
    name="robustness.perturbation",
    settings=PerturbationSettings,
    validate=_validate,
    requires=[requirements.new_predictions],
    measure=_set_up,
)

Sweep = dict[float, dict[str, pd.DataFrame]]
"""By budget and model: one line for each of the first so many rows of the setup, with summaries over its repeats."""


def _benchmark_predictors(context: Context[Any]) -> dict[str, Predictor]:
    X = context.need(SETUP).sample
    return {name: Predictor(b.model, X.matrix(b.model.schema)) for name, b in context.need(BENCHMARKS).items()}


BENCHMARK_PREDICTORS: Resource[dict[str, Predictor]] = Resource(
    name="robustness.benchmark_predictors", needs=[SETUP, BENCHMARKS], measure=_benchmark_predictors
)


def _at_budget(context: Context[Any], part: Part) -> dict[str, pd.DataFrame]:
    case, setup = context.case, context.need(SETUP)
    settings, perturber = setup.settings, setup.perturber(case)
    everyone = {MODEL: context.need(PREDICTOR)} | (context.optional(BENCHMARK_PREDICTORS) or {})
    columns = {name: [case.model.schema.index(c) for c in each.schema.names] for name, each in everyone.items()}
    summaries: dict[str, list[pd.DataFrame]] = {name: [] for name in everyone}
    # The same draws at every budget keep the curve smooth.
    rng, shared = context.rng("draws"), settings.benchmark_rows
    for rows, names in ((slice(0, shared), list(everyone)), (slice(shared, None), [MODEL])):
        X, y = setup.X[rows], setup.sample.y[rows]
        if not len(X):
            continue
        original = {name: everyone[name].predict(X[:, columns[name]]) for name in names}
        for block, altered in perturbed_blocks(perturber, X, setup.budgets[part[0]], settings.repeats, rng):
            for name in names:
                same = columns[name] == list(range(X.shape[1]))
                moved = everyone[name].predict(altered if same else altered[:, columns[name]])
                summaries[name].append(_summaries(case, moved, original[name][block], y[block], settings.repeats))
    return {name: pd.concat(blocks, ignore_index=True) for name, blocks in summaries.items()}


def _summaries(case: Case, moved: Floats, original: Floats, y: Floats, repeats: int) -> pd.DataFrame:
    if not np.isfinite(moved).all():
        raise NotApplicable(
            "The model gives no prediction for some perturbed rows, though they lie in the data's range."
        )
    gaps = distances(by_repeat(moved, repeats), original)
    signed = gaps if moved.ndim == 2 else by_repeat(moved, repeats)
    quartiles, (median, p90, largest) = _by_row(signed, 0.25, 0.75), _by_row(gaps, 0.5, 0.9, 1)
    columns = {
        "rppv": np.sqrt((gaps**2).mean(axis=0)),
        "mean_change": gaps.mean(axis=0),
        "median_change": median,
        "p90_change": p90,
        "largest_change": largest,
        "sd_change": signed.std(axis=0),
        "iqr": quartiles[1] - quartiles[0],
    }
    if case.test.has_outcomes:
        columns["loss"] = case.task.loss(y, original)
        columns["perturbed_loss"] = by_repeat(case.task.loss(np.tile(y, repeats), moved), repeats).mean(axis=0)
    return pd.DataFrame(columns)


def _by_row(values: Floats, *levels: float) -> Floats:
    """As `np.quantile` over the repeats, which is several times as slow."""
    ordered = np.sort(np.ascontiguousarray(values.T))
    fraction, below = np.modf(np.multiply(levels, len(values) - 1))
    low, high = (ordered[:, np.minimum(below.astype(int) + step, len(values) - 1)] for step in (0, 1))
    return (low + fraction * (high - low)).T


SWEEP: Resource[Sweep] = Resource(
    name="robustness.sweep",
    needs=[SETUP, PREDICTOR],
    wants=[BENCHMARK_PREDICTORS],
    parts=lambda context: [(k,) for k in range(len(context.need(SETUP).budgets))],
    work=_at_budget,
    measure=lambda context: {budget: context.done[k,] for k, budget in enumerate(context.need(SETUP).budgets)},
)
