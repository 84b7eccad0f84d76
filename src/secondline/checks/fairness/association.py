"""How well each of the model's inputs, and all together, tell a protected group from the rest."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from secondline.checks.fairness.groups import GROUPS
from secondline.checks.fairness.partition import Group, Partition
from secondline.checks.step import Context, Resource
from secondline.core.arrays import Floats, Ints, draw_rows
from secondline.core.errors import NotApplicable
from secondline.core.estimate import Estimate
from secondline.core.settings import Settings
from secondline.stats.binning import Bins
from secondline.stats.design import Design
from secondline.stats.metrics import Ranking

FOLDS, BINS = 5, 20
FEWEST_MEMBERS = 20
PROXY_GINI = 0.4
"""From this strength, an AUC of 0.7, an input counts as a proxy."""


class AssociationSettings(Settings):
    most_rows: int = Field(20_000, ge=100)
    """Proxies are looked for among this many random test rows at most."""


@dataclass(frozen=True)
class Association:
    attribute: str
    feature: str
    group: str
    """The group that the feature gives away best."""
    gini: Estimate
    p_value: float

    @property
    def strong(self) -> bool:
        return self.gini.value >= PROXY_GINI and self.p_value < 1e-4


@dataclass(frozen=True)
class Associations:
    each: list[Association]
    """The strongest first."""
    rows: Ints
    """The test rows that were used."""
    features: list[str]


def measure(context: Context[AssociationSettings]) -> Associations:
    case, groups = context.case, context.need(GROUPS)
    inputs = case.model.schema.without([*case.roles.protected, *case.private])
    rows = draw_rows(len(case.test), context.settings.most_rows, context.rng("rows"))
    sample = case.test.take(rows)
    design, folds = sample.design, sample.design.folds(FOLDS, context.rng("folds"))
    marks = {partition.name: memberships(partition, rows) for partition in groups.singles}
    found = []
    for column in inputs:
        values = sample.column(column.name)
        bins = Bins.fit(column, values, 10 * BINS if column.categorical else BINS, design.weights).assign(values)
        for attribute, members in marks.items():
            if members:
                guesses = {group: _rate_elsewhere(bins, folds, inside, design) for group, inside in members.items()}
                best = max(members, key=lambda group: round(_separation(guesses[group], members[group], design), 6))
                gini, p_value = strength(guesses[best], members[best], design)
                found.append(Association(attribute, column.name, best.label, gini, min(1.0, p_value * len(members))))
    if not found:
        raise NotApplicable("No protected group has enough rows, or the model has no other input.")
    return Associations(sorted(found, key=lambda each: -each.gini.value), rows, inputs.names)


def memberships(partition: Partition, rows: Ints) -> dict[Group, Floats]:
    """For each known group that has enough of these rows inside and outside it, a 1 for each member."""
    # The least accepted first, so that it is the one named where two groups mirror each other.
    groups = sorted(partition.groups, key=lambda group: not (partition.worst and group is partition.worst.group))
    marks = {group: partition.members(group)[rows].astype(float) for group in groups if group.known}
    return {g: inside for g, inside in marks.items() if FEWEST_MEMBERS <= inside.sum() <= len(rows) - FEWEST_MEMBERS}


def strength(guess: Floats, inside: Floats, design: Design) -> tuple[Estimate, float]:
    """The Gini of a guess at membership, and its p-value against none."""
    gini = Ranking(inside, guess, design).auc().scaled(2, -1)
    return design.estimate(gini).within(-1, 1), design.p_above(gini)


def _rate_elsewhere(bins: Ints, folds: Ints, inside: Floats, design: Design) -> Floats:
    """How much commoner members are in each row's bin than overall, both counted in the other folds."""
    count, weights = int(bins.max()) + 1, design.shares * len(bins)
    members, everyone = (
        np.bincount(folds * count + bins, each, FOLDS * count).reshape(FOLDS, count)
        for each in (weights * inside, weights)
    )
    members, everyone = members.sum(axis=0) - members, everyone.sum(axis=0) - everyone
    overall = members.sum(axis=1, keepdims=True) / np.maximum(everyone.sum(axis=1, keepdims=True), 1e-300)
    return ((members - overall * everyone) / (everyone + 1)).round(10)[folds, bins]


def _separation(guess: Floats, inside: Floats, design: Design) -> float:
    """The members' lead in the guess, in its standard deviations: a stand-in for the Gini that needs no sort."""
    share, centred = design.shares @ inside, guess - design.shares @ guess
    spread = np.sqrt(design.shares @ centred**2)
    return float(design.shares @ (centred * inside) / (share * (1 - share) * spread)) if spread else 0.0


ASSOCIATIONS: Resource[Associations] = Resource(
    name="fairness.associations", measure=measure, settings=AssociationSettings, needs=[GROUPS]
)
