"""The regions with the widest intervals, and whether noise, sparse data or misfit is the likely reason."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field

from secondline import charts
from secondline.checks.shared.benchmarks import BENCHMARKS
from secondline.checks.shared.geometry import GEOMETRY
from secondline.checks.shared.rows import sampling_note
from secondline.checks.step import Check, Context
from secondline.checks.uncertainty.calibration import CONFORMAL, Applied
from secondline.checks.uncertainty.methods import TITLES
from secondline.core.arrays import Floats, Mask, draw_rows
from secondline.core.errors import NotApplicable
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion
from secondline.core.settings import Settings
from secondline.core.words import number, percent, with_interval
from secondline.data.sample import Sample
from secondline.stats.neighbours import nearest_points
from secondline.stats.peaks import Peak, peaks

WIDE_INTERVALS = Kind(
    "wide_intervals",
    size="width in a region, as a multiple of that elsewhere",
    thresholds=(1.5, 3.0, 6.0),
    advice="Give these predictions less weight, or refer them for review.",
)
ADVICE = {
    "noise": "No model of these inputs is likely to do better there: give those predictions less weight.",
    "sparse data": "Gather more training rows there, or limit the model's use.",
    "misfit": "The model could do better there: see what the residuals stage names.",
}
NEIGHBOURS = 5
TYPICAL_ROWS = 1000
"""Enough for a median distance, within about 4% of a standard deviation."""
SYSTEMATIC = 0.1
"""The share of a region's squared error that must be predictable before noise stops being the reason."""
SPARSE = 1.5
"""Times the distance to training rows that is usual elsewhere."""
FEW_TRAINING_ROWS = 150
BY_NEIGHBOURS = "neighbours"


class WidestSettings(Settings):
    rows: int = Field(10_000, ge=100)
    """The most test rows on which regions are searched for, and the most on which they are measured."""


@dataclass(frozen=True)
class Clues:
    """For each measuring row in one of the regions."""

    squared_error: Floats
    foreseen: dict[str, Floats]
    """The squared error that each benchmark, or the neighbours, foresee: on average none for a sound model."""


def measure(context: Context[WidestSettings]) -> Result:
    case, conformal = context.case, context.need(CONFORMAL)
    method, what = conformal.adaptive, conformal.what
    if method == "split":
        raise NotApplicable("The rows are too few for intervals that differ in width.")
    halves = [conformal.calibration, conformal.evaluated["test"]]
    rows = [draw_rows(len(half.rows), context.settings.rows, context.rng(k)) for k, half in enumerate(halves)]
    known, new = (
        Applied(half.sample.take(chosen), half.rows[chosen], half.predictions[chosen], {})
        for half, chosen in zip(halves, rows, strict=True)
    )
    both = known.sample.join(new.sample, "test")
    widths = np.concatenate([half.bands[method].width[chosen] for half, chosen in zip(halves, rows, strict=True)])
    searched = np.arange(len(both)) < len(rows[0])
    found = peaks(case.features, both.matrix(case.features), widths, both.design, searched, depth=3)
    result = Result(rows=len(new.sample), notes=[f"Widths are those of {TITLES[method].lower()}."])
    if any(len(half.rows) > context.settings.rows for half in halves):
        result.notes.append(sampling_note(len(both), len(case.test), "test"))
    if not found:
        result.notes.append(f"No region has clearly wider {what}s than the rest.")
        return result
    clues = _clues(context, known, new, np.any([peak.inside for peak in found], axis=0))
    lines = [peak.cells("mean_width") | _reason(context, peak, new, clues) for peak in found]
    result.tables["regions"] = pd.DataFrame(lines)
    widest, reason = found[0], str(lines[0]["likely_reason"])
    sentence = (
        f"The {percent(conformal.level)} {what}s are widest where {widest.region.rule}: {percent(widest.share)} of "
        f"rows, {with_interval(widest.ratio, lambda times: number(times, 2))} times as wide as elsewhere. "
        + (f"The likely reason is {reason}." if reason in ADVICE else "The rows are too few to tell why.")
    )
    features, advice = widest.region.features, ADVICE.get(reason, "")
    result.suspicions = [
        Suspicion(
            WIDE_INTERVALS.name, features, widest.ratio, widest.p_value, sentence, "regions", advice, "observation"
        )
    ]
    return result


