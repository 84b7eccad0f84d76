"""Each declared direction, tested in every row."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from secondline import charts
from secondline.case.case import Case
from secondline.checks.consistency.probe import Probe, one_score
from secondline.checks.consistency.reversals import Reversals, find_reversals, has_order, sweep_points
from secondline.checks.shared.predictor import PREDICTOR
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats
from secondline.core.errors import NotApplicable
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind, Severity
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.schema import Column
from secondline.core.settings import Settings
from secondline.core.words import listed, number, percent
from secondline.explain.dependence import ice
from secondline.explain.predictor import Predictor
from secondline.explain.tables import along, shares_at
from secondline.stats.design import Statistic
from secondline.stats.proportions import Proportion
from secondline.stats.region_tree import grow_tree
from secondline.stats.regions import Region

ROWS_FOR_TREES, ROWS, FEWEST_ROWS = 20_000, 3_000, 1_000
MOST_CELLS = 100_000_000
"""Rows times the cells of one feature, of which a deep forest has tens of thousands."""
ROUNDING = 2e-6
"""Of the largest output: a model that computes in float32 wobbles by this much."""
DRAWN_POINTS, MOST_DRAWN = 30, 12

NON_MONOTONE = Kind(
    "non_monotone",
    size="root mean square of the rows' largest reversals, in standard deviations of the score",
    thresholds=(0.01, 0.10, 0.40),
    advice="Refit with a monotone constraint on the feature, or withdraw the declared direction with a reason.",
)


class MonotoneSettings(Settings):
    rows: int | None = Field(None, ge=1)
    """The most test rows to sweep: by default 20,000 for trees (down to 1,000 for a very deep forest) and 3,000
    for other models."""


@dataclass(frozen=True)
class _Sweep:
    column: Column
    position: int
    direction: str
    points: Floats
    exact: bool
    found: Reversals


def measure(context: Context[MonotoneSettings]) -> Result:
    case, predictor = context.case, context.need(PREDICTOR)
    names, skipped = testable(case, case.monotone)
    if not names:
        raise NotApplicable(" ".join(skipped))
    probe = Probe.draw(context, predictor, context.settings.rows or _affordable_rows(predictor, names))
    result, lines, examples, curves = probe.result(case), [], [], {}
    result.notes += skipped
    for name in names:
        sweep = _sweep(case, predictor, probe, name)
        if sweep is None:
            result.notes.append(f"{name} has fewer than two values, so its direction cannot be tested.")
            continue
        rounding = ROUNDING * max(np.abs(probe.output).max(), np.abs(sweep.found.mean_curve).max())
        sizes = np.where(sweep.found.size > rounding, sweep.found.size, 0)
        share, size = Proportion.of(sizes > 0, probe.sample.design).estimate, _root_mean_square(sizes, probe)
        result.metrics |= {metric_key("monotone", name, "share"): share, metric_key("monotone", name, "size"): size}
        lines.append(
            {"feature": name, "direction": sweep.direction, **share.cells("share_reversed"), "size": size.value}
            | {"largest": sizes.max(), "scale": predictor.scale, "points": len(sweep.points), "exact": sweep.exact}
        )
        if sizes.any():
            examples.append(example := _counterexample(case, probe, sweep, sizes))
            result.suspicions.append(_suspicion(case, probe, sweep, example, share, size))
        curves[name] = _curves(predictor, probe, sweep, bool(sizes.any()))
    if not lines:
        raise NotApplicable(" ".join(result.notes))
    table = result.tables["directions"] = pd.DataFrame(lines).sort_values("size", ascending=False, kind="stable")
    result.tables["curves"] = pd.concat([curves[name] for name in table["feature"][:MOST_DRAWN]], ignore_index=True)
    if examples:
        result.tables["counterexamples"] = pd.DataFrame(examples)
    if not table["exact"].all():
        result.notes.append("Where a sweep is not exact, a reversal narrower than its steps can escape it.")
    return result


def _affordable_rows(predictor: Predictor, names: list[str]) -> int:
    if predictor.ensemble is None:
        return ROWS
    cells = max(predictor.ensemble.grid.sizes[predictor.schema.index(name)] for name in names)
    return int(np.clip(MOST_CELLS // cells, FEWEST_ROWS, ROWS_FOR_TREES))


def testable(case: Case, names: Collection[str]) -> tuple[list[str], list[str]]:
    """The names whose direction can be tested, and sentences about the others."""
    obstacles = {
        "the model does not use it": [name for name in names if name not in case.model.schema],
        "its values are private": [name for name in names if name in case.private],
        "its levels have no order": [name for name in names if not has_order(case.schema[name])],
    }
    notes = [f"Not tested, since {why}: {listed(some)}." for why, some in obstacles.items() if some]
    return [name for name in names if not any(name in some for some in obstacles.values())], notes


def _sweep(case: Case, predictor: Predictor, probe: Probe, name: str) -> _Sweep | None:
    position, direction = predictor.schema.index(name), case.monotone[name]
    observed = np.concatenate([sample.column(name) for sample in case.samples.values()])
    points, exact = sweep_points(predictor, position, observed)
    if not len(points) or np.nanmin(observed) == np.nanmax(observed):
        return None
    sign, shares = 1 if direction == "increasing" else -1, probe.sample.design.shares
    found = find_reversals(predictor, probe.X, shares, position, points, sign, observed)
    return _Sweep(predictor.schema[name], position, direction, points, exact, found)


def _root_mean_square(sizes: Floats, probe: Probe) -> Estimate:
    square = probe.sample.design.average((sizes / probe.spread) ** 2)
    root = math.sqrt(square.value)
    return probe.sample.design.estimate(Statistic(root, square.influence / (2 * root or 1))).within(0, math.inf)


def _counterexample(case: Case, probe: Probe, sweep: _Sweep, sizes: Floats) -> dict[str, Any]:
    """The worst row at both ends of its reversal, scored by the model's own code."""
    row = int(sizes.argmax())
    ends = sweep.points[[sweep.found.start[row], sweep.found.end[row]]]
    numeric = sweep.column.kind == "numeric" and not sweep.column.integer
    # With the fewest digits at which it still holds, so that a reader can repeat it.
    pairs = np.array([[float(f"{end:.{digits}g}") if numeric else end for end in ends] for digits in range(3, 18)])
    rows = np.repeat(probe.X[[row]], pairs.size, axis=0)
    rows[:, sweep.position] = pairs.ravel()
    scores = case.model.predict(rows).reshape(pairs.shape)
    chosen = int((np.abs(scores - scores[-1]).max(axis=1) <= 0.02 * np.ptp(scores[-1])).argmax())
    start, end = (
        np.format_float_positional(value, trim="-") if numeric else sweep.column.spell(value) for value in pairs[chosen]
    )
    (before, after), positions = scores[chosen], probe.sample.positions
    return {
        "feature": sweep.column.name,
        "row": row if positions is None else int(positions[row]),
        "from_value": start,
        "to_value": end,
        "prediction_before": before,
        "prediction_after": after,
        "between": _stretch(sweep, sizes * probe.sample.weights),
        "region": _region(case, probe, sweep, sizes).rule,
    }


