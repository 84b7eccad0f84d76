"""Where the model and the challengers disagree: along which features, and in which pairs."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from secondline import charts
from secondline.checks.shared.challengers import CHALLENGERS
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats, Ints
from secondline.core.result import Result, metric_key
from secondline.core.settings import Settings
from secondline.core.words import counted
from secondline.stats.binning import Bins
from secondline.stats.task import Task

MOST_ROWS, BINS, PAIR_BINS, SWEEPS, SHRINKAGE = 50_000, 16, 5, 25, 0.01
MOST_CURVES, MOST_LINES, MOST_PAIRED_FEATURES, MOST_PAIRS = 6, 12, 30, 8
FEWEST_ROWS = 200
SUREST = 1e-4
"""Probabilities are kept this far from 0 and 1, or a forest's certain rows would decide every shape."""


def additive_shapes(margin: Floats, codes: Sequence[Ints], shares: Floats) -> tuple[list[Floats], Floats]:
    """The step functions of the features whose sum is nearest the margin, by backfitting, and what they leave.

    A slight ridge makes near copies of a feature share their effect, whichever of them a model happened to use.
    """
    masses = [np.bincount(each, shares) for each in codes]
    shapes, left = [np.zeros(len(mass)) for mass in masses], margin - shares @ margin
    for _ in range(SWEEPS):
        for bins, mass, shape in zip(codes, masses, shapes, strict=True):
            step = ((np.bincount(bins, shares * left) / np.maximum(mass, 1e-300)) - SHRINKAGE * shape) / (1 + SHRINKAGE)
            shape += step
            left -= step[bins]
    return shapes, left


def measure(context: Context[Settings]) -> Result:
    case, challengers = context.case, context.need(CHALLENGERS)
    rows = np.sort(context.rng("rows").permutation(len(case.test))[:MOST_ROWS])
    test = case.test.take(rows)
    shares, columns = test.design.shares, list(case.model.schema.without(case.private))
    bins = [Bins.fit(column, test.column(column.name), BINS, test.weights) for column in columns]
    codes = [each.assign(test.column(each.column.name)) for each in bins]
    predictions = {"model": case.predictions["test"]} | {n: c.predictions["test"] for n, c in challengers.items()}
    result = Result(rows=len(test))
    if case.task.name == "multiclass":
        position = int(sum(np.abs(each - predictions["model"]).mean(axis=0) for each in predictions.values()).argmax())
        predictions = {name: each[:, position] for name, each in predictions.items()}
        result.notes.append(
            f"Shapes are those of the class {case.task.classes[position]}, on which the models differ most."
        )
    task = Task("binary") if case.task.classifies else case.task
    margins = {
        name: task.link(each[rows].clip(SUREST, 1 - SUREST) if task.classifies else each[rows])
        for name, each in predictions.items()
    }
    fits = {name: additive_shapes(margin, codes, shares) for name, margin in margins.items()}
    titles = {"model": "Model"} | {name: challenger.title for name, challenger in challengers.items()}
    own_shapes, own_left = fits["model"]
    gaps = pd.DataFrame(
        {
            name: [
                np.sqrt(shares @ (a - b)[each] ** 2)
                for a, b, each in zip(own_shapes, fits[name][0], codes, strict=True)
            ]
            for name in challengers
        }
    )
    # A feature leads when the model differs from every challenger, not when they differ among themselves.
    order = gaps.min(axis=1).sort_values(ascending=False, kind="stable").index.tolist()
    paired = {
        columns[j].name: Bins.fit(columns[j], test.column(columns[j].name), PAIR_BINS, test.weights).assign(
            test.column(columns[j].name)
        )
        for j in order[:MOST_PAIRED_FEATURES]
    }
    summary, pairs = [], []
    for name in challengers:
        difference, left = margins["model"] - margins[name], own_left - fits[name][1]
        spread = float(shares @ (difference - shares @ difference) ** 2)
        beyond = float(shares @ left**2) / spread if spread > 0 else 0.0
        result.metrics[metric_key("shapes", name, "gap")] = float(np.sqrt(spread))
        result.metrics[metric_key("shapes", name, "main_effect_share")] = 1 - beyond
        summary.append(
            {
                "challenger": titles[name],
                "scale": task.link_name,
                "gap": np.sqrt(spread),
                "main_effect_share": 1 - beyond,
            }
        )
        pairs.append(_pair_gaps(left, paired, shares).head(MOST_PAIRS).assign(challenger=titles[name]))
    result.tables = {
        "summary": pd.DataFrame(summary),
        "gaps": pd.DataFrame(
            {"feature": columns[j].name, "challenger": titles[name], "gap": gaps[name][j]}
            for j in order[:MOST_LINES]
            for name in challengers
        ),
        "shapes": pd.concat(
            (
                _curve(bins[j], codes[j], test.column(columns[j].name), shares, shapes[j]).assign(model=titles[name])
                for j in order[:MOST_CURVES]
                for name, (shapes, _) in fits.items()
            ),
            ignore_index=True,
        ),
        "pairs": pd.concat(pairs).sort_values("gap", ascending=False, ignore_index=True),
    }
    if len(test) < len(case.test):
        result.notes.append(f"Shapes rest on a random {counted(len(test), 'test row')}.")
    if len(columns) > MOST_PAIRED_FEATURES:
        result.notes.append(f"Pairs are searched among the {MOST_PAIRED_FEATURES} features whose shapes differ most.")
    if len(test) < max(FEWEST_ROWS, 2 * sum(len(np.unique(each)) for each in codes)):
        result.inconclusive = "The test rows are too few to tell the features' shapes apart."
    return result


