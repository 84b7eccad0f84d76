"""The regions with the widest intervals, and whether noise, sparse data or misfit is the likely reason."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from secondline import charts
from secondline.checks.shared.benchmarks import BENCHMARKS
from secondline.checks.shared.geometry import GEOMETRY
from secondline.checks.step import Check, Context
from secondline.checks.uncertainty.calibration import CONFORMAL, Applied
from secondline.checks.uncertainty.methods import TITLES
from secondline.core.arrays import Floats
from secondline.core.errors import NotApplicable
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion
from secondline.core.settings import Settings
from secondline.core.words import number, percent, with_interval
from secondline.stats.embedding import nearest_points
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
MOST_ROWS = 10_000
NEIGHBOURS = 5
SYSTEMATIC = 0.1
"""The share of a region's squared error that must be predictable before noise stops being the reason."""
SPARSE = 1.5


@dataclass(frozen=True)
class Clues:
    """For each measuring row."""

    squared_error: Floats
    predictable: list[Floats]
    """Each has a mean of at most zero for a sound model, and else that of the squared error that it foresees."""
    distance: Floats | None


def measure(context: Context[Settings]) -> Result:
    case, conformal = context.case, context.need(CONFORMAL)
    method, what = conformal.adaptive, conformal.what
    if method == "split":
        raise NotApplicable("The rows are too few for intervals that differ in width.")
    halves = [conformal.calibration, conformal.evaluated["test"]]
    rows = [np.sort(context.rng(k).permutation(len(half.rows))[:MOST_ROWS]) for k, half in enumerate(halves)]
    known, new = (
        Applied(half.sample.take(chosen), half.rows[chosen], half.predictions[chosen], {})
        for half, chosen in zip(halves, rows, strict=True)
    )
    both = known.sample.join(new.sample, "test")
    widths = np.concatenate([half.bands[method].width[chosen] for half, chosen in zip(halves, rows, strict=True)])
    searched = np.arange(len(both)) < len(rows[0])
    found = peaks(case.features, both.matrix(case.features), widths, both.design, searched, depth=3)
    result = Result(rows=len(new.sample), notes=[f"Widths are those of {TITLES[method].lower()}."])
    if not found:
        result.notes.append(f"No region has clearly wider {what}s than the rest.")
        return result
    clues = _clues(context, known, new)
    lines = [peak.cells("mean_width") | _reason(peak, new, clues) for peak in found]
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


def _clues(context: Context[Settings], known: Applied, new: Applied) -> Clues:
    case, geometry = context.case, context.optional(GEOMETRY)
    errors, earlier = (case.task.residual(a.sample.y, a.predictions).reshape(len(a.rows), -1) for a in (new, known))
    squared = (errors**2).sum(axis=1)
    predictable = []
    for benchmark in (context.optional(BENCHMARKS) or {}).values():
        theirs = case.task.residual(new.sample.y, benchmark.predictions["test"][new.rows]).reshape(errors.shape)
        predictable.append(squared - (theirs**2).sum(axis=1))
    if geometry is None:
        return Clues(squared, predictable, None)
    # Noise is independent from row to row, whereas a model that is wrong about a row is wrong about its neighbours.
    neighbours = nearest_points(geometry.points(known.sample), geometry.points(new.sample), NEIGHBOURS)[1]
    predictable.append((errors * earlier[neighbours].mean(axis=1)).sum(axis=1))
    return Clues(squared, predictable, geometry.distance(new.sample) if case.has_train else None)


def _reason(peak: Peak, new: Applied, clues: Clues) -> dict[str, object]:
    inside, design = peak.inside, new.sample.design.take(peak.inside)
    total = design.average(clues.squared_error[inside])
    shares = [design.average(each[inside]) / total for each in clues.predictable]
    real = [each.value for each in shares if design.p_above(each) * len(shares) < 0.01]
    sparseness = np.nan
    if clues.distance is not None and np.median(clues.distance[~inside]) > 0:
        sparseness = float(np.median(clues.distance[inside]) / np.median(clues.distance[~inside]))
    if max(real, default=0) >= SYSTEMATIC:
        reason = "sparse data" if sparseness >= SPARSE else "misfit"
    else:
        ruled_out = shares and all(design.estimate(each).high < 3 * SYSTEMATIC for each in shares)
        reason = "noise" if ruled_out else "too few rows to tell"
    return {"predictable_share": min(1.0, max(real, default=0.0)), "sparseness": sparseness, "likely_reason": reason}


def draw(result: Result) -> list[charts.Chart]:
    if "regions" not in result.tables:
        return []
    spec = charts.bars(
        result.tables["regions"], label="region", value="mean_width", title="Mean width", color="likely_reason"
    )
    return [charts.Chart("The least certain regions", spec, "regions")]


CHECK = Check(
    name="uncertainty.widest",
    title="Widest intervals",
    about=(
        "Where is the model least sure, and why? If neither a benchmark nor neighbouring rows can foresee its "
        "errors there, the reason is noise. If they can, it is sparse data where training rows lie far apart, "
        "and otherwise misfit. An input that the data lacks looks like noise."
    ),
    measure=measure,
    draw=draw,
    needs=[CONFORMAL],
    wants=[GEOMETRY, BENCHMARKS],
    kinds=[WIDE_INTERVALS],
    order=30,
)
