"""The numbers that a linear model or a network receives, traced back to the columns that they come from."""

import warnings
from dataclasses import dataclass

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.core.errors import NotApplicable
from secondline.explain.predictor import Predictor
from secondline.explain.preprocessing import Preprocessing
from secondline.trees.readers import Unreadable

ROWS = 2000


@dataclass(frozen=True)
class Terms:
    """A term that is only a rescaled column is `slope * column + shift`. For the others, those are 1 and 0."""

    preprocessing: Preprocessing
    names: list[str]
    owner: Ints
    """Each term's column, or -1."""
    slope: Floats
    shift: Floats

    @classmethod
    def of(cls, predictor: Predictor, X: Floats) -> "Terms":
        X, schema, preprocessing = X[:: -(-len(X) // ROWS)], predictor.schema, Preprocessing(predictor.model)
        try:
            values = preprocessing.numbers(X)
        except (TypeError, ValueError) as error:
            raise NotApplicable("The final estimator does not receive plain numbers.") from error
        network = predictor.perceptron
        owner = network.first.owner if network else _owners(preprocessing, X, values.shape[1])
        names, slope, shift = _names(preprocessing, X, len(owner)), np.ones(len(owner)), np.zeros(len(owner))
        for term, position in enumerate(owner.tolist()):
            if position < 0:
                continue
            column, raw = schema[position], X[:, position]
            present = np.isfinite(raw) & (column.kind == "numeric")
            if line := _line_through(raw[present], values[present, term]):
                names[term], (slope[term], shift[term]) = column.name, line
            elif column.categorical and len(level := np.unique(raw[values[:, term] > values[:, term].min()])) == 1:
                names[term] = f"{column.name} is {column.spell(level[0])}"
            elif np.array_equal(np.isnan(raw), values[:, term] > values[:, term].min()):
                names[term] = f"{column.name} is missing"
            elif column.name not in names[term] or names[term] == column.name:
                names[term] = f"{column.name} (transformed)"
        return cls(preprocessing, _distinct(names), owner, slope, shift)

    @property
    def features(self) -> list[str]:
        names = self.preprocessing.model.schema.names
        return [names[owner] if owner >= 0 else "" for owner in self.owner]

    def matrix(self, X: Floats) -> Floats:
        return self.preprocessing.numbers(X)

    def in_own_units(self, X: Floats) -> Floats:
        return (self.matrix(X) - self.shift) / self.slope


def _owners(preprocessing: Preprocessing, X: Floats, count: int) -> Ints:
    schema = preprocessing.model.schema
    if not preprocessing.steps and count == len(schema):
        return np.arange(count)
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            return preprocessing.column_map(preprocessing.numbers, X).owner
    except (Unreadable, ValueError):
        return np.full(count, -1)


def _names(preprocessing: Preprocessing, X: Floats, count: int) -> list[str]:
    """The preprocessing's own names for its outputs, where it has them."""
    names = getattr(preprocessing.model.inputs(X[:1]), "columns", None)
    try:
        for step in preprocessing.steps:
            names = step.get_feature_names_out(None if hasattr(step, "feature_names_in_") else names)
    except (AttributeError, TypeError, ValueError):
        names = None
    return [f"term {k + 1}" for k in range(count)] if names is None else [str(name) for name in names]


def _line_through(raw: Floats, term: Floats) -> tuple[float, float] | None:
    if not len(raw) or not np.ptp(raw) or not np.ptp(term):
        return None
    slope = (term[raw.argmax()] - term[raw.argmin()]) / np.ptp(raw)
    shift = term[raw.argmin()] - slope * raw.min()
    return (slope, shift) if np.abs(slope * raw + shift - term).max() <= 1e-6 * np.ptp(term) else None


def _distinct(names: list[str]) -> list[str]:
    seen: dict[str, int] = {}
    numbered = []
    for name in names:
        seen[name] = seen.get(name, 0) + 1
        numbered.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return numbered