def _clues(context: Context[WidestSettings], known: Applied, new: Applied, inside: Mask) -> Clues:
    case, geometry = context.case, context.optional(GEOMETRY)
    errors, earlier = (case.task.residual(a.sample.y, a.predictions).reshape(len(a.rows), -1) for a in (new, known))
    squared, foreseen = (errors**2).sum(axis=1), {}
    for name, benchmark in (context.optional(BENCHMARKS) or {}).items():
        theirs = case.task.residual(new.sample.y, benchmark.predictions["test"][new.rows]).reshape(errors.shape)
        foreseen[name] = squared - (theirs**2).sum(axis=1)
    if geometry is not None:
        # Noise is independent from row to row, whereas a model that is wrong about a row is wrong about its neighbours.
        neighbours = nearest_points(geometry.points(known.sample), geometry.points(new.sample)[inside], NEIGHBOURS)[1]
        foreseen[BY_NEIGHBOURS] = np.zeros(len(errors))
        foreseen[BY_NEIGHBOURS][inside] = (errors[inside] * earlier[neighbours].mean(axis=1)).sum(axis=1)
    return Clues(squared, foreseen)


def _sparseness(context: Context[WidestSettings], peak: Peak, new: Sample) -> tuple[float, bool]:
    """How many training rows the region holds, and whether they are few and far apart."""
    case, geometry = context.case, context.optional(GEOMETRY)
    if geometry is None or not case.has_train:
        return np.nan, False
    count = int(peak.region.recoded(case.train.schema).mask(case.train.values).sum())
    if count >= max(FEW_TRAINING_ROWS, peak.share * len(case.train) / 2):
        return count, False
    sides = (new.take(rows).at_most(TYPICAL_ROWS, context.rng("typical")) for rows in (peak.inside, ~peak.inside))
    within, elsewhere = (np.median(geometry.distance(side)) for side in sides)
    return count, bool(within > SPARSE * elsewhere)


def _reason(context: Context[WidestSettings], peak: Peak, new: Applied, clues: Clues) -> dict[str, object]:
    inside, design = peak.inside, new.sample.design.take(peak.inside)
    total = design.average(clues.squared_error[inside])
    shares = {name: design.average(each[inside]) / total for name, each in clues.foreseen.items()}
    real = {name: each.value for name, each in shares.items() if design.p_above(each) * len(shares) < 0.01}
    systematic = {name for name, share in real.items() if share >= SYSTEMATIC}
    training_rows, sparse = _sparseness(context, peak, new.sample)
    if systematic - {BY_NEIGHBOURS} or (systematic and not sparse):
        reason = "misfit"
    elif not systematic and shares and all(design.estimate(each).high < 3 * SYSTEMATIC for each in shares.values()):
        reason = "noise"
    else:
        reason = "sparse data" if sparse else "too few rows to tell"
    predictable = min(1.0, max(real.values(), default=0.0))
    return {"predictable_share": predictable, "training_rows": training_rows, "likely_reason": reason}


def draw(result: Result) -> list[charts.Chart]:
    if "regions" not in result.tables:
        return []
    table = result.tables["regions"]
    labelled = table.assign(region=table["region"] + " (" + table["likely_reason"] + ")")
    spec = charts.bars(labelled, label="region", value="mean_width", title="Mean width, or classes in the set")
    return [charts.Chart("The least certain regions, and the likely reason", spec, "regions")]


CHECK = Check(
    name="uncertainty.widest",
    title="Widest intervals",
    about=(
        "Where is the model least sure, and why? If neither a benchmark nor neighbouring rows can foresee its "
        "errors there, the reason is noise. Otherwise it is misfit, or sparse data where training rows are few "
        "and far apart and no benchmark does better. An input that the data lacks looks like noise."
    ),
    measure=measure,
    draw=draw,
    settings=WidestSettings,
    needs=[CONFORMAL],
    wants=[GEOMETRY, BENCHMARKS],
    kinds=[WIDE_INTERVALS],
    order=30,
)
