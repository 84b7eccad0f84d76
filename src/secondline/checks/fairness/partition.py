"""The groups of one protected attribute or intersection, and how their acceptance rates compare."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from secondline.core.arrays import Ints, Mask
from secondline.core.estimate import Estimate
from secondline.core.result import metric_key
from secondline.stats.design import Design
from secondline.stats.proportions import Proportion, difference, p_nonzero, ratio

FOUR_FIFTHS = 0.8


def unsigned(gap: Estimate) -> Estimate:
    """For the metric of a widest gap, whose sign would jump between runs with the groups that it compares."""
    return gap.scaled(-1) if gap.value < 0 else gap


@dataclass(frozen=True, eq=False)
class Group:
    label: str
    """A level or band. In an intersection, each with its attribute."""
    rows: Ints
    """Positions in the test sample."""
    design: Design
    known: bool
    comparable: bool
    """Whether it has enough rows to be set against another group."""

    def rate(self, marked: Mask, among: Mask | None = None) -> Proportion:
        """The share of its rows that are marked. Both masks cover the whole test sample."""
        if self.design.is_simple:
            counted = np.ones(len(self.rows), dtype=bool) if among is None else among[self.rows]
            size = np.count_nonzero(counted)
            return Proportion(np.count_nonzero(marked[self.rows] & counted) / size if size else np.nan, float(size))
        kept = slice(None) if among is None else among[self.rows]
        return Proportion.of(marked[self.rows][kept], self.design if among is None else self.design.take(kept))


@dataclass(frozen=True)
class Impact:
    """One group's acceptance against the reference group's."""

    group: Group
    rate: Proportion
    ratio: Estimate
    p_value: float
    """Against equal rates, corrected for every ordered pair of groups, since the data may choose both."""


@dataclass(frozen=True, eq=False)
class Partition:
    attributes: tuple[str, ...]
    groups: list[Group]
    reference: Group
    accepted: Mask

    @property
    def name(self) -> str:
        return " × ".join(self.attributes)

    @property
    def single(self) -> bool:
        return len(self.attributes) == 1

    @property
    def others(self) -> list[Group]:
        """The groups that are compared with the reference."""
        return [g for g in self.groups if g.comparable and self.reference.comparable and g is not self.reference]

    def key(self, metric: str) -> str:
        return metric_key("_by_".join(self.attributes), metric)

    def naming(self, group: Group) -> str:
        return f"{self.name} {group.label}" if self.single else group.label

    def members(self, group: Group) -> Mask:
        inside = np.zeros(len(self.accepted), dtype=bool)
        inside[group.rows] = True
        return inside

    @cached_property
    def impacts(self) -> list[Impact]:
        base, pairs = self.reference.rate(self.accepted), len(self.others) * (len(self.others) + 1)
        impacts = []
        for group in self.others:
            rate = group.rate(self.accepted)
            gap = difference(rate.estimate, base.estimate)
            # The exact test alone would do, but for the rounding of effective rows.
            p_value = max(rate.p_below(base), p_nonzero(gap) / 2 if gap.se > 0 else 0.0)
            impacts.append(Impact(group, rate, ratio(rate.estimate, base.estimate), min(1.0, p_value * pairs)))
        return impacts

    @cached_property
    def worst(self) -> Impact | None:
        """The known group that is most surely accepted less: its ratio's interval ends lowest."""
        known = [each for each in self.impacts if each.group.known and not np.isnan(each.ratio.value)]
        return min(known, key=lambda each: each.ratio.high, default=None)
