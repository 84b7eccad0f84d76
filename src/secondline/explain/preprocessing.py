"""What a model does to its columns before the final estimator sees them."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from secondline.core.arrays import Floats
from secondline.models.model import Model
from secondline.models.wrappers import unwrap


class Preprocessing:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.steps, self.estimator = unwrap(model.source)

    def __call__(self, X: Floats) -> Any:
        """What the final estimator receives for these rows."""
        given = self.model.inputs(X)
        for step in self.steps:
            given = step.transform(given)
        return given

    @property
    def encoded_numbers(self) -> list[Floats]:
        """The levels of each encoder that takes numbers as categories."""
        found = []
        for step in _nested([*self.steps, getattr(self.estimator, "_preprocessor", None)]):
            for levels in getattr(step, "categories_", ()):
                if all(isinstance(level, int | float | np.number) for level in levels):
                    numbers = np.asarray(levels, float)
                    found.append(numbers[np.isfinite(numbers)])
        return found


def _nested(steps: list[Any]) -> Iterator[Any]:
    for step in steps:
        yield step
        for name in ("steps", "transformers_", "transformer_list"):
            yield from _nested([entry[1] for entry in getattr(step, name, ())])
