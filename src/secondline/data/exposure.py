"""Exposure and offsets, turned into rates and weights so that no check needs to know of them."""

from dataclasses import dataclass

import numpy as np

from secondline.core.arrays import Floats
from secondline.core.errors import BadInput
from secondline.stats.task import Task


@dataclass(frozen=True)
class Exposure:
    column: str
    task: Task
    is_offset: bool = False
    """An offset is on the scale of the task's link. An exposure multiplies the mean."""

    def __post_init__(self) -> None:
        if self.task.name == "multiclass" or (self.task.classifies and not self.is_offset):
            raise BadInput(
                f"`{'offset' if self.is_offset else 'exposure'}` has no meaning for a {self.task.name} task. "
                "For events over unequal periods, set `task: poisson`."
            )

    def rate(self, total: Floats, values: Floats) -> Floats:
        """An outcome or a prediction for one unit of exposure, or without its offset."""
        if self.task.classifies:
            return total
        if self.is_offset and not self.task.log_link:
            return total - values
        with np.errstate(divide="ignore", invalid="ignore"):
            return total / (np.exp(values) if self.is_offset else values)

    def total(self, rate: Floats, values: Floats) -> Floats:
        if self.task.classifies:
            return rate
        if self.is_offset and not self.task.log_link:
            return rate + values
        return rate * (np.exp(values) if self.is_offset else values)

    def weight(self, values: Floats) -> Floats:
        """With an offset, the weight under which the rates have the deviance of the totals."""
        if not self.is_offset:
            return values
        return np.exp(values * (2 - self.task.power)) if self.task.log_link else np.ones_like(values)
