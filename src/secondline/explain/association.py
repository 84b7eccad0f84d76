"""How the inputs move together: correlations, clusters, and where a partial dependence leaves the data."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import ndtri

from secondline.core.arrays import Floats, Ints
from secondline.core.schema import Column, Schema
from secondline.explain.budget import affordable
from secondline.stats.binning import Bins, quantiles
from secondline.trees.runs import offsets

MOST_ROWS, MOST_LEVELS = 20_000, 10
SLICES = 10
NEARLY_EMPTY, FEWEST_EXPECTED = 0.1, 8
"""A cell is outside the data when it has under this share of the rows that independence would give it, if those
are at least so many."""


class Association:
    """Each column becomes a block of uncorrelated scores: a number its ranks, and a category its levels."""

    def __init__(
        self, schema: Schema, X: Floats, weights: Floats | None, rng: np.random.Generator, most_rows: int = MOST_ROWS
    ) -> None:
        self.schema, (self.X, self.shares) = schema, affordable(X, weights, most_rows, rng)
        blocks = [self._block(column, self.X[:, j]) for j, column in enumerate(schema)]
        self.scores, self._start = np.hstack(blocks), offsets(np.array([block.shape[1] for block in blocks]))

    @cached_property
    def matrix(self) -> Floats:
        """The correlation of normal scores. With a category it is the first canonical correlation, so unsigned."""
        products = (self.scores.T * self.shares) @ self.scores
        matrix = products[np.ix_(self._start[:-1], self._start[:-1])]
        for j in self.schema.categorical:
            for k in range(len(matrix)):
                matrix[j, k] = matrix[k, j] = np.linalg.norm(products[self._of(j), self._of(k)], 2)
        np.fill_diagonal(matrix, 1)
        return np.clip(matrix, -1, 1)

    def table(self, features: list[int]) -> pd.DataFrame:
        """Every ordered pair of these features, with correlated ones next to each other."""
        order = [j for j in self._tree_order if j in features]
        names = self.schema.names
        lines = [(names[j], names[k], self.matrix[j, k]) for j in order for k in order]
        return pd.DataFrame(lines, columns=["feature_a", "feature_b", "correlation"])

    def partner(self, feature: int) -> tuple[str, float]:
        """The other feature that is most correlated with this one, and that correlation."""
        others = np.where(np.arange(len(self.schema)) == feature, 0, self.matrix[feature])
        closest = int(np.abs(others).argmax())
        return self.schema[closest].name if others[closest] else "", float(others[closest])

    def clusters(self, least: float) -> list[list[int]]:
        """Sets of two or more features whose absolute correlations average at least this (average linkage)."""
        from scipy.cluster.hierarchy import fcluster

        labels = fcluster(self._tree, 1 - least, "distance") if len(self.schema) > 1 else np.zeros(1)
        members = (np.flatnonzero(labels == label).tolist() for label in pd.unique(labels))
        return [each for each in members if len(each) > 1]

    def extrapolated(self, feature: int, points: Floats) -> Floats:
        """For each point, the share of rows whose other inputs almost never occur with such a value.

        Rows are sliced by what their other inputs predict of this one.
        """
        index, values = self._predicted(feature), self.X[:, feature]
        bins = Bins.fit(self.schema[feature], values, SLICES, self.shares)
        slices = np.searchsorted(np.unique(quantiles(index, np.arange(1, SLICES) / SLICES, self.shares)), index)
        cells = np.bincount(slices * len(bins) + bins.assign(values), self.shares, SLICES * len(bins))
        cells = cells.reshape(SLICES, -1)
        independent = np.outer(cells.sum(axis=1), cells.sum(axis=0))
        outside = (cells < NEARLY_EMPTY * independent) & (independent / (self.shares @ self.shares) >= FEWEST_EXPECTED)
        return (cells.sum(axis=1) @ outside)[bins.assign(points)]

    def _predicted(self, feature: int) -> Floats:
        """By regression on all other scores, fitted to the other half of the rows."""
        own = self._of(feature)
        predicted = np.empty((len(self.scores), own.stop - own.start))
        for half, precision in enumerate(self._precisions):
            scores = self.scores[1 - half :: 2]
            residuals = np.linalg.solve(precision[own, own], (scores @ precision[:, own]).T).T
            predicted[1 - half :: 2] = scores[:, own] - residuals
        return np.round(predicted @ np.linalg.eigh(predicted.T @ predicted)[1][:, -1], 9)

    @cached_property
    def _precisions(self) -> list[Floats]:
        ridge = np.eye(self.scores.shape[1]) * (1e-3 + self.scores.shape[1] / len(self.scores))
        halves = ((self.scores[half::2], self.shares[half::2]) for half in (0, 1))
        return [np.linalg.inv(2 * (scores.T * shares) @ scores + ridge) for scores, shares in halves]

    @cached_property
    def _tree(self) -> Floats:
        from scipy.cluster.hierarchy import linkage

        return linkage(1 - np.abs(self.matrix[np.triu_indices(len(self.matrix), 1)]), "average")

    @cached_property
    def _tree_order(self) -> list[int]:
        from scipy.cluster.hierarchy import leaves_list

        return leaves_list(self._tree).tolist() if len(self.schema) > 1 else [0]

    def _of(self, feature: int) -> slice:
        return slice(self._start[feature], self._start[feature + 1])

    def _block(self, column: Column, values: Floats) -> Floats:
        if column.categorical:
            codes = Bins.fit(column, values, MOST_LEVELS, self.shares).assign(values)
            block = (codes[:, None] == np.unique(codes)).astype(float)
        else:
            block = normal_scores(column, values, self.shares)[:, None]
        block -= self.shares @ block
        variances, directions = np.linalg.eigh((block.T * self.shares) @ block)
        varying = variances > 1e-10
        return block @ directions[:, varying] / np.sqrt(variances[varying]) if varying.any() else 0 * block[:, :1]


def mid_ranks(column: Column, values: Floats, shares: Floats) -> Floats:
    """Each measured value's quantile, with ties at their middle. NaN for the others."""
    measured, ranks = column.measured(values), np.full(len(values), np.nan)
    place: Ints = np.unique(values[measured], return_inverse=True)[1]
    mass = np.bincount(place, shares[measured])
    ranks[measured] = ((np.cumsum(mass) - mass / 2) / max(mass.sum(), 1e-300))[place]
    return ranks


def normal_scores(column: Column, values: Floats, shares: Floats) -> Floats:
    """Ranks as normal quantiles, and 0 where nothing was measured."""
    return ndtri(np.clip(np.nan_to_num(mid_ranks(column, values, shares), nan=0.5), 1e-9, 1 - 1e-9))
