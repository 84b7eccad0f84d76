"""Coverage and width by segment and over time."""

from typing import Any

import numpy as np
import pandas as pd

from secondline import charts
from secondline.case.case import Case
from secondline.checks.shared.geometry import GEOMETRY
from secondline.checks.step import Check, Context
from secondline.checks.uncertainty.calibration import CONFORMAL, Applied, Conformal
from secondline.checks.uncertainty.methods import TITLES
from secondline.checks.uncertainty.unevenness import FEWEST_ROWS, UNEVEN_COVERAGE, clearest, uneven
from secondline.core.arrays import Floats, Ints
from secondline.core.errors import BadInput, nearest
from secondline.core.lists import Names
from secondline.core.result import Result, Suspicion
from secondline.core.schema import Column
from secondline.core.settings import Settings
from secondline.core.words import percent
from secondline.stats.binning import Bins
from secondline.stats.by_group import rows_by_group
from secondline.stats.proportions import Proportion

PREDICTION = "(prediction)"
LEADING, BINS, PERIODS = 5, 5, 12


class SegmentSettings(Settings):
    features: Names = ()
    """The columns to segment by. By default, the leading inputs and the protected columns."""


def measure(context: Context[SegmentSettings]) -> Result:
    case, conformal = context.case, context.need(CONFORMAL)
    test = conformal.evaluated["test"]
    result = Result(rows=len(test.sample), notes=list(conformal.sampling))
    scores = test.predictions.max(axis=1) if test.predictions.ndim == 2 else test.predictions
    columns = [(case.schema[name], test.sample.column(name)) for name in _segmenting(context)]
    segments, tests = [], []
    for column, values in [(Column(PREDICTION, "numeric"), scores), *columns]:
        bins = Bins.fit(column, values, BINS if not column.categorical else 2 * BINS, test.sample.weights)
        labels = bins.labels
        for code, rows in rows_by_group(bins.assign(values)):
            label = labels[code]
            segments += [{"feature": column.name, "segment": label} | line for line in _lines(conformal, test, rows)]
            tests += _tested(conformal, test, rows, column.name, label, "by_segment")
    result.tables["by_segment"] = pd.DataFrame(segments)
    # A classifier's sets always miss most where it is least sure. What matters there is coverage by class.
    result.suspicions = [] if case.task.classifies else clearest(tests)
    if case.roles.time and case.roles.time not in case.private:
        _over_time(case.schema[case.roles.time], conformal, result)
    if not tests:
        result.inconclusive = f"No segment has {FEWEST_ROWS} rows."
    return result


def _segmenting(context: Context[SegmentSettings]) -> list[str]:
    case, geometry = context.case, context.optional(GEOMETRY)
    leading = (geometry.leading if geometry else case.features).names[:LEADING]
    names = context.settings.features or (*leading, *case.roles.protected[:LEADING])
    return [name for name in dict.fromkeys(names) if name not in case.private]


def _lines(conformal: Conformal, applied: Applied, rows: Ints) -> list[dict[str, Any]]:
    design, lines = applied.sample.design.take(rows), []
    for method in dict.fromkeys([conformal.main, conformal.adaptive]):
        bands = applied.bands[method]
        share = Proportion.of(bands.covered[rows], design).estimate
        cells = share.cells("coverage") if applied.sample.has_outcomes else {}
        width = float(design.shares @ bands.width[rows])
        lines.append(
            {"method": TITLES[method], "rows": len(rows), "level": conformal.level, **cells, "mean_width": width}
        )
    return lines


def _tested(conformal: Conformal, applied: Applied, rows: Ints, name: str, label: str, table: str) -> list[Suspicion]:
    subject, features = ("the prediction", ()) if name == PREDICTION else (name, (name,))
    return uneven(conformal, applied, rows, f"{subject} is {label}", features, table)


def _over_time(column: Column, conformal: Conformal, result: Result) -> None:
    times: dict[str, Floats] = {name: each.sample.column(column.name) for name, each in conformal.evaluated.items()}
    every = np.concatenate(list(times.values()))
    bins = Bins.fit(column, every, PERIODS)
    ends = {code: every[rows].max() for code, rows in rows_by_group(bins.assign(every))}
    lines, tests = [], []
    for name, applied in conformal.evaluated.items():
        for code, rows in rows_by_group(bins.assign(times[name])):
            period = {"until": ends[code], "sample": name}
            lines += [period | line for line in _lines(conformal, applied, rows)]
            tests += _tested(conformal, applied, rows, column.name, bins.labels[code], "over_time")
    table = pd.DataFrame(lines).sort_values("until", kind="stable")
    if column.kind == "datetime":
        table["until"] = pd.to_datetime(table["until"].round(), unit="s")
    elif column.categorical:
        table["until"] = table["until"].map(column.spell)
    result.tables["over_time"] = table
    result.suspicions += clearest(tests)


def _validate(case: Case, settings: SegmentSettings) -> None:
    for name in settings.features:
        if name not in case.schema:
            raise BadInput(f"The data has no column '{name}' to segment by.{nearest(name, case.schema.names)}")


def draw(result: Result) -> list[charts.Chart]:
    table = result.tables["by_segment"]
    level, of_sets = table["level"].iloc[0], table["method"].iloc[0] == TITLES["sets"]
    table = table[table["rows"] >= min(FEWEST_ROWS, table["rows"].max())]
    note = f"The dashed line is the level, {percent(level)}. Segments of under {FEWEST_ROWS} rows are left out."
    shared: dict[str, Any] = {"by": "feature", "label": "segment", "color": "method", "most": 6}
    covering = charts.effects(table, y="coverage", y_title="Coverage", rule=level, percent=True, **shared)
    title = "Mean number of classes in the set" if of_sets else "Mean width"
    widths = charts.effects(table.drop(columns=["low", "high"]), y="mean_width", y_title=title, **shared)
    drawn = [
        charts.Chart("Coverage by segment", covering, "by_segment", note),
        charts.Chart(f"{'Size of the sets' if of_sets else 'Width of the intervals'} by segment", widths, "by_segment"),
    ]
    if "over_time" in result.tables:
        periods = result.tables["over_time"].dropna()
        main = periods[periods["method"] == periods["method"].iloc[0]]
        axes: dict[str, Any] = {
            "x": "until",
            "y": "coverage",
            "x_title": "End of the period",
            "y_title": "Coverage",
            "percent": "y",
        }
        spec = charts.lines(main, color="sample", points=True, rule=level, **axes)
        drawn.append(charts.Chart("Coverage over time", spec, "over_time"))
    return drawn


CHECK = Check(
    name="uncertainty.segments",
    title="Coverage by segment",
    about=(
        "Where do the intervals or sets cover too little, and where are they wide? Conformal prediction promises "
        "its level only over all rows, so uneven coverage shows uneven noise and is no fault of the model."
    ),
    measure=measure,
    draw=draw,
    settings=SegmentSettings,
    validate=_validate,
    needs=[CONFORMAL],
    wants=[GEOMETRY],
    kinds=[UNEVEN_COVERAGE],
    order=20,
)
