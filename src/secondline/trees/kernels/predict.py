"""Binning, and sums of trees over binned rows."""

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.core.compiled import compiled
from secondline.trees.ensemble import Nodes
from secondline.trees.scan import ABOVE, MISSING, TESTS_A_PASS, Scan

SCAN_ROWS, WALK_ROWS = 2048, 8192
U = np.uintp
"""An unsigned index spares numba's test for a negative one, which would keep a loop from vectorising."""


@compiled()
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


@compiled()
def _test(tests: Ints, line: int) -> tuple[int, int, int, int]:
    return tests[U(line), 0], tests[U(line), 1], tests[U(line), 2], tests[U(line), 3]


@compiled()
def _after(state: int, byte: int, test: tuple[int, int, int, int]) -> int:
    return test[3] if (state == test[2]) & (np.uint8(byte - test[0]) <= test[1]) else state


@compiled()
def scan_trees(scan: Scan, trees: Ints, bins: Ints, total: Floats, first: int, stop: int) -> None:
    """Make every test of each tree on a whole block of rows, four tests a pass."""
    windows, test_start, window, tests, leaf_start, values = scan
    # Whole vectors leave no slow remainder. The states of the rows beyond the last are never read.
    block = min(SCAN_ROWS, -(-(stop - first) // 64) * 64)
    state, seen = np.empty(block, np.uint8), np.empty((len(windows), block), np.uint8)
    for start in range(first, stop, block):
        count = min(block, stop - start)
        for line in range(len(windows)):
            column, below, missing = U(windows[line, 0]), windows[line, 1] - 1, windows[line, 2]
            for i in range(count):
                bin_ = np.int32(bins[column, U(start + i)])
                seen[line, i] = MISSING if bin_ == missing else min(max(bin_ - below, 0), ABOVE)
        for tree in trees:
            for i in range(block):
                state[i] = 0
            for k in range(test_start[tree], test_start[tree + 1], TESTS_A_PASS):
                a, b, c, d = _test(tests, k), _test(tests, k + 1), _test(tests, k + 2), _test(tests, k + 3)
                of_a, of_b, of_c, of_d = window[U(k)], window[U(k + 1)], window[U(k + 2)], window[U(k + 3)]
                for i in range((count + 63) & ~63):
                    halfway = _after(_after(state[i], seen[of_a, i], a), seen[of_b, i], b)
                    state[i] = _after(_after(halfway, seen[of_c, i], c), seen[of_d, i], d)
            leaves = U(leaf_start[tree])
            for i in range(count):
                total[U(start + i)] += values[leaves + U(state[i])]


@compiled()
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
