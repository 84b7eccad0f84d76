"""Refit the model and the benchmarks on jittered outcomes, in rounds, until each GDF is precise enough."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from secondline.checks import requirements
from secondline.checks.gdf.estimation import FEWEST_REFITS, Slopes, default_budget
from secondline.checks.gdf.jitter import Jitter, task_to_jitter
from secondline.checks.shared.benchmarks import BENCHMARKS
from secondline.checks.shared.refit import REFIT, refit_or_skip
from secondline.checks.step import Context, Part, Resource
from secondline.core.arrays import Floats, Ints, draw_rows
from secondline.core.errors import NotApplicable
from secondline.core.estimate import Estimate
from secondline.core.settings import Settings
from secondline.models.model import Model
from secondline.stats.task import Task

MODEL = "model"
REFITS, COUNT = "refits", "count"
FEWEST_FOR_A_BENCHMARK = 3
BENCHMARK_SHARE = 4
"""A benchmark gets this fraction of the model's budget: it is only there for comparison."""
ROWS_A_PART = 120_000
USUAL_WIDTH = 25
"""A row with more inputs counts as several in the size of a part and in a benchmark's budget."""
FEWEST_ROWS = 20


class RefitSettings(Settings):
    precision: float = Field(0.03, gt=0)
    """The standard error to aim at, as a share of the GDF."""
    most_refits: int | None = Field(None, ge=FEWEST_REFITS)
    """For the model. By default 2,000,000 over the rows, from 20 to 500."""
    benchmarks: bool = True
    """Whether the benchmarks get a GDF too."""
    most_rows: int = Field(100_000, ge=100)
    """The most training rows to refit on. Beyond it, rows are drawn at random."""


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


@dataclass(frozen=True)
class _Count:
    """What a model's refits so far come to."""

    total: Estimate
    refits: int
    wanted: int
    leverage: Floats | None
    """Of the model under review, once no more refits are wanted."""


def _names(context: Context[RefitSettings]) -> list[str]:
    compared = context.settings.benchmarks and context.has(BENCHMARKS)
    return [MODEL, *(context.case.benchmarks if compared else ())]


def _size(context: Context[RefitSettings]) -> int:
    if len(context.case.train) < FEWEST_ROWS:
        raise NotApplicable(f"Too few rows to tell: this needs {FEWEST_ROWS} training rows.")
    return min(len(context.case.train), context.settings.most_rows)


def _workload(context: Context[RefitSettings]) -> int:
    return _size(context) * max(1, len(context.case.model.schema) // USUAL_WIDTH)


def _rows(context: Context[RefitSettings]) -> Ints:
    return draw_rows(len(context.case.train), _size(context), context.rng("rows"))


def _jitter(context: Context[RefitSettings], name: str) -> tuple[Model, Jitter]:
    case, rows = context.case, _rows(context)
    source = case if name == MODEL else context.need(BENCHMARKS)[name]
    sample, fitted = case.train.take(rows), source.predictions["train"][rows]
    if np.isnan(fitted).any():
        fitted = source.model.score(sample)
    return source.model, Jitter(context.need(JITTERED_AS), sample, fitted, context.seed("jitter"))


def _has_full_budget(name: str) -> bool:
    # A linear model is cheap to refit, and with its few degrees of freedom needs the most refits.
    return name in (MODEL, "linear")


def _latest(context: Context[RefitSettings], name: str) -> _Count | None:
    counts = [part for part in context.done if part[:2] == (name, COUNT)]
    return context.done[max(counts)] if counts else None


def _parts(context: Context[RefitSettings]) -> list[Part]:
    """For each model, rounds of refits alternate with a count, which says how many more are wanted."""
    step, parts = max(1, ROWS_A_PART // _workload(context)), list[Part]()
    for name in _names(context):
        first = FEWEST_REFITS if _has_full_budget(name) or step >= FEWEST_REFITS else FEWEST_FOR_A_BENCHMARK
        count = _latest(context, name)
        have, wanted = (count.refits, count.wanted) if count else (0, first)
        batches = [(name, REFITS, start, min(start + step, wanted)) for start in range(have, wanted, step)]
        parts += [(name, COUNT, wanted)] if all(each in context.done for each in batches) else batches
    return parts


def _work(context: Context[RefitSettings], part: Part) -> Floats | _Count:
    name, settings = part[0], context.settings
    model, jitter = _jitter(context, name)
    if part[1] == REFITS:
        return np.array([jitter.response(refit_or_skip(model, jitter.jittered(k))) for k in range(*part[2:])])
    batches = [context.done[each] for each in sorted(context.done) if each[:2] == (name, REFITS)]
    slopes = Slopes.of(jitter, model.schema, np.concatenate(batches))
    if _has_full_budget(name):
        most = settings.most_refits or default_budget(len(jitter.sample))
    else:
        most = max(FEWEST_REFITS, (settings.most_refits or default_budget(_workload(context))) // BENCHMARK_SHARE)
    wanted = slopes.refits_for(settings.precision, most)
    leverage = slopes.leverage() if name == MODEL and wanted == slopes.refits else None
    return _Count(slopes.total, slopes.refits, wanted, leverage)


def _collect(context: Context[RefitSettings]) -> Freedom:
    found = {name: count for name in _names(context) if (count := _latest(context, name))}
    totals, refits = {n: c.total for n, c in found.items()}, {n: c.refits for n, c in found.items()}
    return Freedom(totals, refits, context.settings.precision, _rows(context), np.asarray(found[MODEL].leverage))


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
