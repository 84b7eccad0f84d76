"""Where the model and the challengers disagree: along which features, and in which pairs."""

import numpy as np
import pandas as pd
from pydantic import Field

from secondline import charts
from secondline.checks.interpretable.projection import Binned, Projection
from secondline.checks.shared.challengers import CHALLENGERS
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats, draw_rows
from secondline.core.result import Result, metric_key
from secondline.core.settings import Settings
from secondline.core.words import counted
from secondline.stats.task import Task

BINS, PAIR_BINS = 16, 5
MOST_CURVES, MOST_LINES, MOST_PAIRED_FEATURES, MOST_PAIRS = 6, 12, 30, 5
FEWEST_ROWS = 200
SUREST = 1e-4
"""Probabilities are kept this far from 0 and 1, or a forest's certain rows would decide every shape."""


class Shapes(Settings):
    most_rows: int = Field(50_000, ge=FEWEST_ROWS)
    """Above this many test rows, the shapes are compared on a random sample."""


def measure(context: Context[Shapes]) -> Result:
    case, challengers = context.case, context.need(CHALLENGERS)
    rows = draw_rows(len(case.test), context.settings.most_rows, context.rng("rows"))
    test, result = case.test.take(rows), Result(rows=len(rows))
    features = [Binned.of(test, column, BINS) for column in case.model.schema.without(case.private)]
    predictions = [case.predictions["test"][rows], *(each.predictions["test"][rows] for each in challengers.values())]
    margins, scale = _margins(predictions, case.task, result.notes)
    own, *theirs = (Projection.of(margin, features, test.design.shares) for margin in margins)
    titles = [each.title for each in challengers.values()]
    differences = [own - each for each in theirs]
    gaps = np.array([each.sizes() for each in differences])
    # A feature leads when the model differs from every challenger, not when they differ among themselves.
    order = np.argsort(-gaps.min(axis=0), kind="stable").tolist()
    paired = [Binned.of(test, features[j].column, PAIR_BINS) for j in order[:MOST_PAIRED_FEATURES]]
    summary, pairs = [], []
    for name, title, difference in zip(challengers, titles, differences, strict=True):
        figures = {"rms_gap": np.sqrt(difference.variance), "main_effect_share": difference.explained}
        result.metrics |= {metric_key("shapes", name, key): float(value) for key, value in figures.items()}
        squared = test.design.mean(difference.centred**2).within(0, np.inf)
        interval = {"low": np.sqrt(squared.low), "high": np.sqrt(squared.high)}
        summary.append({"challenger": title, "scale": scale, "rms_gap": figures["rms_gap"]} | interval | figures)
        pairs.append(difference.pairs(paired).head(MOST_PAIRS).assign(challenger=title))
    models = dict(zip(["Model", *titles], [own, *theirs], strict=True))
    curves = [each.curve(j).assign(model=title) for j in order[:MOST_CURVES] for title, each in models.items()]
    result.tables = {
        "summary": pd.DataFrame(summary),
        "gaps": pd.DataFrame(
            {"feature": features[j].column.name, "challenger": title, "rms_gap": gap}
            for j in order[:MOST_LINES]
            for title, gap in zip(titles, gaps[:, j], strict=True)
        ),
        "shapes": pd.concat(curves, ignore_index=True),
        "pairs": pd.concat(pairs).sort_values("rms_gap", ascending=False, ignore_index=True),
    }
    if len(test) < len(case.test):
        result.notes.append(
            f"Shapes rest on a random {counted(len(test), 'test row')}, which the summary's intervals allow for."
        )
    if len(features) > MOST_PAIRED_FEATURES:
        result.notes.append(f"Pairs are searched among the {MOST_PAIRED_FEATURES} features whose shapes differ most.")
    if len(test) < max(FEWEST_ROWS, 2 * sum(len(np.unique(each.codes)) for each in features)):
        result.inconclusive = "The test rows are too few to tell the features' shapes apart."
    return result


def _margins(predictions: list[Floats], task: Task, notes: list[str]) -> tuple[list[Floats], str]:
    """One figure a row for each model, and its scale."""
    if task.name == "multiclass":
        position = int(np.abs(np.array(predictions) - predictions[0]).mean(axis=(0, 1)).argmax())
        predictions = [each[:, position] for each in predictions]
        notes.append(f"Shapes are those of the class {task.classes[position]}, on which the models differ most.")
    if task.classifies:
        task, predictions = Task("binary"), [each.clip(SUREST, 1 - SUREST) for each in predictions]
    return [task.link(each) for each in predictions], task.link_name


def draw(result: Result) -> list[charts.Chart]:
    scale = result.tables["summary"]["scale"].iloc[0]
    title = f"Root mean square gap in the {scale}"
    gaps = charts.bars(result.tables["gaps"], label="feature", value="rms_gap", color="challenger", title=title)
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
    drawn = [
        charts.Chart("Features on which the model and the challengers differ", gaps, "gaps"),
        charts.Chart("The shapes that differ most", shapes, "shapes"),
    ]
    if len(pairs := result.tables["pairs"]):
        named = pairs.assign(pair=pairs["feature_a"] + " × " + pairs["feature_b"])
        by_pair = charts.bars(named, label="pair", value="rms_gap", color="challenger", title=title)
        drawn.append(charts.Chart("Pairs on which they differ, beyond the features' own shapes", by_pair, "pairs"))
    return drawn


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
    settings=Shapes,
    needs=[CHALLENGERS],
    order=20,
)