def _pair_gaps(left: Floats, codes: dict[str, Ints], shares: Floats) -> pd.DataFrame:
    """The root mean square of the cell means of what main effects leave, less what chance puts there."""
    lines, chance = [], (shares * left) ** 2
    for (first, across), (second, down) in combinations(codes.items(), 2):
        cells = across * (down.max() + 1) + down
        excess = np.bincount(cells, shares * left) ** 2 - np.bincount(cells, chance)
        mean_square = (excess / np.maximum(np.bincount(cells, shares), 1e-300)).sum()
        lines.append((first, second, np.sqrt(max(mean_square, 0.0))))
    return pd.DataFrame(lines, columns=["first", "second", "gap"]).sort_values("gap", ascending=False, kind="stable")


def _curve(bins: Bins, codes: Ints, values: Floats, shares: Floats, shape: Floats) -> pd.DataFrame:
    used = np.unique(codes)
    numeric = (used < bins.ordinary) & (bins.column.kind == "numeric")
    return pd.DataFrame(
        {
            "feature": bins.column.name,
            "x": [np.median(values[codes == code]) if on else np.nan for code, on in zip(used, numeric, strict=True)],
            "label": np.array(bins.labels, dtype=object)[used],
            "effect": shape[used],
            "share": np.bincount(codes, shares)[used],
        }
    )


def draw(result: Result) -> list[charts.Chart]:
    scale = result.tables["summary"]["scale"].iloc[0]
    title = f"Root mean square gap in the {scale}"
    gaps = charts.bars(result.tables["gaps"], label="feature", value="gap", color="challenger", title=title)
    shapes = charts.effects(
        result.tables["shapes"],
        by="feature",
        x="x",
        label="label",
        y="effect",
        y_title=f"Effect on the {scale}",
        color="model",
        density="share",
        rule=0,
    )
    return [
        charts.Chart("Where the model's shapes differ from the challengers'", gaps, "gaps"),
        charts.Chart("The shapes that differ most", shapes, "shapes"),
    ]


CHECK = Check(
    name="interpretable.shapes",
    title="Where they disagree",
    about=(
        "Each model's predictions on the test rows are split into one curve a feature, in the same way, and the "
        "curves are compared. What the curves leave is searched for pairs. A gap says where the models differ, "
        "not which is right: if the model gains nothing, its extra bends are probably noise."
    ),
    measure=measure,
    draw=draw,
    needs=[CHALLENGERS],
    order=20,
)
