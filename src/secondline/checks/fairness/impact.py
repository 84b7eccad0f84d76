"""Acceptance rates and mean scores by group: the adverse impact ratio and the standardised mean difference."""

import math

import numpy as np
import pandas as pd

from secondline import charts
from secondline.checks.fairness.groups import DECISIVE, GROUPS, Groups, has_a_better_side
from secondline.checks.fairness.partition import FOUR_FIFTHS, Group, Impact, Partition, unsigned
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion
from secondline.core.settings import Settings
from secondline.core.words import listed, number, percent, with_interval
from secondline.stats.design import Design, Statistic
from secondline.stats.proportions import p_nonzero
from secondline.stats.within import mean_within

DISPARITY = Kind(
    "disparity",
    size="shortfall of a group's acceptance rate from the reference group's (1 less the adverse impact ratio)",
    thresholds=(0.20, 0.30, 0.50),
    advice="See which inputs drive the gap and whether an alternative narrows it, then take both to compliance.",
)
SCORE_GAP = Kind(
    "score_gap",
    size="standardised mean difference of the score, against the group",
    thresholds=(0.30, 0.50, 0.80),
    advice="See the ratio across thresholds: another cut-off, or pricing by score, could turn this into a disparity.",
    explained_by=("disparity",),
)
_RATIOS = ["attribute", "group", "reference", "rows", "acceptance_rate", "ratio", "low", "high"]
_SCORES = ["attribute", "group", "reference", "rows", "mean_score", "smd", "low", "high"]


def measure(context: Context[Settings]) -> Result:
    case, groups = context.case, context.need(GROUPS)
    scores, design = case.predictions["test"], case.test.design
    result = Result(rows=len(scores), notes=[*groups.notes, *groups.limits])
    rates, ratios, means = [], [], []
    for partition in groups.partitions:
        for group in partition.groups:
            rate = group.rate(groups.accepted).estimate
            # The rate of a handful of people would give away their own decisions.
            shown = (rate if group.comparable else Estimate(math.nan)).cells("acceptance_rate")
            role = "reference" if group is partition.reference else "" if group.comparable else "too small to compare"
            rates.append({"attribute": partition.name, "group": group.label, "rows": len(group.rows), **shown})
            rates[-1]["role"] = role
        gaps = {}
        for impact in partition.impacts:
            group = impact.group
            gap = gaps[group] = standardised_difference(scores, design, group, partition.reference)
            names = [partition.name, group.label, partition.reference.label, len(group.rows)]
            ratios.append([*names, impact.rate.value, *impact.ratio.cells().values()])
            means.append([*names, float(group.design.shares @ scores[group.rows]), *gap.cells().values()])
        _summarise(result, partition, gaps, case.decision.against)
        if partition.worst and _adds_to_its_parts(groups, partition, partition.worst):
            result.suspicions.append(_disparity(groups, partition, partition.worst))
        elif partition.worst and groups.disparate(partition):
            result.notes.append(
                f"The ratio of {number(partition.worst.ratio.value, 2)} for {partition.worst.group.label} is no "
                "separate finding, since fewer attributes already show most of that gap."
            )
        if partition.single:
            result.suspicions += [_disparity(groups, partition, i) for i in partition.impacts if not i.group.known]
    result.tables = {
        "ratios": pd.DataFrame(ratios, columns=_RATIOS),
        "scores": pd.DataFrame(means, columns=_SCORES),
        "acceptance": pd.DataFrame(rates),
    }
    result.inconclusive = _doubt(groups)
    return result


def standardised_difference(scores: Floats, design: Design, group: Group, reference: Group) -> Estimate:
    """The group's mean less the reference's, over their pooled standard deviation."""
    rows = np.concatenate([group.rows, reference.rows])
    design, scores = design.take(rows), scores[rows]
    inside = np.arange(len(rows)) < len(group.rows)
    own, theirs = (mean_within(design, scores, side) for side in (inside, ~inside))
    deviations = scores - np.where(inside, own.value, theirs.value)
    size = design.effective_size
    variance = design.average(deviations**2).scaled(size / (size - 2) if size > 2 else math.nan)
    if not variance.value > (1e-12 * np.abs(scores).max()) ** 2:
        return Estimate(math.nan)
    spread = math.sqrt(variance.value)
    return design.estimate((own - theirs) / Statistic(spread, variance.influence / (2 * spread)))