def _stretch(sweep: _Sweep, mass: Floats) -> str:
    """The stretch of the feature around the step that most reversals cover."""
    count = len(sweep.points)
    covered = np.cumsum(np.bincount(sweep.found.start, mass, count) - np.bincount(sweep.found.end, mass, count))
    peak = int(covered.argmax())
    thin = np.flatnonzero(covered < covered[peak] / 2)
    first, last = thin[thin < peak].max(initial=-1) + 1, thin[thin > peak].min(initial=count - 1)
    return f"{sweep.column.spell(sweep.points[first])} and {sweep.column.spell(sweep.points[last])}"


def _region(case: Case, probe: Probe, sweep: _Sweep, sizes: Floats) -> Region:
    """Where the other inputs put most of the reversal. All rows, if no region stands out."""
    others = case.model.schema.without([sweep.column.name, *case.private])
    X, weights = probe.sample.matrix(others), probe.sample.weights
    tree = grow_tree(X, others, sizes, weights, depth=3, min_share=0.005, min_rows=10, min_gain=0.03)
    standing_out = [
        node
        for node in tree.nodes()
        if node.share < 1 - 1e-9 and node.value > 2 * (tree.value - node.share * node.value) / (1 - node.share)
    ]
    best = max(standing_out, key=lambda n: n.share * (n.value - tree.value) ** 2 / (1 - n.share), default=tree)
    return best.region


