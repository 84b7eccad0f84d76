"""A measured quantity and its uncertainty."""

import math
from dataclasses import dataclass

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval and standard error, which are NaN when unknown."""

    value: float
    low: float = math.nan
    high: float = math.nan
    se: float = math.nan

    def scaled(self, factor: float, shift: float = 0.0) -> "Estimate":
        """The estimate of `factor * quantity + shift`."""
        ends = (self.low * factor + shift, self.high * factor + shift)
        low, high = ends if factor >= 0 else ends[::-1]
        return Estimate(self.value * factor + shift, low, high, self.se * abs(factor))

    def within(self, lowest: float, highest: float) -> "Estimate":
        """The same estimate, with its interval cut to the values that the quantity can take."""
        return Estimate(self.value, max(self.low, lowest), min(self.high, highest), self.se)

    def cells(self, name: str = "value") -> dict[str, float]:
        """The columns of a tidy table."""
        return {name: self.value, "low": self.low, "high": self.high}