def _summarise(result: Result, partition: Partition, gaps: dict[Group, Estimate], against: float) -> None:
    known = [each.ratio for each in partition.impacts if each.group.known and not math.isnan(each.ratio.value)]
    if known:
        result.metrics[partition.key("air")] = min(known, key=lambda ratio: ratio.value)
    gaps = {group: gap for group, gap in gaps.items() if group.known and not math.isnan(gap.value)}
    if not gaps:
        return
    widest = max(gaps, key=lambda group: abs(gaps[group].value))
    gap = gaps[widest]
    size = result.metrics[partition.key("smd")] = unsigned(gap)
    if partition.single:
        sentence = (
            f"{partition.naming(widest)} scores {'worse' if gap.value * against > 0 else 'better'} than "
            f"{partition.naming(partition.reference)} by {with_interval(size)} standard deviations."
        )
        p_value = min(1.0, p_nonzero(gap) * len(gaps) * (len(gaps) + 1) / 2)
        result.suspicions.append(
            Suspicion(SCORE_GAP.name, partition.attributes, size, p_value, sentence, "scores", claim="observation")
        )


def _adds_to_its_parts(groups: Groups, partition: Partition, worst: Impact) -> bool:
    """An intersection is no further finding where one of its attributes shows the gap by itself."""
    parts = [each for each in groups.partitions if set(each.attributes) < set(partition.attributes)]
    shown = [
        each.worst.ratio.value
        for each in parts
        if each.worst and each.worst.ratio.value < FOUR_FIFTHS and each.worst.p_value < 3 * DECISIVE
    ]
    return not shown or worst.ratio.high < FOUR_FIFTHS * min(shown)


def _disparity(groups: Groups, partition: Partition, impact: Impact) -> Suspicion:
    base = partition.reference.rate(groups.accepted).value
    opening = "If the better half of the scores were accepted, rows" if groups.supposed else "Rows"
    sentence = (
        f"{opening} with {partition.naming(impact.group)} {'would be' if groups.supposed else 'are'} accepted at "
        f"{percent(impact.rate.value)}, against {percent(base)} for {partition.naming(partition.reference)}: an "
        f"adverse impact ratio of {with_interval(impact.ratio, lambda value: number(value, 2))}."
    )
    size, attributes = impact.ratio.scaled(-1, 1), partition.attributes
    if impact.group.known:
        return Suspicion(DISPARITY.name, attributes, size, impact.p_value, sentence, "ratios")
    advice = "Find out why the attribute is unknown for these rows: they may belong mostly to one group."
    return Suspicion(DISPARITY.name, attributes, size, impact.p_value, sentence, "ratios", advice, "observation")


def _doubt(groups: Groups) -> str:
    if not groups.accepted.any():
        return "The threshold accepts no test row."
    unclear = []
    for partition in (each for each in groups.singles if not groups.disparate(each)):
        cleared = {each.group for each in partition.impacts if each.ratio.low >= FOUR_FIFTHS}
        known = [group for group in partition.groups if group.known and group is not partition.reference]
        if (labels := [group.label for group in known if group not in cleared]) or not known:
            unclear.append(f"{partition.name} {listed(labels)}".strip())
    return f"Rows are too few to rule out a ratio below {FOUR_FIFTHS} for {'; '.join(unclear)}." if unclear else ""


def draw(result: Result) -> list[charts.Chart]:
    drawn = []
    for name, value, title, rule, note in [
        ("ratios", "ratio", "Adverse impact ratio", FOUR_FIFTHS, "Highlighted groups lie below four fifths (dashed)."),
        ("scores", "smd", "Standardised mean difference of the score", 0, "In pooled standard deviations."),
    ]:
        table = result.tables[name].dropna(subset=value)
        if len(table):
            crossed = table["attribute"].str.contains(" × ")
            extreme = (-table[value] if value == "ratio" else table[value].abs())[crossed].nlargest(5).index
            shown = table[~crossed | table.index.isin(extreme)].head(30)
            prefix = (shown["attribute"] + " ").mask(crossed, "")
            shown = shown.assign(label=prefix + shown["group"])
            note += f" References: {'; '.join((prefix + shown['reference']).unique())}."
            shown["below"] = (shown[value] < FOUR_FIFTHS) & (value == "ratio")
            spec = charts.intervals(shown, label="label", value=value, title=title, rule=rule, highlight="below")
            note += " Up to five intersections are drawn." if crossed.any() else ""
            drawn.append(charts.Chart(title, spec, name, note))
    return drawn


CHECK = Check(
    name="fairness.impact",
    title="Acceptance and scores by group",
    about=(
        "Is any group accepted less often, or scored worse, than the reference group? A gap may mirror a real "
        "difference in risk, and four fifths is a convention, not law. Where the data chooses the reference, it is "
        "the group accepted most, so ratios of small groups lean low."
    ),
    measure=measure,
    draw=draw,
    requires=[has_a_better_side],
    needs=[GROUPS],
    kinds=[DISPARITY, SCORE_GAP],
    order=10,
)
