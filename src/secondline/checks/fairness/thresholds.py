"""The adverse impact ratio and the error-rate gaps as the threshold moves."""

from typing import Any

import pandas as pd

from secondline import charts
from secondline.checks.fairness.errors import RATE_TITLES, error_masks
from secondline.checks.fairness.groups import GROUPS, cut_accepting, has_a_better_side
from secondline.checks.fairness.partition import FOUR_FIFTHS, Group, Partition
from secondline.checks.step import Check, Context
from secondline.core.errors import NotApplicable
from secondline.core.result import Result
from secondline.core.settings import Settings
from secondline.stats.proportions import difference, ratio

SHARES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
MOST_GROUPS = 3


def measure(context: Context[Settings]) -> Result:
    case, groups = context.case, context.need(GROUPS)
    followed = {partition: _followed(partition) for partition in groups.partitions if partition.worst}
    if not followed:
        raise NotApplicable("No two groups have enough rows to compare.")
    cuts = {each.threshold: each for each in [*(cut_accepting(case, share) for share in SHARES), groups.decision]}
    ratios, gaps = [], []
    for threshold in sorted(cuts, key=lambda cut: case.decision.against * (cut or 0)):
        accepted = ~cuts[threshold].declines(case.predictions["test"])
        chosen = threshold == case.decision.threshold
        cut = {"threshold": threshold, "planned": chosen, "share_accepted": float(case.test.design.shares @ accepted)}
        masks = error_masks(case, accepted) if case.task.name == "binary" and case.test.has_outcomes else {}
        for partition, members in followed.items():
            base = partition.reference.rate(accepted).estimate
            for group in members:
                names = {
                    "attribute": partition.name,
                    "comparison": f"{partition.naming(group)} against {partition.naming(partition.reference)}",
                }
                ratios.append(names | cut | ratio(group.rate(accepted).estimate, base).cells("ratio"))
                for key in ("good_declined", "bad_accepted") if masks and group is members[0] else ():
                    gap = difference(*(each.rate(*masks[key]).estimate for each in (group, partition.reference)))
                    gaps.append(names | {"measure": RATE_TITLES[key]} | cut | gap.cells("gap"))
    result = Result(rows=len(case.test))
    result.notes.append(f"Up to {MOST_GROUPS} groups of an attribute, and one of an intersection, are followed.")
    result.tables = {name: pd.DataFrame(lines) for name, lines in (("ratios", ratios), ("gaps", gaps)) if lines}
    return result


def _followed(partition: Partition) -> list[Group]:
    """The groups that are accepted least, the worst known one first."""
    ranked = sorted(partition.impacts, key=lambda each: (each is not partition.worst, each.ratio.high))
    return [each.group for each in ranked[: MOST_GROUPS if partition.single else 1]]


def draw(result: Result) -> list[charts.Chart]:
    ratios = result.tables["ratios"]
    planned = next(iter(ratios.loc[ratios["planned"], "share_accepted"]), None)
    note = "" if planned is None else "The upright line is the plan's threshold."

    def sweep(table: pd.DataFrame, y: str, title: str, color: str | None, rule: float) -> charts.chart.Spec:
        def panel(part: pd.DataFrame) -> charts.chart.Spec:
            across: dict[str, Any] = {"x": "share_accepted", "x_title": "Share of all accepted"}
            across["percent"] = "xy" if y == "gap" else "x"
            return charts.lines(part, **across, y=y, y_title=title, color=color, rule=rule, x_rule=planned)

        return charts.panels(table, by="comparison", draw=panel, most=6, shared_y=True)

    by_ratio = sweep(ratios, "ratio", "Adverse impact ratio", None, FOUR_FIFTHS)
    drawn = [charts.Chart("Adverse impact across thresholds", by_ratio, "ratios", note)]
    if "gaps" in result.tables:
        by_gap = sweep(result.tables["gaps"], "gap", "Group less reference", "measure", 0)
        drawn.append(charts.Chart("Gaps in error rates across thresholds", by_gap, "gaps", note))
    return drawn


CHECK = Check(
    name="fairness.thresholds",
    title="Across thresholds",
    about=(
        "Would a tighter or looser cut-off open a gap? The groups and references are those of the plan's threshold. "
        "Every ratio tends to 1 as nearly everyone is accepted, so a generous cut-off can hide a wide gap in scores."
    ),
    measure=measure,
    draw=draw,
    requires=[has_a_better_side],
    needs=[GROUPS],
    order=30,
)
