"""Inputs that stand in for a protected attribute."""

import numpy as np
import pandas as pd

from secondline import charts
from secondline.checks.fairness import drivers
from secondline.checks.fairness.association import (
    ASSOCIATIONS,
    PROXY_GINI,
    Association,
    Associations,
    memberships,
    strength,
)
from secondline.checks.fairness.groups import GROUPS
from secondline.checks.fairness.partition import Partition
from secondline.checks.step import Check, Context
from secondline.core.arrays import Mask
from secondline.core.cores import side_by_side, threads
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind
from secondline.core.result import Claim, Result, Suspicion
from secondline.core.settings import Settings
from secondline.core.words import percent, with_interval

TOGETHER = "(all inputs together)"
MOST_LISTED = 10
CARRIES = 0.2
"""The share of a gap from which a proxy counts as one of its causes."""

PROXY = Kind(
    "proxy",
    size="Gini with which the input alone tells a protected group from the rest",
    thresholds=(PROXY_GINI, 0.6, 0.8),
    advice="Ask what the input measures besides the attribute, and see what the model loses without it.",
)


def measure(context: Context[Settings]) -> Result:
    groups, found = context.need(GROUPS), context.need(ASSOCIATIONS)
    driven = context.optional(drivers.CHECK)
    result, lines = Result(rows=len(found.rows)), []
    for partition in groups.singles:
        mine = [each for each in found.each if each.attribute == partition.name]
        if not mine:
            continue
        shares = drivers.shares_of_gap(driven, partition.name) if driven else {}
        group, together = _together(context, found, partition, mine[0].group)
        result.metrics |= {partition.key("proxy_gini"): mine[0].gini, partition.key("joint_proxy_gini"): together}
        listed = [(TOGETHER, group, together), *((each.feature, each.group, each.gini) for each in mine[:MOST_LISTED])]
        lines += [
            {"attribute": partition.name, "feature": feature, "group": label, **gini.cells("gini")}
            | {"share_of_gap": shares.get(feature, np.nan)}
            for feature, label, gini in listed
        ]
        result.suspicions += [_suspicion(each, shares.get(each.feature), groups.claim_on(partition)) for each in mine]
    result.tables["proxies"] = pd.DataFrame(lines)
    result.notes.append("Each row's group is guessed from other rows, so an unrelated input scores about 0.")
    if len(found.rows) < len(context.case.test):
        result.notes.append(f"{len(found.rows):,} test rows were drawn at random, and the intervals allow for that.")
    return result


def _together(
    context: Context[Settings], found: Associations, partition: Partition, label: str
) -> tuple[str, Estimate]:
    """How well small boosted trees on all inputs find the group that is accepted least."""
    import lightgbm

    members = memberships(partition, found.rows)
    worst = partition.worst.group if partition.worst else None
    group = worst if worst in members else next(each for each in members if each.label == label)
    sample = context.case.test.take(found.rows)
    schema, inside = sample.schema.select(found.features), members[group]
    X, folds = sample.matrix(schema), sample.design.folds(2, context.rng("folds"), inside)
    settings = {"objective": "binary", "num_leaves": 8, "learning_rate": 0.2, "max_bin": 63, "verbose": -1}
    settings |= {"deterministic": True, "force_col_wise": True, "seed": context.seed()}
    guess = np.zeros(len(X))

    def fill(held: Mask) -> None:
        weights = sample.weights[~held] / sample.weights.mean()
        rows = lightgbm.Dataset(X[~held], inside[~held], weight=weights, categorical_feature=schema.categorical)
        booster = lightgbm.train(settings | {"num_threads": threads()}, rows, 40)
        guess[held] = booster.predict(X[held], num_threads=threads())

    side_by_side(fill, (folds == 0, folds == 1) if folds.any() else ())
    return group.label, strength(guess, inside, sample.design)[0]


def _suspicion(found: Association, share: float | None, claim: Claim) -> Suspicion:
    auc = with_interval(found.gini.scaled(0.5, 0.5))
    sentence = (
        f"{found.feature} is a proxy for {found.attribute}: by itself it tells the rows with {found.attribute} "
        f"{found.group} from the rest, with an AUC of {auc}."
    )
    features = (found.feature, found.attribute)
    if claim == "defect" and found.strong and share is not None and share >= CARRIES:
        sentence += f" It carries {percent(share)} of the gap in scores."
        return Suspicion(PROXY.name, features, found.gini, None, sentence, "proxies")
    return Suspicion(PROXY.name, features, found.gini, found.p_value, sentence, "proxies", claim="observation")


def draw(result: Result) -> list[charts.Chart]:
    def panel(part: pd.DataFrame) -> charts.chart.Spec:
        return charts.bars(part, label="feature", value="gini", title="Gini", rule=PROXY_GINI, highlight="strong")

    table = result.tables["proxies"]
    table = table.assign(feature=table["feature"] + ", for " + table["group"], strong=table["gini"] >= PROXY_GINI)
    spec = charts.panels(table, by="attribute", draw=panel, columns=2)
    note = "Each input is shown with the group that it reveals best. From the dashed line, it counts as a proxy."
    return [charts.Chart("How well inputs reveal each attribute", spec, "proxies", note)]


CHECK = Check(
    name="fairness.proxies",
    title="Proxies",
    about=(
        "Which inputs give a protected attribute away? A proxy is alleged only where it also carries a disparity. "
        "Many weak proxies can add up: compare the best single input with all of them together."
    ),
    measure=measure,
    draw=draw,
    needs=[GROUPS, ASSOCIATIONS],
    wants=[drivers.CHECK],
    kinds=[PROXY],
    order=60,
)
