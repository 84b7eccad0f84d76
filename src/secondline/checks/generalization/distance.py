"""The loss of hold-out rows against their distance from the training rows."""

import numpy as np
import pandas as pd
from pydantic import Field
from scipy.special import ndtr

from secondline import charts
from secondline.checks import requirements
from secondline.checks.generalization.holdouts import FEWEST_SCORED
from secondline.checks.generalization.rivals import POOR_EXTRAPOLATION, RIVALS, rivals
from secondline.checks.shared.geometry import GEOMETRY, Geometry
from secondline.checks.shared.rows import sampling_note
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats, Mask, draw_rows
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.settings import Settings
from secondline.core.words import listed, number, percent, with_interval
from secondline.data.sample import Sample
from secondline.stats.by_group import by_group
from secondline.stats.design import Design
from secondline.stats.neighbours import nearest_points
from secondline.stats.task import Task
from secondline.stats.within import mean_within

LEVELS = (0.25, 0.5, 0.75, 0.9, 0.975)
BANDS = ("nearest 25%", "25 to 50%", "50 to 75%", "75 to 90%", "90 to 97.5%", "beyond 97.5%")
FAR_BAND = 4
YARDSTICK_ROWS = 5000
MOST_SAMPLES = 6


class DistanceSettings(Settings):
    most_rows: int = Field(20_000, ge=100)
    """The most rows of each hold-out sample. Beyond it, rows are drawn at random."""


def measure(context: Context[DistanceSettings]) -> Result:
    case, geometry, others = context.case, context.need(GEOMETRY), rivals(context)
    cuts = np.quantile(geometry.distance(case.train.at_most(YARDSTICK_ROWS, context.rng("train"))), LEVELS)
    result = Result(notes=[f"Distance is to the nearest training rows, in {listed(geometry.leading.names)}."])
    tables = []
    for whole in [sample for sample in case.holdouts if sample.has_outcomes][:MOST_SAMPLES]:
        rows = draw_rows(len(whole), context.settings.most_rows, context.rng(whole.name))
        if len(rows) < len(whole):
            result.notes.append(sampling_note(len(rows), len(whole), whole.name))
        sample = whole.take(rows)
        band = np.searchsorted(cuts, geometry.distance(sample))
        predicted = case.predictions[sample.name][rows]
        opposed = {rival.title: rival.predictions[sample.name][rows] for rival in others.values()}
        own = case.task.loss(sample.y, predicted)
        theirs = {title: case.task.loss(sample.y, each) for title, each in opposed.items()}
        for title, losses in ({"Model": own} | theirs).items():
            table = by_group(band, BANDS, losses, sample.design).drop(columns="se")
            tables.append(table.assign(low=table["low"].clip(lower=0), model=title, sample=sample.name))
        far = band >= FAR_BAND
        result.metrics[metric_key("distance", sample.name, "far_share")] = sample.design.mean(far * 1.0)
        if min(far.sum(), (~far).sum()) >= FEWEST_SCORED:
            ratio = mean_within(sample.design, own, far) / mean_within(sample.design, own, ~far)
            result.metrics[metric_key("distance", sample.name, "far_loss_ratio")] = sample.design.estimate(ratio)
            features = _unusual_features(geometry, sample, far, own)
            result.suspicions += [
                _suspicion(context, sample, far, predicted, *rival, features) for rival in opposed.items()
            ]
        elif sample.name == "test":
            result.inconclusive = f"Fewer than {FEWEST_SCORED} test rows lie far from the training rows, or near."
    table = pd.concat(tables, ignore_index=True).rename(columns={"group": "distance", "value": "mean_loss"})
    result.tables["by_distance"] = table.assign(loss=case.task.loss_name)
    result.rows = min(len(case.test), context.settings.most_rows)
    return result