def _suspicion(
    case: Case, probe: Probe, sweep: _Sweep, example: dict[str, Any], share: Estimate, size: Estimate
) -> Suspicion:
    name, moves = sweep.column.name, "fall" if sweep.direction == "increasing" else "rise"
    where = "" if example["region"] == Region().rule else f", where {example['region']}"
    before, after = example["prediction_before"], example["prediction_after"]
    digits = next((count for count in range(3, 9) if number(before, count) != number(after, count)), 3)
    sentence = (
        f"The prediction should never {moves} as {name} rises, but for {percent(share.value)} of rows it does at some "
        f"point. It does so mostly with {name} between {example['between']}{where}, by up "
        f"to {number(sweep.found.size.max() / probe.spread, 2)} standard deviations of the score. In test row "
        f"{example['row']}, raising {name} from {example['from_value']} to {example['to_value']} takes the "
        f"prediction from {number(before, digits)} to {number(after, digits)}."
    )
    # A reversal only among the outermost values reaches few applicants, however deep it is.
    outermost = _root_mean_square(sweep.found.inner_size, probe).value < 0.1 * size.value
    ceiling = Severity.LOW if outermost else Severity.HIGH
    return Suspicion(NON_MONOTONE.name, (name,), size, None, sentence, "counterexamples", ceiling=ceiling)


def _curves(predictor: Predictor, probe: Probe, sweep: _Sweep, reversed_anywhere: bool) -> pd.DataFrame:
    found, row = sweep.found, int(sweep.found.size.argmax())
    spaced = np.linspace(0, len(sweep.points) - 1, DRAWN_POINTS).round().astype(int)
    kept = np.union1d(spaced, [found.start[row], found.end[row]])
    points, series = sweep.points[kept], {"Mean of all rows": found.mean_curve[kept]}
    if reversed_anywhere:
        series["Worst row"] = ice(predictor, probe.X[[row]], sweep.position, points)[0]
    shares = shares_at(sweep.column, points, probe.X[:, sweep.position], probe.sample.weights)
    shared = along(sweep.column, points) | {"direction": sweep.direction, "share": shares}
    return pd.concat(pd.DataFrame(shared | {"series": key, "output": values}) for key, values in series.items())


def any_declared(case: Case) -> None:
    if not case.monotone:
        raise NotApplicable("No direction is declared (model.monotone).")


def draw(result: Result) -> list[charts.Chart]:
    directions, curves = result.tables["directions"], result.tables["curves"]
    curves = curves.assign(feature=curves["feature"] + " (declared " + curves["direction"] + ")")
    scale = directions["scale"].iloc[0].capitalize()
    spec = charts.effects(
        curves,
        by="feature",
        x="value",
        label="label",
        y="output",
        y_title=scale,
        color="series",
        density="share",
        shared_y=False,
    )
    drawn = [charts.Chart("The prediction along each declared feature", spec, "curves")]
    if len(directions) > 2 and directions["share_reversed"].any():
        title = "Rows with a reversal somewhere in the feature's range"
        shares = charts.bars(directions.head(20), label="feature", value="share_reversed", title=title, percent=True)
        drawn.append(charts.Chart("Rows that break the declared direction", shares, "directions"))
    return drawn


CHECK = Check(
    name="consistency.monotone",
    title="Declared directions",
    about=(
        "Does the prediction move the declared way in every row, not only on average? Each row is swept over the "
        "feature's observed range with all else fixed, so some swept rows are unlike any applicant. One "
        "counterexample disproves a direction; finding none proves it only for these rows."
    ),
    measure=measure,
    draw=draw,
    settings=MonotoneSettings,
    requires=[any_declared, one_score],
    needs=[PREDICTOR],
    kinds=[NON_MONOTONE],
    order=10,
)
