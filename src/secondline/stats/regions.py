"""Regions of rows as rules that a reader can follow."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from secondline.core.arrays import Floats, Mask
from secondline.core.schema import Column, Schema
from secondline.core.words import listed


@dataclass(frozen=True)
class Condition:
    """What passes in one column: numbers in (low, high], the listed levels or special codes, and maybe gaps."""

    column: Column
    position: int
    low: float = -math.inf
    high: float = math.inf
    codes: frozenset[float] = frozenset()
    """The levels of a category, or the special codes of a number, that pass."""
    missing: bool = False
    has_gaps: bool = True
    """Whether any value was missing. If not, the rule does not speak of it."""

    def mask(self, X: Floats) -> Mask:
        values = X[:, self.position]
        passes = np.isin(values, list(self.codes)) if self.codes else np.zeros(len(values), dtype=bool)
        if not self.column.categorical:
            above = (values > self.low) | (self.low == -math.inf)
            passes |= above & (values <= self.high) & self.column.measured(values) & (self.low < self.high)
        return passes | np.isnan(values) if self.missing else passes

    def opposite(self) -> "Condition":
        """The other side of a split. The interval must be open at one end, or empty."""
        every = range(len(self.column.levels)) if self.column.categorical else self.column.special
        low, high = (self.high, math.inf) if self.low == -math.inf else (-math.inf, self.low)
        return replace(self, low=low, high=high, codes=frozenset(every) - self.codes, missing=not self.missing)

    def __and__(self, other: "Condition") -> "Condition":
        ends = max(self.low, other.low), min(self.high, other.high)
        both = self.codes & other.codes, self.missing and other.missing
        return Condition(self.column, self.position, *ends, *both, self.has_gaps or other.has_gaps)

    @property
    def rule(self) -> str:
        name, gaps = self.column.name, self.missing and self.has_gaps
        apart = [self.column.spell(code) for code in sorted(self.codes)] + ["missing"] * gaps
        if self.column.categorical:
            others = [str(level) for code, level in enumerate(self.column.levels) if code not in self.codes]
            others += ["missing"] * (self.has_gaps and not gaps)
            if len(apart) > max(len(others), 2) and others:
                return f"{name} is not {_either(others)}"
            return f"{name} is {_either(apart or ['missing'])}"
        if not self.low < self.high:
            return f"{name} is {_either(apart or ['missing'])}"
        if math.isinf(self.low) and math.isinf(self.high):
            others = [self.column.spell(code) for code in self.column.special if code not in self.codes]
            return f"{name} is not {_either(others + ['missing'] * (self.has_gaps and not gaps) or ['missing'])}"
        return f"({self._interval()} or is {_either(apart)})" if apart else self._interval()

    @property
    def bare_rule(self) -> str:
        """Without the brackets that an alternative needs beside other conditions."""
        bounded = (
            not self.column.categorical and self.low < self.high and (self.low, self.high) != (-math.inf, math.inf)
        )
        return self.rule[1:-1] if bounded and (self.codes or (self.missing and self.has_gaps)) else self.rule

    def _interval(self) -> str:
        name, spell = self.column.name, self.column.spell
        if self.high == math.inf:
            return f"{name} > {spell(self.low)}"
        if self.low == -math.inf:
            return f"{name} ≤ {spell(self.high)}"
        if self.column.integer and math.floor(self.high) - math.floor(self.low) == 1:
            return f"{name} = {spell(math.floor(self.high))}"
        return f"{spell(self.low)} < {name} ≤ {spell(self.high)}"


def _either(words: Sequence[str]) -> str:
    return words[0] if len(words) == 1 else " or ".join(listed(words).rsplit(" and ", 1))


@dataclass(frozen=True)
class Region:
    """Rows that meet every condition. There is at most one condition a column."""

    conditions: tuple[Condition, ...] = ()

    def narrowed(self, condition: Condition) -> "Region":
        by_position = {each.position: each for each in self.conditions}
        known = by_position.get(condition.position)
        by_position[condition.position] = known & condition if known else condition
        return Region(tuple(by_position.values()))

    def without(self, condition: Condition) -> "Region":
        return Region(tuple(each for each in self.conditions if each.position != condition.position))

    def mask(self, X: Floats) -> Mask:
        """`X` is coded by the schema that the region was made for."""
        inside = np.ones(len(X), dtype=bool)
        for condition in self.conditions:
            inside &= condition.mask(X)
        return inside

    def recoded(self, schema: Schema) -> "Region":
        """The same region, for rows that are coded by another schema."""
        return Region(tuple(replace(each, position=schema.index(each.column.name)) for each in self.conditions))

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(each.column.name for each in self._in_order)

    @property
    def rule(self) -> str:
        """'x1 > 1.2 and x4 ≤ −0.8'."""
        if len(self.conditions) == 1:
            return self.conditions[0].bare_rule
        return " and ".join(each.rule for each in self._in_order) or "all rows"

    @property
    def _in_order(self) -> list[Condition]:
        return sorted(self.conditions, key=lambda each: each.position)
