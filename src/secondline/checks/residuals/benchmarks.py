"""Why, and where, the best benchmark beats the model."""

import numpy as np
import pandas as pd

from secondline import charts
from secondline.checks.residuals._diagnosis import DIAGNOSIS
from secondline.checks.residuals._gains import gain_within
from secondline.checks.residuals._held_out import SCOPE, HeldOut
from secondline.checks.residuals._kinds import WEAK_REGION
from secondline.checks.shared.benchmarks import BENCHMARKS
from secondline.checks.shared.rows import views_of
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion
from secondline.core.settings import Settings
from secondline.core.words import listed, percent, with_interval
from secondline.stats.bias.causes import grouped
from secondline.stats.bias.fit import Fit, Problem
from secondline.stats.bias.grid import Grid
from secondline.stats.bias.search import Search
from secondline.stats.design import Design
from secondline.stats.metrics import relative_gain
from secondline.stats.region_tree import grow_tree
from secondline.stats.task import Task

MOST_TERMS, NAMED, WORTH_NAMING, FEWEST_ROWS = 10, 3, 0.1, 30
LARGEST_REGION = 0.3
SCALE, REST = "the scale of the predictions", "all else, in many small differences"

BENCHMARK_EDGE = Kind(
    "benchmark_edge",
    size="share of the model's test loss that the best benchmark removes",
    thresholds=(0.01, 0.03, 0.10),
    advice="Build the named differences into the model. If the edge is spread thinly, regularise or retune it.",
)


def measure(context: Context[Settings]) -> Result:
    held, found = HeldOut.of(context), context.need(DIAGNOSIS)
    held.require_enough()
    design, benchmarks = held.sample.design, context.need(BENCHMARKS).values()
    predictions = {each.title: each.predictions["test"][held.scope.selection.positions] for each in benchmarks}
    losses = {title: held.task.loss(held.sample.y, each) for title, each in predictions.items()}
    best = min(losses, key=lambda title: design.shares @ losses[title])
    edge = design.estimate(relative_gain(held.loss, losses[best], design))
    p_value = min(1.0, design.p_above(design.average(held.loss - losses[best])) * len(losses))
    result = held.result()
    result.metrics["benchmarks.edge"] = edge
    result.suspicions.append(_regional(context, held, held.task.loss(held.sample.y, found.repaired), losses, result))
    if p_value > 0.05:
        result.notes.append("No benchmark clearly beats the model overall.")
        return result
    parts = _sources(context, held, found.leading_view, predictions[best], losses[best])
    lines = [{"benchmark": best, "source": _heading(name), **gain.cells("gain")} for name, (_, gain) in parts.items()]
    result.tables = {"sources": pd.DataFrame(lines)} | result.tables
    ranked = sorted(parts, key=lambda name: -parts[name][1].value)
    named = [name for name in ranked if name != REST and parts[name][1].value >= WORTH_NAMING * edge.value][:NAMED]
    sentence = (
        f"The best benchmark ({best}) removes {with_interval(edge, percent)} of the model's {held.task.loss_name}."
    )
    if named:
        sentence += f" It gains through {listed(f'{name} ({percent(parts[name][1].value)})' for name in named)}."
    if parts[REST][1].value > edge.value / 2:
        sentence += (
            " Most of its edge lies in no one feature or pair, as when a model has fitted noise or is too coarse."
        )
    features = tuple(dict.fromkeys(feature for name in named for feature in parts[name][0]))
    result.suspicions.append(
        Suspicion(BENCHMARK_EDGE.name, features, edge, p_value, sentence, "sources", claim="observation")
    )
    return result


def _heading(phrase: str) -> str:
    short = phrase.removeprefix("the ")
    return short[0].upper() + short[1:]


