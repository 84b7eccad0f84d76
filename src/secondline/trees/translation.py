"""From a library's trees on its own inputs to a Forest on the bins of the model's raw columns."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from secondline.core.arrays import Floats, Ints, Mask
from secondline.stats.by_group import rows_by_group
from secondline.trees.columns import CELLS, ColumnMap
from secondline.trees.ensemble import Ensemble, Forest, Nodes
from secondline.trees.grid import Grid
from secondline.trees.kernels.structure import preorder
from secondline.trees.readers.native import ZERO, NativeTrees
from secondline.trees.runs import offsets, runs_of, stretches
from secondline.trees.thresholds import raw_thresholds

Runs = tuple[Ints, Ints, Ints]
"""For each run of bins that go right: its node, its first bin and its last."""


class Translation:
    """`columns` maps raw rows to the columns that the trees use."""

    def __init__(self, trees: NativeTrees, columns: ColumnMap) -> None:
        self.trees, self.columns, schema = trees, columns, columns.schema
        splits = np.flatnonzero(trees.left >= 0)
        tested = trees.column[splits].astype(np.min_scalar_type(trees.used[-1]))
        self.splits = [splits[rows] for _, rows in rows_by_group(tested)] or [splits]
        """For each used column, the nodes that test it."""
        thresholds = raw_thresholds(columns, [self._cuts(nodes) for nodes in self.splits], trees.float32)
        self.grid = Grid(tuple(thresholds), tuple(len(column.levels) if column.categorical else 0 for column in schema))

    def forest(self, library: str) -> Forest:
        trees, feature = self.trees, np.full(len(self.trees.left), -1, np.int32)
        for nodes, owner in zip(self.splits, self.columns.owner, strict=True):
            feature[nodes] = max(owner, 0)
        node, low, high = map(np.concatenate, zip(*self._runs(), strict=True))
        by_node = np.argsort(node, kind="stable")
        run_start = offsets(np.bincount(node, minlength=len(feature)))
        low, high = low[by_node].astype(self.grid.dtype), high[by_node].astype(self.grid.dtype)
        ensembles = []
        for output, base in enumerate(trees.base.tolist()):
            roots = trees.roots if trees.output is None else trees.roots[trees.output == output]
            order, place = np.empty((2, len(feature)), np.int64)
            count, depth = preorder(roots, trees.left, trees.right, order)
            order = order[:count]
            place[order] = np.arange(count)
            runs, packed = stretches(run_start, order)
            tested, value = feature[order], trees.value[order, output if trees.output is None else 0]
            right = np.where(tested < 0, -1, place[trees.right[order]])
            value = np.where(tested < 0, value, 0.0)
            packed_nodes = Nodes(np.append(place[roots], count), tested, right, value, packed, low[runs], high[runs])
            ensembles.append(Ensemble(self.grid, packed_nodes, base, trees.link, depth))
        owners, gains = {}, np.zeros(len(self.grid.sizes))
        for native, owner, splits in zip(trees.used.tolist(), self.columns.owner.tolist(), self.splits, strict=True):
            if owner >= 0:
                owners[native] = owner
                gains[owner] += trees.gain[splits].sum()
        outputs = tuple(range(len(ensembles)))
        return Forest(tuple(ensembles), library, trees.rounding, gains, owners, outputs, trees.factor)

    @cached_property
    def probes(self) -> list[Floats]:
        """For each raw column, a value in each bin that the preprocessing accepts."""
        return [self._probes(column) for column in range(len(self.grid.sizes))]

    def _probes(self, column: int) -> Floats:
        values = self.grid.representatives(column)
        if not self.columns.continuous[column]:
            values[:-1] = self.columns.probes[column]
        elif len(values) == 2:
            values[0] = self.columns.probes[column][-2]
        return values if self.columns.takes_missing[column] else np.append(values[:-1], values[0])

    def _cuts(self, nodes: Ints) -> Floats:
        """Every value of a column after which one of these nodes may decide otherwise."""
        trees, threshold = self.trees, self.trees.threshold[nodes]
        cuts = [threshold[~np.isnan(threshold)]]
        if np.isnan(threshold).any():
            levels = np.unique(trees.categories[1][np.isin(trees.categories[0], nodes)]).astype(float)
            cuts += [np.nextafter(np.append(levels, levels + 1), -np.inf), np.array([-1.0])]
        if trees.zero_is_missing is not None and trees.zero_is_missing[nodes].any():
            cuts.append(np.array([np.nextafter(-ZERO, -1), ZERO]))
        return np.unique(np.concatenate(cuts))

    def _runs(self) -> Iterator[Runs]:
        owners, sizes = self.columns.owner, self.grid.sizes
        outputs = self.columns.run({j: self.probes[j] for j in np.unique(owners[owners >= 0]).tolist()})
        if self.trees.float32:
            outputs = outputs.astype(np.float32).astype(float)
        for output, (nodes, owner) in enumerate(zip(self.splits, owners, strict=True)):
            seen = outputs[: sizes[owner], output] if owner >= 0 else np.full(sizes[0], outputs[0, output])
            zero_is_missing = self.trees.zero_is_missing is not None and self.trees.zero_is_missing[nodes].any()
            ascending = (np.diff(seen[:-1]) >= 0).all() and not np.isnan(seen[0])
            if ascending and not zero_is_missing and not np.isnan(self.trees.threshold[nodes]).any():
                yield self._upper_ends(nodes, seen)
                continue
            for batch in np.array_split(nodes, 1 + len(nodes) * len(seen) // CELLS):
                goes_right = ~self._goes_left(batch, seen)
                line, low, high = runs_of(goes_right)
                yield batch[line], low, high
                never = batch[~goes_right.any(axis=1)]
                yield never, np.ones(len(never), int), np.zeros(len(never), int)

    def _upper_ends(self, nodes: Ints, seen: Floats) -> Runs:
        """The usual case: all bins above some one go right, and perhaps the missing one."""
        low = np.searchsorted(seen[:-1], self.trees.threshold[nodes], side="right")
        high = len(seen) - 1 - self._goes_left(nodes, seen[-1:])[:, 0]
        return nodes, np.where(low <= high, low, 1), np.where(low <= high, high, 0)

    def _goes_left(self, nodes: Ints, seen: Floats) -> Mask:
        """The libraries' own rule, for each node (a line) and value (a column)."""
        trees, missing = self.trees, np.isnan(seen)[None, :]
        left = seen <= trees.threshold[nodes, None]
        if len(trees.categories[0]) and (listed := np.isin(trees.categories[0], nodes)).any():
            levels, place = np.unique(trees.categories[1][listed], return_inverse=True)
            member = np.zeros((len(nodes), len(levels)), bool)
            member[np.searchsorted(nodes, trees.categories[0][listed]), place] = True
            level = trees.category_of(seen)
            nearest = np.minimum(np.searchsorted(levels, level), len(levels) - 1)
            left |= member[:, nearest] & (levels[nearest] == level)
        if trees.zero_is_missing is not None:
            missing = missing | (trees.zero_is_missing[nodes, None] & (np.abs(seen) <= ZERO))
        return np.where(missing, trees.missing_left[nodes, None], left)
