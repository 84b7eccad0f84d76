"""A tree of the absolute residuals, grown on half of the test rows and measured on the other half."""

import math
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from secondline import charts
from secondline.checks.residuals._diagnosis import LEADING_CLASS, REPAIRED_AMOUNTS
from secondline.checks.residuals._gains import gain_within
from secondline.checks.residuals._held_out import SCOPE, HeldOut, ResidualSettings
from secondline.checks.residuals._kinds import NOISY_REGION
from secondline.checks.shared.benchmarks import BENCHMARKS
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats, Mask
from secondline.core.estimate import Estimate
from secondline.core.result import Result, Suspicion
from secondline.core.words import number, percent, with_interval
from secondline.stats.bias.fit import Fit, Problem
from secondline.stats.design import Design
from secondline.stats.region_tree import Node, grow_tree
from secondline.stats.regions import Condition, Region
from secondline.stats.task import Task
from secondline.stats.within import mean_within

ANOVA_LEAVES, FEWEST_ROWS = 2, 10


class TreeSettings(ResidualSettings):
    depth: int = Field(3, ge=1, le=6)
    """The most splits on the way to a leaf."""


def measure(context: Context[TreeSettings]) -> Result:
    held, repaired = HeldOut.of(context), context.optional(REPAIRED_AMOUNTS)
    held.require_enough()
    view, whole = held.views[context.optional(LEADING_CLASS) or 0], held.sample.design
    residual = view.task.residual(view.y, view.mean, context.settings.residual)
    grown = whole.folds(2, context.rng("halves"), view.y) == 0
    sizes, depth = np.abs(residual), context.settings.depth
    searched, X = (held.sample.matrix(held.schema, rows) for rows in (grown, ~grown))
    tree = grow_tree(searched, held.schema, sizes[grown], whole.weights[grown], depth=depth, min_gain=0.002)
    design, residual, loss = whole.take(~grown), residual[~grown], held.loss[~grown]
    rivals = [
        held.task.loss(held.sample.y, benchmark.predictions["test"][held.scope.selection.positions])[~grown]
        for benchmark in (context.optional(BENCHMARKS) or {}).values()
    ]
    best = min(rivals, key=design.shares.__matmul__, default=None)
    # Ranked on the rows that grew the tree, so that the worst leaf is tested on others.
    leaves = [leaf.region for leaf in sorted(tree.leaves, key=lambda leaf: -leaf.value)]
    leaves = [region for region in leaves if region.mask(X).any()]
    result = held.result(view)
    result.rows = len(X)
    result.notes.append(
        f"The tree was grown on {grown.sum():,} other test rows, with {context.settings.residual} residuals."
    )
    lines = [_leaf(region, region.mask(X), residual, loss, best, design) for region in leaves]
    order = sorted(range(len(leaves)), key=lambda k: -lines[k]["mean_absolute_residual"])
    result.tables["leaves"] = pd.DataFrame([{"leaf": place} | lines[k] for place, k in enumerate(order, 1)])
    result.tables["nodes"] = pd.DataFrame(_nodes(tree, X, np.abs(residual), design))
    if len(leaves) > 1:
        tables = [
            _anova(leaves[k], X, residual, design).assign(leaf=place) for place, k in enumerate(order[:ANOVA_LEAVES], 1)
        ]
        result.tables["anova"] = pd.concat(tables, ignore_index=True).set_index("leaf").reset_index()
        rows = leaves[0].mask(X)
        beaten = best is not None and design.p_above(gain_within(design, loss, best, rows), 0.1) < 0.01
        if repaired is not None and not beaten and rows.sum() >= FEWEST_ROWS:
            noise = held.task.residual(held.sample.y, repaired, "pearson")[~grown]
            result.suspicions.append(_noisy(leaves[0], rows, noise, design))
    return result


def _leaf(
    region: Region, rows: Mask, residual: Floats, loss: Floats, best: Floats | None, design: Design
) -> dict[str, Any]:
    part = design.take(rows)
    line = {
        "rule": region.rule,
        "rows": int(rows.sum()),
        "loss_share": design.shares @ (loss * rows) / (design.shares @ loss),
    }
    line |= {"mean_absolute_residual": part.shares @ np.abs(residual[rows])}
    line |= part.mean(residual[rows]).cells("mean_residual")
    return line if best is None else line | {"share_a_benchmark_removes": gain_within(design, loss, best, rows).value}


