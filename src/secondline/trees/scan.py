"""Small trees as a flat list of tests on single bytes, which a processor makes for 32 or 64 rows at once.

A column with more bins than a byte can hold is seen through several windows. In a window, 0 stands for the
bins below it, `ABOVE` for those above it, and `MISSING` for the missing one.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.trees.runs import offsets

if TYPE_CHECKING:
    from secondline.trees.ensemble import Nodes

WINDOW, ABOVE, MISSING = 253, 254, 255
TESTS_A_PASS = 4
MOST_LEAVES, MOST_TESTS = 256, 600
"""In any tree, and in a mean one. Beyond them, following each row's own path is faster."""


class Scan(NamedTuple):
    """A row's state is the leftmost leaf below its node, numbered within the tree.

    In preorder, the rows in a node are those whose state is its leftmost leaf, and only a step to the right
    changes a state. So a tree is a list of tests: in this state and this range of bins, take that state.
    """

    windows: Ints
    """One line each: its column, its first bin, and the column's missing bin."""
    test_start: Ints
    window: Ints
    tests: Ints
    """One line each: the first byte of the range, its length less one, and the two states."""
    leaf_start: Ints
    values: Floats


def scan_of(nodes: "Nodes", sizes: Ints) -> Scan | None:
    before = offsets(nodes.feature < 0)
    leaf_start = before[nodes.roots]
    if np.diff(leaf_start).max() > MOST_LEAVES or len(nodes.low) > MOST_TESTS * (len(nodes.roots) - 1):
        return None
    node = np.repeat(np.arange(len(nodes.feature)), np.diff(nodes.run_start))
    low, high, missing = nodes.low.astype(int), nodes.high.astype(int), sizes[nodes.feature[node]] - 1
    to_the_top = high >= missing - 1
    pieces = np.where(to_the_top, 1, high // WINDOW - low // WINDOW + 1) * (low <= high)
    run = np.repeat(np.arange(len(node)), pieces)
    node, low, high, missing, to_the_top = (each[run] for each in (node, low, high, missing, to_the_top))
    first = (low // WINDOW + np.arange(len(run)) - offsets(pieces)[run]) * WINDOW
    lowest = np.where(low == missing, MISSING, np.maximum(low - first, 0) + 1)
    highest = np.where(to_the_top, ABOVE + (high == missing), np.minimum(high - first + 1, WINDOW))
    column = nodes.feature[node].astype(int)
    _, example, window = np.unique(first * len(sizes) + column, return_index=True, return_inverse=True)
    tree = np.searchsorted(nodes.roots, node, side="right") - 1
    counts = np.bincount(tree, minlength=len(nodes.roots) - 1)
    # Tests of zeros fill the last pass of each tree, and change no state.
    test_start = offsets(counts + -counts % TESTS_A_PASS)
    place = test_start[tree] + np.arange(len(run)) - offsets(counts)[tree]
    tests, window_of = np.zeros((test_start[-1], 4), np.uint8), np.zeros(test_start[-1], np.uint32)
    here, there = before[node] - leaf_start[tree], before[nodes.right[node]] - leaf_start[tree]
    tests[place], window_of[place] = np.column_stack([lowest, highest - lowest, here, there]), window
    windows = np.column_stack([column[example], first[example], missing[example]])
    return Scan(windows, test_start, window_of, tests, leaf_start, nodes.value[nodes.feature < 0])
