"""A row's sum of trees in every bin of one feature, from one walk down each tree."""

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.core.compiled import compiled
from secondline.trees.ensemble import Nodes


@compiled()
def add_steps(nodes: Nodes, depth: int, bins: Ints, feature: int, steps: Floats, first: int, stop: int) -> None:
    """For these binned rows, the change in the sum from each bin to the next. `steps` has a spare last column.

    The walk takes both sides of a split on the feature, and each leaf adds its value over the bins that reach it.
    """
    stack = np.empty((2 * len(nodes.low) + depth + 1, 3), np.int64)
    for root in nodes.roots[:-1]:
        for row in range(first, stop):
            stack[0, 0], stack[0, 1], stack[0, 2], top = root, 0, steps.shape[1] - 2, 1
            while top:
                top -= 1
                node, low, high = stack[top, 0], stack[top, 1], stack[top, 2]
                while nodes.feature[node] >= 0 and nodes.feature[node] != feature:
                    own, goes_right = bins[nodes.feature[node], row], False
                    for run in range(nodes.run_start[node], nodes.run_start[node + 1]):
                        goes_right |= (nodes.low[run] <= own) & (own <= nodes.high[run])
                    node = nodes.right[node] if goes_right else node + 1
                if nodes.feature[node] < 0:
                    steps[row, low] += nodes.value[node]
                    steps[row, high + 1] -= nodes.value[node]
                    continue
                for run in range(nodes.run_start[node], nodes.run_start[node + 1]):
                    start, end = max(np.int64(nodes.low[run]), low), min(np.int64(nodes.high[run]), high)
                    if start <= end:
                        if start > low:
                            stack[top, 0], stack[top, 1], stack[top, 2], top = node + 1, low, start - 1, top + 1
                        stack[top, 0], stack[top, 1], stack[top, 2], top = nodes.right[node], start, end, top + 1
                        low = end + 1
                if low <= high:
                    stack[top, 0], stack[top, 1], stack[top, 2], top = node + 1, low, high, top + 1