def _suspicion(
    context: Context[DistanceSettings],
    sample: Sample,
    far: Mask,
    predicted: Floats,
    title: str,
    opposed: Floats,
    features: tuple[str, ...],
) -> Suspicion:
    """Far rows may only be noisier. They are a defect where a rival gains on them more than on the rest."""
    design, task = sample.design, context.case.task
    own, theirs = task.loss(sample.y, predicted), task.loss(sample.y, opposed)
    far_ratio, near_ratio = (mean_within(design, own, rows) / mean_within(design, theirs, rows) for rows in (far, ~far))
    size = (far_ratio / near_ratio if near_ratio.value > 1 else far_ratio).scaled(1, -1)
    gap = design.take(far).average((own - theirs)[far])
    p_value = max(design.take(far).p_above(gap), design.p_above(size))
    if task.classifies:
        p_value = max(p_value, _p_if_right(task, predicted[far], opposed[far], gap.value, design.take(far)))
    sentence = (
        f"On the {percent(float(design.shares @ far))} of {sample.name} rows that lie far from the training rows, "
        f"mainly in {listed(features)}, the model's {task.loss_name} is "
        f"{number(mean_within(design, own, far).value)} and that of a benchmark ({title}) "
        f"{number(mean_within(design, theirs, far).value)}: {with_interval(design.estimate(size), percent)} more than "
        "their gap on other rows accounts for."
    )
    return Suspicion(POOR_EXTRAPOLATION.name, features, design.estimate(size), p_value, sentence, "by_distance")


def _p_if_right(task: Task, predicted: Floats, opposed: Floats, gap: float, design: Design) -> float:
    """The chance of so large a gap in loss if the model's probabilities are true.

    Where no event happened to fall, whichever model predicts less wins on every row, and the observed spread of the
    gaps leaves out what one event would have cost it.
    """
    mine, other = (np.column_stack([1 - p, p]) if p.ndim == 1 else p for p in map(task.bounded, (predicted, opposed)))
    gaps = np.log(other / mine)
    expected = (mine * gaps).sum(axis=1)
    spread = design.known_error((mine * gaps**2).sum(axis=1) - expected**2)
    return float(ndtr((design.shares @ expected - gap) / spread)) if spread > 0 else 1.0


def _unusual_features(geometry: Geometry, sample: Sample, far: Mask, losses: Floats) -> tuple[str, ...]:
    """The inputs in which the far rows, weighted by their loss, differ most from their nearest training row."""
    points = geometry.points(sample.take(far))
    nearest = geometry.landmarks[nearest_points(geometry.landmarks, points, 1)[1][:, 0]]
    by_axis = (losses * sample.weights)[far] @ (points - nearest) ** 2
    gaps = np.bincount([axis.position for axis in geometry.embedding.axes], by_axis)
    leading = np.argsort(-gaps, kind="stable")[:2]
    return tuple(geometry.leading[int(j)].name for j in leading if gaps[j] >= 0.5 * gaps.max())


def draw(result: Result) -> list[charts.Chart]:
    table = result.tables["by_distance"].copy()
    table.loc[table["model"] != "Model", ["low", "high"]] = np.nan
    loss = f"Mean {table['loss'].iloc[0]}"
    note = "Rows are grouped by percentile of the training rows' own distances. Shading is the model's 95% interval."
    return [
        charts.Chart(
            f"Loss of {name} rows by distance from the training rows",
            charts.lines(
                part, x="distance", y="mean_loss", x_title="Distance", y_title=loss, color="model", points=True
            ),
            "by_distance",
            note,
        )
        for name, part in list(table.groupby("sample", sort=False))[:2]
    ]


CHECK = Check(
    name="generalization.distance",
    title="Loss by distance",
    about=(
        "Does the model do worse on rows unlike its training rows? Such rows are often noisier for every model, "
        "so a rising line is a defect only where a benchmark's stays lower. This needs no refit of the model."
    ),
    measure=measure,
    draw=draw,
    settings=DistanceSettings,
    requires=[requirements.outcomes, requirements.training_rows],
    needs=[GEOMETRY],
    wants=RIVALS,
    kinds=[POOR_EXTRAPOLATION],
    order=40,
)
