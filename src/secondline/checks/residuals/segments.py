"""Performance in the segments that the user names."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from secondline import charts
from secondline.case.case import Case
from secondline.checks.residuals._diagnosis import DIAGNOSIS
from secondline.checks.residuals._held_out import SCOPE, HeldOut
from secondline.checks.residuals._wording import bias_in
from secondline.checks.shared.rows import too_few, views_of
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats, Mask
from secondline.core.errors import BadInput, NotApplicable, nearest
from secondline.core.finding import Kind
from secondline.core.lists import Names
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.schema import Column
from secondline.core.settings import Settings
from secondline.core.words import listed, percent, with_interval
from secondline.data.sample import Sample
from secondline.stats.bias.fit import Fit
from secondline.stats.binning import Bins
from secondline.stats.by_group import rows_by_group
from secondline.stats.metrics import METRICS, headline_metric, measure_all, relative_gain

MOST_SEGMENTS, LEVELS = 200, 20

WEAK_SEGMENT = Kind(
    "weak_segment",
    size="share of the segment's hold-out loss that correcting its level removes",
    thresholds=(0.02, 0.05, 0.15),
    advice="Recalibrate this segment, or limit the model's use in it.",
)

NONE_LISTED = "No segments were named in this check's settings."


class Range(Settings):
    above: float = -math.inf
    """The lower end, which does not belong."""
    at_most: float = math.inf
    """The upper end, which belongs."""


class SegmentSettings(Settings):
    by: tuple[Names, ...] = ()
    """Columns whose levels or bands are segments. A list of columns crosses them."""
    bands: int = Field(5, ge=2, le=20)
    """For a column of numbers or dates."""
    rules: dict[str, dict[str, Range | Names]] = {}
    """Named segments: for each column, the values that belong, or `above` and `at_most`."""


def _validate(case: Case, settings: SegmentSettings) -> None:
    for name in [*sum(settings.by, ()), *(name for rule in settings.rules.values() for name in rule)]:
        if name not in case.schema:
            raise BadInput(f"A segment names '{name}', which is no column.{nearest(name, case.schema.names)}")
        if name in case.private:
            raise BadInput(
                f"'{name}' cannot make segments: values of ignored, group and identifying columns stay private."
            )
    for rule in settings.rules.values():
        for name, wanted in rule.items():
            _passes(case.schema[name], np.empty(0), wanted)


def _passes(column: Column, values: Floats, wanted: Range | tuple[str, ...]) -> Mask:
    if isinstance(wanted, Range):
        if column.kind != "numeric":
            raise BadInput(f"A segment gives a range for '{column.name}', which does not hold numbers.")
        return column.measured(values) & (values > wanted.above) & (values <= wanted.at_most)
    codes = [column.code_of(each) if column.categorical else pd.to_numeric(each, errors="coerce") for each in wanted]
    for each, code in zip(wanted, codes, strict=True):
        if pd.isna(code):
            raise BadInput(
                f"A segment names '{each}', which is no value of '{column.name}'.{nearest(each, column.levels)}"
            )
    return np.isin(values, np.array(codes, dtype=float))


def _segments(settings: SegmentSettings, test: Sample, sample: Sample) -> Iterator[tuple[str, tuple[str, ...], Mask]]:
    """Bands come from the test rows, so that they are the same in every sample."""
    for title, rule in settings.rules.items():
        passes = [_passes(test.schema[name], sample.column(name), wanted) for name, wanted in rule.items()]
        yield title, tuple(rule), np.all([np.ones(len(sample), dtype=bool), *passes], axis=0)
    for names in filter(None, settings.by):
        columns = [test.schema[name] for name in names]
        bins = [
            Bins.fit(c, test.column(c.name), LEVELS if c.categorical else settings.bands, test.weights) for c in columns
        ]
        codes = np.column_stack([each.assign(sample.column(each.column.name)) for each in bins])
        cells = pd.DataFrame(codes).groupby(list(range(len(bins)))).ngroup().to_numpy()
        for cell, rows in rows_by_group(cells):
            words = (
                f"{each.column.name}: {each.labels[code]}" for each, code in zip(bins, codes[rows[0]], strict=True)
            )
            yield ", ".join(words), tuple(names), cells == cell


def measure(context: Context[SegmentSettings]) -> Result:
    case, settings = context.case, context.settings
    held = HeldOut.of(context)
    result, lines, small = held.result(), [], []
    for sample in (each for each in case.holdouts if each.has_outcomes):
        for title, _, rows in islice(_segments(settings, case.test, sample), MOST_SEGMENTS):
            if rows.any():
                lines.append(_performance(result, case, sample, title, rows))
    repaired, design = context.need(DIAGNOSIS).repaired, held.sample.design
    fits = [Fit(view.problem(design)) for view in views_of(held.task, held.sample.y, repaired)]
    segments = _segments(settings, case.test, held.sample)
    for title, names, rows in islice(segments, MOST_SEGMENTS):
        if not rows.any() or too_few(held.task, held.sample.y[rows], design.take(rows)):
            small.append(title)
        if rows.sum() >= 20 and not held.exact:
            result.suspicions.append(_bias(context, held, fits, title, names, rows))
    if next(segments, None):
        result.notes.append(f"Only the first {MOST_SEGMENTS} segments are shown and tested.")
    if not lines:
        raise NotApplicable("No hold-out row belongs to any segment.")
    result.tables["segments"] = pd.DataFrame(lines)
    result.inconclusive = f"Too few test rows or events to judge {listed(small)}." if small else ""
    return result


def _performance(result: Result, case: Case, sample: Sample, title: str, rows: Mask) -> dict[str, Any]:
    task, y, mean, design = case.task, sample.y[rows], case.predictions[sample.name][rows], sample.design.take(rows)
    loss, headline = design.mean(task.loss(y, mean)).within(0, math.inf), headline_metric(task)
    with np.errstate(all="ignore"):
        score = measure_all(task, y, mean, design)[headline].value
    result.metrics[metric_key("segments", sample.name, title, "loss")] = loss
    result.metrics[metric_key("segments", sample.name, title, headline)] = score
    line = {"segment": title, "sample": sample.name, "rows": int(rows.sum()), **loss.cells("loss")}
    line |= {"metric": METRICS[headline].title, "value": score}
    return line if mean.ndim == 2 else line | {"observed": design.shares @ y, "predicted": design.shares @ mean}


def _bias(
    context: Context[Any], held: HeldOut, fits: list[Fit], title: str, names: tuple[str, ...], rows: Mask
) -> Suspicion:
    """Tested after the named causes and the overall level are corrected, so that none is reported twice."""
    log_p = [fit.test(rows[:, None]).log_p for fit in fits]
    view, design = held.views[int(np.argmin(log_p))], held.sample.design.take(rows)
    shift = Fit(view.take(rows).problem(design)).held_out(design.folds(10, context.rng(title), view.y[rows]))
    after = held.task.loss(held.sample.y[rows], view.applied(held.predictions[rows], shift))
    gain = design.estimate(relative_gain(held.loss[rows], after, design))
    subject = f"For {view.label}, the model" if view.label else "The model"
    sentence = (
        f"{subject} is biased in the segment '{title}': {bias_in(rows, view, held.sample.design)}. Correcting that "
        f"would cut the segment's {held.task.loss_name} by {with_interval(gain, percent)}."
    )
    return Suspicion(WEAK_SEGMENT.name, names, gain, min(1.0, math.exp(min(log_p)) * len(fits)), sentence, "segments")


def draw(result: Result) -> list[charts.Chart]:
    table = result.tables["segments"]
    shown = table[table["segment"].isin(table["segment"].unique()[:24])]
    color = "sample" if table["sample"].nunique() > 1 else None
    spec = charts.intervals(shown, label="segment", value="loss", title="Loss (left is better)", color=color)
    return [
        charts.Chart("Loss by segment", spec, "segments", "" if len(shown) == len(table) else "The table has more.")
    ]


CHECK = Check(
    name="residuals.segments",
    title="Your segments",
    about=(
        "How does the model do in the segments that the plan names? A higher loss may only mean a noisier segment. "
        "Predictions that miss the segment's observed mean are a bias, however small the segment."
    ),
    measure=measure,
    draw=draw,
    settings=SegmentSettings,
    idle=lambda settings: "" if settings.by or settings.rules else NONE_LISTED,
    validate=_validate,
    needs=[SCOPE, DIAGNOSIS],
    kinds=[WEAK_SEGMENT],
    order=60,
)
