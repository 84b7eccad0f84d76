"""What a model does to its columns before the final estimator sees them."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.models.model import Model
from secondline.models.wrappers import unwrap
from secondline.trees.columns import ColumnMap
from secondline.trees.readers.native import numbers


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

    def numbers(self, X: Floats) -> Floats:
        """The same as a dense matrix."""
        return numbers(self(X), slice(None))

    @property
    def encoded_numbers(self) -> list[Floats]:
        """The levels of each encoder that takes numbers as categories."""
        found = []
        for step in _nested([*self.steps, getattr(self.estimator, "_preprocessor", None)]):
            for levels in getattr(step, "categories_", ()):
                if all(isinstance(level, int | float | np.number) for level in levels):
                    values = np.asarray(levels, float)
                    found.append(values[np.isfinite(values)])
        return found

    @property
    def missing_codes(self) -> list[float]:
        """Numbers that an imputer or the estimator takes for missing."""
        named = [getattr(step, "missing_values", None) for step in _nested(self.steps)]
        named.append(getattr(self.estimator, "missing", None))
        return [float(code) for code in named if isinstance(code, int | float | np.number) and np.isfinite(code)]

    def column_map(self, transform: Callable[[Floats], Floats], X: Floats, owner: Ints | None = None) -> ColumnMap:
        return ColumnMap(transform, self.model.schema, X, self.encoded_numbers, self.missing_codes, owner)


def _nested(steps: list[Any]) -> Iterator[Any]:
    for step in steps:
        yield step
        for name in ("steps", "transformers_", "transformer_list"):
            yield from _nested([entry[1] for entry in getattr(step, name, ())])
