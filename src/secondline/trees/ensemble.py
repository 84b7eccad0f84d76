"""A sum of trees over the bins of a model's own columns."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit, softmax

from secondline.core.arrays import Floats, Ints, Mask
from secondline.trees.grid import Grid
from secondline.trees.leaves import Boxes, Leaves
from secondline.trees.scan import Scan, scan_of
from secondline.trees.threads import in_ranges

Link = Literal["identity", "logit", "log", "softmax"]


class Nodes(NamedTuple):
    """Trees in preorder, so that a left child follows its parent. Tree t is `roots[t]:roots[t + 1]`."""

    roots: Ints
    feature: Ints
    """Negative at a leaf."""
    right: Ints
    value: Floats
    run_start: Ints
    """A row goes right when its bin is in `low[r]..high[r]` for an r in `run_start[node]:run_start[node + 1]`.

    Every split has a run, though that may be the empty one from 1 to 0."""
    low: Ints
    high: Ints


@dataclass(frozen=True, eq=False)
class Ensemble:
    """One output of a model: `base` plus one leaf of each tree."""

    grid: Grid
    nodes: Nodes
    base: float
    link: Link
    """What the sum is of the mean."""
    depth: int

    def __len__(self) -> int:
        return len(self.nodes.roots) - 1

    def sum(self, X: Floats) -> Floats:
        return self.base + self.sum_of_trees(self.grid.assign(X))

    def sum_of_trees(self, bins: Ints, trees: Ints | None = None) -> Floats:
        """Without the base, for binned rows."""
        from secondline.trees.kernels.predict import scan_trees, walk_trees

        chosen = np.arange(len(self)) if trees is None else trees
        total = np.zeros(bins.shape[1])
        if self._scan is not None:
            add = partial(scan_trees, self._scan, chosen, bins, total)
        else:
            add = partial(walk_trees, self.nodes, self.depth, chosen, bins, total)
        in_ranges(add, len(total), len(chosen))
        return total

    def leaves_reached(self, tree: int, bins: Ints) -> Ints:
        """For binned rows, the position of each one's leaf among this tree's `leaves`."""
        numbered = replace(self, nodes=self.nodes._replace(value=np.arange(len(self.nodes.value), dtype=float)))
        return np.searchsorted(
            self.leaves.node[self.leaves.tree == tree], numbered.sum_of_trees(bins, np.array([tree]))
        )

    def scaled(self, factor: float, shift: float = 0.0) -> "Ensemble":
        nodes = self.nodes._replace(value=self.nodes.value * factor)
        return replace(self, nodes=nodes, base=self.base * factor + shift)

    @cached_property
    def leaf_count(self) -> int:
        return int((self.nodes.feature < 0).sum())

    @cached_property
    def uses(self) -> Mask:
        """Whether each feature (a line) is tested in each tree (a column)."""
        table = np.zeros((len(self.grid.sizes) + 1, len(self)), bool)
        table[self.nodes.feature, np.repeat(np.arange(len(self)), np.diff(self.nodes.roots))] = True
        return table[:-1]

    @cached_property
    def leaves(self) -> Leaves:
        from secondline.trees.kernels.structure import leaf_boxes

        counts = (0, 0, 0)
        for fill in (False, True):
            leaves, conditions, runs = counts
            node = np.empty(leaves, np.int64)
            ends: Ints = np.empty((2, runs), self.grid.dtype)
            start, run_start = np.zeros(leaves + 1, np.int64), np.zeros(conditions + 1, np.int64)
            boxes = Boxes(start, np.empty(conditions, np.int32), run_start, ends[0], ends[1])
            counts = leaf_boxes(self.nodes, self.grid.sizes, self.depth, fill, node, boxes)
        tree = np.searchsorted(self.nodes.roots, node, side="right") - 1
        return Leaves(self.grid, self.nodes.value[node], tree, node, *boxes)

    @cached_property
    def _scan(self) -> Scan | None:
        return scan_of(self.nodes, self.grid.sizes)


@dataclass(frozen=True, eq=False)
class Forest:
    """All outputs of a model, on one grid: a single ensemble, or one for each of several classes."""

    ensembles: tuple[Ensemble, ...]
    library: str
    rounding: float
    """The relative precision of the library's own sums."""
    gains: Floats
    """The fall in training impurity or loss from the splits on each column."""
    owners: dict[int, int]
    """For each input of the library that is split on, the column that it comes from."""
    library_outputs: tuple[int, ...]
    """For each ensemble, its place among the library's outputs."""
    library_factor: float
    """What turns the sum of the library's own leaves into these."""

    @property
    def grid(self) -> Grid:
        return self.ensembles[0].grid

    @property
    def link(self) -> Link:
        return self.ensembles[0].link

    def reordered(self, order: list[int]) -> "Forest":
        outputs = tuple(self.library_outputs[each] for each in order)
        return replace(self, ensembles=tuple(self.ensembles[each] for each in order), library_outputs=outputs)

    def of_other_class(self) -> "Forest":
        """For two classes: the forest of the one that this does not predict."""
        opposite = self.ensembles[0].scaled(-1, 1.0 if self.link == "identity" else 0.0)
        return replace(self, ensembles=(opposite,), library_factor=-self.library_factor)

    def sums(self, X: Floats) -> Floats:
        """One column an ensemble."""
        bins = self.grid.assign(X)
        return np.stack([each.base + each.sum_of_trees(bins) for each in self.ensembles], axis=-1)

    def response(self, sums: Floats) -> Floats:
        """The means for these sums, without the last axis where there is one output."""
        if self.link == "softmax":
            return softmax(sums, axis=-1)
        means = expit(sums) if self.link == "logit" else np.exp(sums) if self.link == "log" else sums
        return means[..., 0] if len(self.ensembles) == 1 else means
