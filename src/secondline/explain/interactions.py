"""Friedman's H: how much of the joint partial dependence of some features is no sum of smaller parts."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations
from math import sqrt
from typing import Protocol

import numpy as np
import pandas as pd

from secondline.core.arrays import Floats
from secondline.core.errors import BadInput
from secondline.explain.budget import FEWEST_ROWS, PREDICTIONS, affordable
from secondline.explain.dependence import mean_outputs
from secondline.explain.predictor import Predictor

Features = tuple[int, ...]
ROUNDING = 1e-10
"""Effects this small, relative to the output, are zero."""
MOST_GENERAL_PAIRS = 5000
LEAF_VISITS_A_PREDICTION = 25
"""A triple tests each row against each leaf, so even the engine has a limit on rows."""


class Decomposition(Protocol):
    """Parts of a partial dependence at the rows, each up to a constant."""

    def main(self, feature: int) -> Floats: ...

    def pairs(self, pairs: Sequence[Features]) -> Iterator[tuple[Features, Floats | None]]:
        """What each pair adds to its main effects, or None for nothing, in any order."""

    def triple(self, features: Features) -> Floats: ...


def h_statistics(
    predictor: Predictor,
    X: Floats,
    weights: Floats | None = None,
    pairs: Sequence[Features] | None = None,
    *,
    budget: float = PREDICTIONS,
    rng: np.random.Generator | None = None,
) -> pd.DataFrame:
    """`h` and `h_unscaled`, both as roots, for every pair unless told. The strongest comes first."""
    listed = combinations(range(X.shape[1]), 2) if pairs is None else (tuple(sorted(pair)) for pair in pairs)
    pairs = list(dict.fromkeys(listed))
    if predictor.ensemble is None and len(pairs) > MOST_GENERAL_PAIRS:
        raise BadInput(
            f"H for {len(pairs):,} pairs needs at least {len(pairs) * FEWEST_ROWS**2:,} predictions from a model "
            f"of this kind. Name the features, to make at most {MOST_GENERAL_PAIRS:,} pairs."
        )
    most = np.inf if predictor.ensemble is not None else _rows_within(budget, pairs)
    X, shares = affordable(X, weights, most, rng)
    effects, floor = _effects(predictor, X, shares), _floor(predictor, X)
    lines = [
        (*pair, 0.0, 0.0) if pure is None else (*pair, *_h(pure, sum(map(effects.main, pair), pure), shares, floor))
        for pair, pure in effects.pairs(pairs)
    ]
    return _table(predictor, lines, ["feature_a", "feature_b"], len(X))


def h_triples(
    predictor: Predictor,
    X: Floats,
    features: Sequence[int],
    weights: Floats | None = None,
    *,
    budget: float = PREDICTIONS,
    rng: np.random.Generator | None = None,
) -> pd.DataFrame:
    """The same for what each triple of these features adds to its pairs (Friedman and Popescu 2008)."""
    triples = list(combinations(sorted(features), 3))
    pairs: list[Features] = list(combinations(sorted(features), 2))
    if predictor.ensemble is None:
        most = _rows_within(budget, [*pairs, *triples])
    else:
        most = LEAF_VISITS_A_PREDICTION * budget / predictor.ensemble.leaf_count
    X, shares = affordable(X, weights, most, rng)
    effects, floor = _effects(predictor, X, shares), _floor(predictor, X)
    of_pair = {pair: np.zeros(len(X)) if pure is None else pure for pair, pure in effects.pairs(pairs)}
    lines = []
    for triple in triples:
        pure = effects.triple(triple)
        joint = sum([*map(effects.main, triple), *(of_pair[pair] for pair in combinations(triple, 2))], pure)
        lines.append((*triple, *_h(pure, joint, shares, floor)))
    return _table(predictor, lines, ["feature_a", "feature_b", "feature_c"], len(X))


class _ByDefinition:
    """From the definition: each distinct combination of values is given to every row."""

    def __init__(self, predictor: Predictor, X: Floats, shares: Floats) -> None:
        self.X, self.shares, self.held = X, shares, predictor.hold(X)
        self._known: dict[Features, Floats] = {}
        self._codes = cache(lambda feature: np.unique(X[:, feature], return_inverse=True)[1])

    def main(self, feature: int) -> Floats:
        return self._dependences([(feature,)])[0]

    def pairs(self, pairs: Sequence[Features]) -> Iterator[tuple[Features, Floats | None]]:
        self._dependences([(feature,) for pair in pairs for feature in pair])
        joint = zip(pairs, self._dependences(pairs), strict=True)
        return ((pair, each - sum(map(self.main, pair))) for pair, each in joint)

    def triple(self, features: Features) -> Floats:
        whole, *of_pairs = self._dependences([features, *combinations(features, 2)])
        return whole - sum(of_pairs) + sum(map(self.main, features))

    def _dependences(self, subsets: Sequence[Features]) -> list[Floats]:
        points, places = {}, []
        for features in dict.fromkeys(each for each in subsets if each not in self._known):
            combined = np.ravel_multi_index([self._codes(j) for j in features], [len(self.X)] * len(features))
            _, first, place = np.unique(combined, return_index=True, return_inverse=True)
            points[features] = self.X[:, features][first]
            places.append(place)
        if points:
            means = zip(points, mean_outputs(self.held, points, self.shares), places, strict=True)
            self._known |= {features: each[place] for features, each, place in means}
        return [self._known[features] for features in subsets]


def _effects(predictor: Predictor, X: Floats, shares: Floats) -> Decomposition:
    if predictor.ensemble is None:
        return _ByDefinition(predictor, X, shares)
    from secondline.trees.dependence import Background

    return Background(predictor.ensemble, X, shares)


def _rows_within(budget: float, subsets: Sequence[Features]) -> float:
    """Each subset and each single feature takes the square of the rows."""
    return sqrt(budget / max(1, len(subsets) + len({feature for subset in subsets for feature in subset})))


def _floor(predictor: Predictor, X: Floats) -> float:
    return ROUNDING * float(np.abs(predictor.output(X[:100])).max())


def _h(pure: Floats, joint: Floats, shares: Floats, floor: float) -> tuple[float, float]:
    unscaled, whole = (sqrt(shares @ np.square(values - shares @ values)) for values in (pure, joint))
    if unscaled <= floor:
        return 0.0, 0.0
    return unscaled / whole if whole > floor else np.nan, unscaled


def _table(predictor: Predictor, lines: Sequence[tuple[float, ...]], features: list[str], rows: int) -> pd.DataFrame:
    table = pd.DataFrame(lines, columns=[*features, "h", "h_unscaled"]).astype({"h": float, "h_unscaled": float})
    table = table.sort_values(["h_unscaled", *features], ascending=[False] + [True] * len(features), ignore_index=True)
    names = np.array(predictor.schema.names, dtype=object)
    return table.assign(**{key: names[table[key].to_numpy(int)] for key in features}, rows=rows)
