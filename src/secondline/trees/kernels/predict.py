"""Binning, and sums of trees over binned rows."""

import numpy as np
from numba import njit

from secondline.core.arrays import Floats, Ints
from secondline.trees.ensemble import Nodes

SCAN_ROWS, WALK_ROWS = 1024, 8192
U = np.uintp
"""An unsigned index spares numba's test for a negative one, which would keep a loop from vectorising."""


@njit(cache=True, nogil=True)
def search(cuts: Floats, missing: int, values: Floats, bins: Ints) -> None:
    """Binary searches in step with each other, so that none waits for memory or a branch."""
    found = np.empty(256, np.uintp)
    for start in range(0, len(values), len(found)):
        count = min(len(found), len(values) - start)
        for i in range(count):
            found[i] = 0
        step = len(cuts) // 2
        while step:
            for i in range(count):
                found[i] += U(step) * U(cuts[found[i] + U(step - 1)] < values[U(start + i)])
            step //= 2
        for i in range(count):
            bins[U(start + i)] = U(missing) if np.isnan(values[U(start + i)]) else found[i]


@njit(cache=True, nogil=True)
def scan_trees(
    nodes: Nodes, before: Ints, values: Floats, trees: Ints, bins: Ints, total: Floats, first: int, stop: int
) -> None:
    """Test every split of a small tree on a whole block of rows, which vectorises.

    A row's state is the leftmost leaf below its node. In preorder, the rows in a node are those whose state
    is the node's own leftmost leaf, and only a step to the right changes it.
    """
    roots, feature, right, _, run_start, low, high = nodes
    state = np.empty(SCAN_ROWS, np.uint16)
    for start in range(first, stop, SCAN_ROWS):
        count = min(SCAN_ROWS, stop - start)
        for tree in trees:
            offset = before[roots[tree]]
            for i in range(count):
                state[i] = 0
            for node in range(roots[tree], roots[tree + 1]):
                for run in range(run_start[node], run_start[node + 1]):
                    here, there = np.uint16(before[node] - offset), np.uint16(before[right[node]] - offset)
                    column, lowest, highest = U(feature[node]), low[run], high[run]
                    for i in range(count):
                        bin_ = bins[column, U(start + i)]
                        moves = (state[i] == here) & (bin_ >= lowest) & (bin_ <= highest)
                        state[i] = there if moves else state[i]
            for i in range(count):
                total[U(start + i)] += values[U(offset) + U(state[i])]


@njit(cache=True, nogil=True)
def walk_trees(nodes: Nodes, depth: int, trees: Ints, bins: Ints, total: Floats, first: int, stop: int) -> None:
    """Send a list of rows down a large tree, dividing it at each split without a branch."""
    roots, feature, right, value, run_start, low, high = nodes
    lists = np.empty((2, WALK_ROWS + 1), np.uint32)
    waiting = np.empty((depth + 1, 4), np.int64)
    for start in range(first, stop, WALK_ROWS):
        count = min(WALK_ROWS, stop - start)
        for tree in trees:
            for i in range(count):
                lists[0, i] = start + i
            node, side, begin, end, pending = roots[tree], 0, 0, count, 0
            while True:
                if feature[node] >= 0:
                    column, runs, last_run = U(feature[node]), run_start[node], run_start[node + 1]
                    front, back = begin, end - 1
                    for i in range(begin, end):
                        row = lists[U(side), U(i)]
                        bin_ = bins[column, row]
                        goes = (bin_ >= low[U(runs)]) & (bin_ <= high[U(runs)])
                        for run in range(runs + 1, last_run):
                            goes |= (bin_ >= low[U(run)]) & (bin_ <= high[U(run)])
                        lists[U(1 - side), U(front)] = lists[U(1 - side), U(back)] = row
                        front, back = front + 1 - goes, back - goes
                    side = 1 - side
                    if front == begin:
                        node = right[node]
                        continue
                    waiting[pending, 0], waiting[pending, 1] = right[node], side
                    waiting[pending, 2], waiting[pending, 3] = front, end
                    pending += front < end
                    node, end = node + 1, front
                    continue
                for i in range(begin, end):
                    total[lists[U(side), U(i)]] += value[node]
                if not pending:
                    break
                pending -= 1
                node, side = waiting[pending, 0], waiting[pending, 1]
                begin, end = waiting[pending, 2], waiting[pending, 3]
