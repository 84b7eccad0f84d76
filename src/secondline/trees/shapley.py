"""Exact baseline SHAP of an ensemble, by whichever of three methods takes fewer steps."""

from bisect import bisect_right
from functools import cache, cached_property, partial
from math import comb

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.trees.ensemble import Ensemble
from secondline.trees.kernels import alike, patterns
from secondline.trees.kernels import shapley as kernels
from secondline.trees.threads import in_ranges

MOST_PLAYERS_ON_A_PATH, MOST_PLAYERS_IN_A_PATTERN = 64, 22
KIND_ROWS, FEWEST_KIND_ROWS, MOST_KIND_PLAYERS, MOST_KINDS_A_ROW = 2 ** (alike.SLOT_BITS - 1), 4096, 64, 0.25
"""Rows are sorted into kinds so many at a time, where there are enough of them and few enough kinds."""


class TreeGame:
    """Rows to explain. Results have one line a row and one column a player."""

    def __init__(self, ensemble: Ensemble, X: Floats, player_of: Ints) -> None:
        self.ensemble, self.player_of, self.rows = ensemble, player_of, len(X)
        self.players = int(player_of.max()) + 1
        self.bins, self._steps_a_pair = ensemble.grid.assign(X), steps_a_pair(ensemble)

    @property
    def playable(self) -> bool:
        return min(self.ensemble.depth, self.players) <= MOST_PLAYERS_ON_A_PATH

    def outputs(self) -> Floats:
        return self.ensemble.base + self.ensemble.sum_of_trees(self.bins)

    def steps(self, references: int) -> float:
        """A rough count of the work against this many references."""
        by_pairs = self._steps_a_pair * self.rows * references
        return by_pairs if references == 1 else min(by_pairs, self._steps_by_patterns(references))

    def affordable_references(self, steps: float, most: int) -> int:
        return bisect_right(range(1, most + 1), steps, key=self.steps)

    def against_own(self, references: Floats) -> Floats:
        values = np.zeros((self.players, self.rows))
        self._add_pairs(self.ensemble.grid.assign(references), 1.0, values)
        return values.T

    def against(self, references: Floats, shares: Floats) -> Floats:
        values = np.zeros((self.players, self.rows))
        others, shares = self.ensemble.grid.assign(references[shares > 0]), shares[shares > 0]
        if len(shares) == 1 and self._has_few_kinds(reference := others[:, 0].copy()):
            return self._by_kinds(reference)
        if self.steps(len(shares)) < self._steps_a_pair * self.rows * len(shares):
            leaves, most = self.ensemble.leaves, len(self._leaves_by_players) - 1
            given = (leaves.boxes, leaves.value, most, self.player_of, _shares(), self.bins, others, shares, values)
            in_ranges(partial(patterns.by_patterns, *given), self.rows, len(leaves))
        elif self.rows >= len(shares):
            for reference, share in zip(others.T, shares, strict=True):
                self._add_pairs(_repeated(reference, self.rows), share, values)
        else:
            # Long lists are faster, and a row gains from a reference what the reference loses to it.
            for row in range(self.rows):
                gains = np.zeros((self.players, len(shares)))
                self._add_pairs(_repeated(self.bins[:, row], len(shares)), -1.0, gains, others)
                values[:, row] = gains @ shares
        return values.T

    def _add_pairs(self, references: Ints, weight: float, values: Floats, bins: Ints | None = None) -> None:
        nodes, depth, bins = self.ensemble.nodes, self.ensemble.depth, self.bins if bins is None else bins
        add = partial(kernels.by_pairs, nodes, depth, self.player_of, _shares(), bins, references, weight, values)
        in_ranges(add, bins.shape[1], self._steps_a_pair)

    def _has_few_kinds(self, reference: Ints) -> bool:
        too_large = np.diff(self.ensemble.nodes.roots).max() > 2 * alike.MOST_SPLITS + 1
        if too_large or self.rows < FEWEST_KIND_ROWS or self.players > MOST_KIND_PLAYERS:
            return False
        bins, trees = self.bins[:, :KIND_ROWS].copy(), range(0, len(self.ensemble), len(self.ensemble) // 8 + 1)
        kinds = [len(self._kinds(tree, bins, reference)[1]) for tree in trees]
        return bool(np.mean(kinds) <= MOST_KINDS_A_ROW * bins.shape[1])

    def _kinds(self, tree: int, bins: Ints, reference: Ints) -> tuple[Ints, Ints]:
        """The kind of each row, and one row of each kind."""
        keys: Ints = np.empty(bins.shape[1], np.uint64)
        kind_of, examples = np.empty((2, len(keys)), np.int32)
        alike.mark_partings(self.ensemble.nodes, tree, bins, reference, keys)
        table = np.full(2**alike.SLOT_BITS, -1, np.int16)
        return kind_of, examples[: alike.number_kinds(keys, table, kind_of, examples)]

    def _by_kinds(self, reference: Ints) -> Floats:
        """Each tree explains one row of each kind."""
        nodes, values = self.ensemble.nodes, np.zeros((self.rows, self.players))

        def add(first: int, stop: int) -> None:
            for start in range(first, stop, KIND_ROWS):
                rows = slice(start, min(start + KIND_ROWS, stop))
                bins = self.bins[:, rows].copy()
                for tree in range(len(self.ensemble)):
                    kind_of, examples = self._kinds(tree, bins, reference)
                    alone, table = (
                        nodes._replace(roots=nodes.roots[tree : tree + 2]),
                        np.zeros((self.players, len(examples))),
                    )
                    pairs = (bins.take(examples, axis=1), _repeated(reference, len(examples)))
                    kernels.by_pairs(
                        alone, self.ensemble.depth, self.player_of, _shares(), *pairs, 1.0, table, 0, len(examples)
                    )
                    alike.add_by_kind(table.T.copy(), kind_of, values[rows])

        in_ranges(add, self.rows, self._steps_a_pair * MOST_KINDS_A_ROW)
        return values

    @cached_property
    def _leaves_by_players(self) -> Ints:
        return _leaves_by_players(self.ensemble, self.players)

    def _steps_by_patterns(self, references: int) -> float:
        return _steps_by_patterns(self._leaves_by_players, self.rows, references)


def rows_against_each_other(ensemble: Ensemble, players: int, steps: float) -> int:
    """How many rows can each be explained against all the others in so many steps."""
    leaves = _leaves_by_players(ensemble, players)
    return bisect_right(range(1, 2**40), steps, key=lambda rows: _steps_by_patterns(leaves, rows, rows))


def _leaves_by_players(ensemble: Ensemble, players: int) -> Ints:
    return np.bincount(np.minimum(np.diff(ensemble.leaves.start), players))


def _steps_by_patterns(leaves_by_players: Ints, rows: int, references: int) -> float:
    players = np.arange(len(leaves_by_players))
    if players[-1] > MOST_PLAYERS_IN_A_PATTERN:
        return np.inf
    subsets = 2.0**players
    pairs = np.minimum(subsets, rows) * np.minimum(subsets, references)
    solving = np.minimum(patterns.STEPS_A_PAIR * pairs, patterns.STEPS_A_SUBSET * players * subsets)
    return float(leaves_by_players @ (rows * (players + 2.0) + references * (players / 8 + 1.2) + solving))


def steps_a_pair(ensemble: Ensemble) -> float:
    """A row and a reference part ways at about a third of the splits, so they reach few of the leaves."""
    leaves_a_tree = ensemble.leaf_count / len(ensemble)
    return len(ensemble) * leaves_a_tree**0.5 * (10 + 2 * np.log2(leaves_a_tree))


def _repeated(row: Ints, count: int) -> Ints:
    return np.broadcast_to(row[:, None], (len(row), count)).copy()


@cache
def _shares() -> Floats:
    """At [a, b]: (a - 1)! b! / (a + b)!."""
    counts = range(MOST_PLAYERS_ON_A_PATH + 1)
    return np.array([[1 / (a * comb(a + b, a)) if a else 0.0 for b in counts] for a in counts])
