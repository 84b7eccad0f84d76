"""Which inputs make up the gap in scores between a group and the reference group."""

import numpy as np
import pandas as pd
from pydantic import Field

from secondline import charts
from secondline.checks.fairness.groups import GROUPS, has_a_better_side
from secondline.checks.fairness.partition import Group, Partition
from secondline.checks.shared.predictor import PREDICTOR
from secondline.checks.step import Check, Context
from secondline.core.errors import NotApplicable
from secondline.core.result import Result
from secondline.core.settings import Settings
from secondline.core.words import counted
from secondline.explain.budget import spread_evenly
from secondline.explain.shapley import baseline_shap
from secondline.stats.design import Design

PAIRS_FOR_TREES, PAIRS, FEWEST_PAIRS = 5000, 2000, 200
CELLS = 20_000_000
"""Off the tree engine, a pair costs the square of the number of inputs, so wide data gets fewer pairs."""
COALITIONS = 32
MOST_LISTED = 10
REST = "(other inputs)"


class DriverSettings(Settings):
    pairs: int | None = Field(None, ge=FEWEST_PAIRS)
    """How many random pairs of rows each gap is averaged over. By default, it depends on the model's cost."""


def measure(context: Context[DriverSettings]) -> Result:
    groups, predictor = context.need(GROUPS), context.need(PREDICTOR)
    affordable = int(np.clip(CELLS / (4 * len(predictor.schema) ** 2), FEWEST_PAIRS, PAIRS))
    count = context.settings.pairs or (affordable if predictor.ensemble is None else PAIRS_FOR_TREES)
    tables = [
        _decomposed(context, partition, partition.worst.group, count)
        for partition in groups.partitions
        if partition.worst and (partition.single or groups.disparate(partition))
    ]
    if not tables:
        raise NotApplicable("No two groups have enough rows to compare.")
    note = f"Each gap is averaged over {counted(count, 'random pair')} of a group's row and a reference group's row."
    return Result(tables={"drivers": pd.concat(tables, ignore_index=True)}, rows=len(context.case.test), notes=[note])


def _decomposed(context: Context[DriverSettings], partition: Partition, group: Group, count: int) -> pd.DataFrame:
    case, predictor, rng = context.case, context.need(PREDICTOR), context.rng(partition.name)
    drawn = [each.rows[spread_evenly(each.design.shares, count, rng)] for each in (group, partition.reference)]
    schema = predictor.schema
    own, theirs = (case.test.matrix(schema, rows) for rows in drawn)
    values = baseline_shap(predictor, own, theirs, paired=True, pairs=COALITIONS, budget=256 * count, rng=rng).values
    # Rows of the smaller side recur in many pairs, which are therefore not independent.
    design = Design(np.ones(count), min((case.test.design.units[rows] for rows in drawn), key=lambda u: len(set(u))))
    gap = design.mean(case.decision.against * values.sum(axis=1))
    order = np.argsort(-np.abs(values.mean(axis=0)), kind="stable")
    listed = sorted(order[:MOST_LISTED], key=lambda j: -case.decision.against * values[:, j].mean())
    parts = {schema[j].name: values[:, j] for j in listed if values[:, j].any() or j == order[0]}
    if len(order) > MOST_LISTED:
        parts[REST] = values[:, order[MOST_LISTED:]].sum(axis=1)
    names = {
        "attribute": partition.name,
        "group": partition.naming(group),
        "reference": partition.naming(partition.reference),
    }
    table = pd.DataFrame([names | {"feature": k, **design.mean(v).cells("contribution")} for k, v in parts.items()])
    # Shares of a gap that may be zero mean nothing.
    share = case.decision.against * table["contribution"] / gap.value if gap.low > 0 else np.nan
    return table.assign(share_of_gap=share, scale=predictor.scale)


def shares_of_gap(result: Result, attribute: str) -> dict[str, float]:
    """By input, for an attribute whose gap in scores is real."""
    table = result.tables["drivers"].dropna(subset="share_of_gap")
    table = table[(table["attribute"] == attribute) & (table["feature"] != REST)]
    return dict(zip(table["feature"], table["share_of_gap"], strict=True))


def draw(result: Result) -> list[charts.Chart]:
    drawn = []
    real_gaps = result.tables["drivers"].dropna(subset="share_of_gap")
    for (group, reference), part in real_gaps.groupby(["group", "reference"], sort=False):
        title = f"Gap in mean {part['scale'].iloc[0]}"
        spec = charts.waterfall(
            part, label="feature", value="contribution", title=title, start_label=reference, end_label=group
        )
        drawn.append(charts.Chart(f"What sets {group} apart from {reference}", spec, "drivers"))
    return drawn[:4]


CHECK = Check(
    name="fairness.drivers",
    title="What drives a gap",
    about=(
        "Which inputs make the least accepted group score differently? The gap in mean scores is shared out by "
        "baseline SHAP. A driver is not thereby unfair, and other inputs may take its place when it is dropped."
    ),
    measure=measure,
    draw=draw,
    settings=DriverSettings,
    requires=[has_a_better_side],
    needs=[GROUPS, PREDICTOR],
    order=50,
)
