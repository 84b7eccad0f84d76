"""A what-if scenario as a plan states it, and the rows that it makes."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from secondline.case.case import Case
from secondline.checks.consistency.probe import require_names
from secondline.checks.consistency.reversals import has_order, ranks
from secondline.core.arrays import Floats, Mask
from secondline.core.errors import BadInput
from secondline.core.schema import Column
from secondline.core.settings import Settings
from secondline.data.sample import Sample
from secondline.data.stated import coded_value


class Scenario(Settings):
    name: str
    """What tables and findings call it."""
    where: dict[str, Any] = {}
    """The rows that it applies to. By column: a value, a list of values, or `min` and `max`."""
    set: dict[str, Any] = {}
    """By column, the value that every row is given."""
    multiply: dict[str, float] = {}
    """By column, the factor that its values are multiplied by, after `set`."""
    add: dict[str, float] = {}
    """By column, the amount that is added, after `multiply`."""
    expect: Literal["increase", "decrease", "no_change", "declined", "accepted"] | None = None
    """What should happen to the predictions or decisions. Without it, the scenario is only shown."""
    tolerance: float = Field(1e-6, ge=0)
    """A move of the prediction up to this size is no change."""

    @model_validator(mode="after")
    def _does_something(self) -> Self:
        if not self.changed and self.expect not in ("declined", "accepted"):
            raise ValueError(f"the scenario '{self.name}' changes nothing: give `set`, `multiply` or `add`.")
        return self

    @property
    def changed(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.set, *self.multiply, *self.add]))

    @property
    def _place(self) -> str:
        return f"consistency.scenarios: {self.name}"

    def require_fit(self, case: Case) -> None:
        require_names(self._place, [*self.where, *self.changed], case.schema.names)
        for name in [*self.multiply, *self.add]:
            if case.schema[name].kind != "numeric":
                raise BadInput(f"checks: {self._place}: {name} holds no numbers, so it can only be `set`.")
        if self.expect in ("declined", "accepted") and case.decision.threshold is None:
            raise BadInput(f"checks: {self._place}: to expect '{self.expect}', give decision.threshold.")
        first = case.test.take(slice(1))
        self.applies(first)
        self.altered(first)

    def applies(self, sample: Sample) -> Mask:
        inside = np.ones(len(sample), dtype=bool)
        for name, wanted in self.where.items():
            inside &= self._matches(sample.schema[name], sample.column(name), wanted)
        return inside

    def altered(self, sample: Sample) -> Floats:
        """All columns: first set, then multiplied, then added to. Missing values and special codes are only set."""
        values = sample.values.copy(order="F")
        for name in self.changed:
            column, own = sample.schema[name], values[:, sample.schema.index(name)]
            if name in self.set:
                own[:] = coded_value(column, self.set[name], f"checks: {self._place}")
            moved = own * self.multiply.get(name, 1) + self.add.get(name, 0)
            whole = column.integer and (name in self.multiply or name in self.add)
            own[:] = np.where(column.measured(own), np.rint(moved) if whole else moved, own)
        return values

    def _matches(self, column: Column, values: Floats, wanted: Any) -> Mask:
        def code(value: Any) -> float:
            return coded_value(column, value, f"checks: {self._place}")

        if not isinstance(wanted, dict):
            codes = np.array([code(each) for each in (wanted if isinstance(wanted, list | tuple) else [wanted])])
            return np.isin(values, codes) | (np.isnan(values) & np.isnan(codes).any())
        if not (wanted and wanted.keys() <= {"min", "max"} and has_order(column)):
            raise BadInput(f"checks: {self._place}: a range of {column.name} needs ordered values, `min` or `max`.")
        ends = {key: np.array([code(value)]) for key, value in wanted.items()}
        ends = {key: ranks(column, end) if column.categorical else end for key, end in ends.items()}
        order = ranks(column, values)
        return (order >= ends.get("min", -np.inf)) & (order <= ends.get("max", np.inf))
