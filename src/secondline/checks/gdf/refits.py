"""Refit the model and the benchmarks on jittered outcomes, in rounds, until each GDF is precise enough."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from secondline.checks import requirements
from secondline.checks.gdf.estimation import FEWEST_REFITS, Slopes, default_budget
from secondline.checks.gdf.jitter import Jitter, task_to_jitter
from secondline.checks.shared.benchmarks import BENCHMARKS
from secondline.checks.shared.refit import REFIT, refit_or_skip
from secondline.checks.step import Context, Part, Resource
from secondline.core.arrays import Floats, Ints
from secondline.core.errors import NotApplicable
from secondline.core.estimate import Estimate
from secondline.core.settings import Settings
from secondline.models.model import Model
from secondline.stats.task import Task

MODEL = "model"
FEWEST_FOR_A_BENCHMARK = 3
BENCHMARK_SHARE = 4
"""A benchmark gets this fraction of the model's budget: it is only there for comparison."""
ROWS_A_PART = 120_000
FEWEST_ROWS = 20


class RefitSettings(Settings):
    precision: float = Field(0.03, gt=0)
    """The standard error to aim at, as a share of the GDF."""
    most_refits: int | None = Field(None, ge=FEWEST_REFITS)
    """For the model. By default 2,000,000 over the rows, from 20 to 500."""
    benchmarks: bool = True
    """Whether the benchmarks get a GDF too."""
    most_rows: int = Field(100_000, ge=100)
    """Larger training samples are sampled."""


@dataclass(frozen=True)
class Freedom:
    totals: dict[str, Estimate]
    """By model, with the one under review first."""
    refits: dict[str, int]
    precision: float
    rows: Ints
    """The training rows that were refitted."""
    leverage: Floats


JITTERED_AS: Resource[Task] = Resource(
    name="gdf.jitter", needs=[REFIT], measure=lambda context: task_to_jitter(context.case.model, context.case.train)
)


def _models(context: Context[RefitSettings]) -> dict[str, tuple[Model, Floats]]:
    others = (context.optional(BENCHMARKS) or {}) if context.settings.benchmarks else {}
    own = context.case.model, context.case.predictions["train"]
    return {MODEL: own} | {name: (each.model, each.predictions["train"]) for name, each in others.items()}


def _rows(context: Context[RefitSettings]) -> Ints:
    if len(context.case.train) < FEWEST_ROWS:
        raise NotApplicable(f"Too few rows to tell: this needs {FEWEST_ROWS} training rows.")
    return np.sort(context.rng("rows").permutation(len(context.case.train))[: context.settings.most_rows])


def _jitter(context: Context[RefitSettings], fitted: Floats) -> Jitter:
    rows = _rows(context)
    return Jitter(context.need(JITTERED_AS), context.case.train.take(rows), fitted[rows], context.seed("jitter"))


def _slopes(context: Context[RefitSettings], name: str, model: Model, fitted: Floats) -> Slopes | None:
    batches = [context.done[part] for part in sorted(context.done) if part[0] == name]
    return Slopes.of(_jitter(context, fitted), model.schema, np.concatenate(batches)) if batches else None


def _parts(context: Context[RefitSettings]) -> list[Part]:
    rows, settings = len(_rows(context)), context.settings
    budget, step, parts = settings.most_refits or default_budget(rows), max(1, ROWS_A_PART // rows), []
    for name, (model, fitted) in _models(context).items():
        # A linear model is cheap to refit, and with its few degrees of freedom needs the most refits.
        full = name in (MODEL, "linear")
        most = budget if full else max(FEWEST_REFITS, budget // BENCHMARK_SHARE)
        slopes = _slopes(context, name, model, fitted)
        have = slopes.refits if slopes else 0
        first = FEWEST_REFITS if full or step >= FEWEST_REFITS else FEWEST_FOR_A_BENCHMARK
        wanted = slopes.refits_for(settings.precision, most) if slopes else first
        parts += [(name, start, min(start + step, wanted)) for start in range(have, wanted, step)]
    return parts


def _work(context: Context[Any], part: Part) -> Floats:
    name, start, stop = part
    model, fitted = _models(context)[name]
    jitter = _jitter(context, fitted)
    return np.array([jitter.response(refit_or_skip(model, jitter.jittered(k))) for k in range(start, stop)])


def _collect(context: Context[RefitSettings]) -> Freedom:
    found = {name: slopes for name, each in _models(context).items() if (slopes := _slopes(context, name, *each))}
    totals, refits = {n: s.total for n, s in found.items()}, {n: s.refits for n, s in found.items()}
    return Freedom(totals, refits, context.settings.precision, _rows(context), found[MODEL].leverage())


FREEDOM: Resource[Freedom] = Resource(
    name="gdf.refits",
    settings=RefitSettings,
    requires=[requirements.refits, requirements.training_rows],
    needs=[JITTERED_AS],
    wants=[BENCHMARKS],
    parts=_parts,
    work=_work,
    measure=_collect,
)