def _nodes(tree: Node, X: Floats, sizes: Floats, design: Design) -> list[dict[str, object]]:
    nodes = list(tree.nodes())
    place = {id(node): k for k, node in enumerate(nodes)}
    parents = {id(child): node for node in nodes for child in node.children}
    lines = []
    for k, node in enumerate(nodes):
        rows, parent = node.region.mask(X), parents.get(id(node))
        added = [
            Region((each,)).rule
            for each in node.region.conditions
            if not parent or each not in parent.region.conditions
        ]
        lines.append(
            {
                "node": k,
                "parent": place[id(parent)] if parent else -1,
                "condition": " and ".join(added) or "All rows",
                "extent": f"{percent(design.shares[rows].sum())} of rows",
                "mean_absolute_residual": mean_within(design, sizes, rows).value,
            }
        )
    return lines


def _levels(condition: Condition, X: Floats) -> Floats:
    """Indicators of passing the condition and, for an interval with two ends, of lying above it."""
    passes = condition.mask(X)
    if math.isinf(condition.low) or math.isinf(condition.high):
        return passes[:, None].astype(float)
    return np.column_stack([passes, ~passes & (X[:, condition.position] > condition.high)]).astype(float)


def _anova(region: Region, X: Floats, residual: Floats, design: Design) -> pd.DataFrame:
    """Sequential sums of squares of the signed residuals of all rows, by the splits that make one leaf.

    F is the classical ratio. The p-value is a score test that also holds under uneven noise.
    """
    terms = {each.column.name: _levels(each, X) for each in region.conditions}
    for (a, first), (b, second) in combinations(list(terms.items()), 2):
        terms[f"{a} × {b}"] = (first[:, :, None] * second[:, None, :]).reshape(len(X), -1)
    problem = Problem(Task("regression"), residual, np.zeros(len(X)), design)
    root, lines = np.sqrt(problem.weights), []
    blocks: list[Floats] = []

    def left_over() -> tuple[float, int]:
        columns = np.column_stack([np.ones(len(X)), *blocks]) * root[:, None]
        coefficients, _, rank, _ = np.linalg.lstsq(columns, residual * root)
        return float(((residual * root - columns @ coefficients) ** 2).sum()), int(rank)

    squares, rank = left_over()
    for name, columns in terms.items():
        p_value = math.exp(Fit(problem, blocks).test(columns).log_p)
        blocks.append(columns)
        before, (squares, rank) = (squares, rank), left_over()
        if rank > before[1]:
            lines.append((name, rank - before[1], before[0] - squares, p_value))
    lines.append(("Residual", len(X) - rank, squares, math.nan))
    table = pd.DataFrame(lines, columns=["term", "df", "sum_of_squares", "p_value"])
    table.insert(3, "mean_square", table["sum_of_squares"] / table["df"])
    table.insert(4, "f", (table["mean_square"] / table["mean_square"].iloc[-1]).where(table["p_value"].notna()))
    return table


def _noisy(region: Region, rows: Mask, noise: Floats, design: Design) -> Suspicion:
    inside, outside = (mean_within(design, noise**2, each) for each in (rows, ~rows))
    squared = design.estimate(inside / outside)
    reach = math.exp((squared.high - squared.value) / squared.value / 2) if squared.value > 0 else math.nan
    root = math.sqrt(squared.value)
    ratio = Estimate(root, root / reach, root * reach)
    sentence = (
        f"Errors are {with_interval(ratio, lambda x: number(x, 2))} times as large where {region.rule} "
        f"({percent(design.shares[rows].sum())} of rows), after the named causes are corrected. That may be only noise."
    )
    p_value = design.p_above(inside - outside)
    return Suspicion(NOISY_REGION.name, region.features, ratio, p_value, sentence, "leaves", claim="observation")


def draw(result: Result) -> list[charts.Chart]:
    spec = charts.tree(
        result.tables["nodes"],
        node="node",
        parent="parent",
        label="condition",
        value="mean_absolute_residual",
        title="Mean absolute residual",
        detail="extent",
        diverging=False,
    )
    return [
        charts.Chart(
            "Where the errors are largest",
            spec,
            "nodes",
            "The shade is the mean absolute residual, on rows that did not grow the tree.",
        )
    ]


CHECK = Check(
    name="residuals.tree",
    title="Residual tree",
    about=(
        "Where are the errors largest, and do the splits of the worst leaves also move the signed residuals? Large "
        "errors alone may be noise: a perfect classifier has them wherever its probability is near a half."
    ),
    measure=measure,
    draw=draw,
    settings=TreeSettings,
    needs=[SCOPE],
    wants=[BENCHMARKS, LEADING_CLASS, REPAIRED_AMOUNTS],
    kinds=[NOISY_REGION],
    order=30,
)