def _sources(
    context: Context[Settings], held: HeldOut, position: int, theirs: Floats, their_loss: Floats
) -> dict[str, tuple[tuple[str, ...], Estimate]]:
    """Split the difference between two models into effects, and move the model by one after another.

    The split looks at no outcome, so each step's gain is honest. The gains add up to the benchmark's.
    """
    design, view = held.sample.design, held.views[position]
    own, other = view.problem(design), views_of(held.task, held.sample.y, theirs)[position].problem(design)
    weights = (own.slopes(own.margin)[1] + other.slopes(other.margin)[1]) / 2
    # The target is the benchmark's margin, and the model's is its offset, so a difference of scale is seen as one.
    problem = Problem(Task("regression"), other.margin, own.margin, Design(weights, design.groups))
    grid = Grid.of(held.sample.matrix(schema := context.case.model.schema.without(context.case.private)), schema)
    steps: dict[str, tuple[tuple[str, ...], list[Floats]]] = {SCALE: ((), [])}
    if len(grid):
        search = Search(problem, grid, context.rng("search"), smallest_gain=0.02)
        # A curve in the scale would take the credit of the model's leading feature.
        search.scale_terms.pop("scale", None)
        search.run(MOST_TERMS)
        steps[SCALE][1].extend(trial.columns for trial in search.kept if not trial.term.positions)
        for members in grouped(search):
            names = tuple(grid.schema[j].name for j in search.kept[members[0]].term.positions)
            phrase = f"the {'effect' if len(names) == 1 else 'interaction'} of {listed(names)}"
            steps[phrase] = names, [search.kept[k].columns for k in members]
    parts, blocks, before = {}, [], held.loss
    for phrase, (names, columns) in steps.items():
        blocks += columns
        after = held.task.loss(held.sample.y, view.applied(held.predictions, Fit(problem, blocks).margin - own.margin))
        parts[phrase] = names, design.estimate(design.average(before - after) / design.average(held.loss))
        before = after
    return parts | {REST: ((), design.estimate(design.average(before - their_loss) / design.average(held.loss)))}


def _regional(
    context: Context[Settings], held: HeldOut, repaired: Floats, losses: dict[str, Floats], result: Result
) -> Suspicion:
    """Large errors are a defect where another model avoids them. Bias that is already named does not count."""
    whole, schema = held.sample.design, context.case.model.schema.without(context.case.private)
    X, grown = held.sample.matrix(schema), whole.folds(2, context.rng("halves"), held.sample.y) == 0
    title = min(losses, key=lambda each: whole.shares[grown] @ losses[each][grown])
    saved = (repaired - losses[title])[grown]
    clipped = np.clip(saved, *np.quantile(saved, [0.005, 0.995]))
    tree = grow_tree(X[grown], schema, clipped, whole.weights[grown], depth=2, min_share=0.03, min_rows=FEWEST_ROWS)
    X, design = X[~grown], whole.take(~grown)
    own, theirs, repaired = (each[~grown] for each in (held.loss, losses[title], repaired))
    leaves = sorted(tree.leaves, key=lambda leaf: -leaf.value)
    lines = [
        {"benchmark": title, "region": leaf.region.rule, "rows": int(rows.sum())}
        | design.estimate(gain_within(design, own, theirs, rows)).cells("gain")
        for leaf in leaves
        if (rows := leaf.region.mask(X)).any()
    ]
    result.tables["regions"] = pd.DataFrame(lines)
    region, rows = leaves[0].region, leaves[0].region.mask(X)
    inside, outside = gain_within(design, repaired, theirs, rows), gain_within(design, own, theirs, ~rows)
    size = design.estimate(design.average((repaired - theirs) * rows) / design.average(own))
    p_value = 1.0
    if rows.sum() >= FEWEST_ROWS and design.shares @ rows <= LARGEST_REGION:
        # A benchmark that is about as much better everywhere points at no region.
        p_value = max(
            design.p_above(design.average((repaired - theirs) * rows)),
            design.p_above(gain_within(design, own, theirs, rows) - outside.scaled(2)),
        )
    sentence = (
        f"The model is weak where {region.rule} ({percent(design.shares[rows].sum())} of rows). Beyond the named "
        f"causes, a benchmark ({title}) removes {with_interval(design.estimate(inside), percent)} of its "
        f"{held.task.loss_name} there, which is {with_interval(size, percent)} of the whole."
    )
    advice = "Check how many training rows lie here, and what the benchmark does differently."
    return Suspicion(WEAK_REGION.name, region.features, size, p_value, sentence, "regions", advice)


def draw(result: Result) -> list[charts.Chart]:
    drawn = []
    for table, label, title in (("sources", "source", "Why"), ("regions", "region", "Where")):
        if table in result.tables:
            lines, whose = result.tables[table], "region's" if table == "regions" else "model's"
            spec = charts.bars(
                lines, label=label, value="gain", title=f"Share of the {whose} loss removed", percent=True
            )
            drawn.append(charts.Chart(f"{title} a benchmark gains: {lines['benchmark'].iloc[0]}", spec, table))
    return drawn


CHECK = Check(
    name="residuals.benchmarks",
    title="Why a benchmark wins",
    about=(
        "The difference between the best benchmark and the model is split into effects and interactions, and the "
        "model is moved by each in turn. The gains add up to the benchmark's edge. With correlated features, the "
        "order moves some credit to the first."
    ),
    measure=measure,
    draw=draw,
    needs=[SCOPE, DIAGNOSIS, BENCHMARKS],
    kinds=[BENCHMARK_EDGE, WEAK_REGION],
    order=80,
)
