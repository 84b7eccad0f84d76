"""From a library's nodes to preorder, and from preorder to leaves as boxes."""

from typing import Any

import numpy as np

from secondline.core.arrays import Ints
from secondline.core.compiled import compiled
from secondline.trees.ensemble import Nodes
from secondline.trees.leaves import Boxes

signed: Any = np.int64


@compiled()
def preorder(roots: Ints, left: Ints, right: Ints, order: Ints) -> tuple[int, int]:
    """Fill `order` with the nodes that the roots reach. Returns their number and the greatest depth."""
    waiting = np.empty((len(left) + 1, 2), np.int32)
    count = deepest = 0
    for root in roots:
        waiting[0, 0], waiting[0, 1], pending = root, 0, 1
        while pending:
            pending -= 1
            node, depth = waiting[pending, 0], waiting[pending, 1]
            order[count], count, deepest = node, count + 1, max(deepest, depth)
            if left[node] >= 0:
                waiting[pending, 0], waiting[pending + 1, 0] = right[node], left[node]
                waiting[pending, 1] = waiting[pending + 1, 1] = depth + 1
                pending += 2
    return count, deepest


@compiled()
def leaf_boxes(
    nodes: Nodes, sizes: Ints, depth: int, fill: bool, leaf_node: Ints, boxes: Boxes
) -> tuple[int, int, int]:
    """Count the reachable leaves, their conditions and their runs, and if `fill`, write them out.

    Each step of the current path holds the bins of its feature that pass every step so far.
    """
    roots, feature, right, _, run_start, low, high = nodes
    start, tested, box_runs, box_low, box_high = boxes
    path = np.empty(depth + 1, np.int64)
    earlier = np.empty(depth + 1, np.int64)
    held = np.zeros(depth + 2, np.int64)
    latest = np.full(len(sizes), -1, np.int64)
    passing = np.empty((2, (depth + 1) * (sizes.max() // 2 + 2)), np.int32)
    in_order = np.empty(depth + 1, np.int64)
    leaves = conditions = runs = 0
    for tree in range(len(roots) - 1):
        node, steps = roots[tree], 0
        while True:
            reachable = steps == 0 or held[steps] > held[steps - 1]
            if reachable and feature[node] >= 0:
                path[steps], earlier[steps], rightwards = node, latest[feature[node]], False
                latest[feature[node]] = steps
                steps += 1
            else:
                if reachable:
                    count = 0
                    for step in range(steps):
                        column = feature[path[step]]
                        if latest[column] == step:
                            place = count
                            while place and feature[path[in_order[place - 1]]] > column:
                                in_order[place] = in_order[place - 1]
                                place -= 1
                            in_order[place], count = step, count + 1
                    for place in range(count):
                        step = in_order[place]
                        if passing[1, held[step]] - passing[0, held[step]] + 1 == sizes[feature[path[step]]]:
                            continue
                        for run in range(held[step], held[step + 1]):
                            if fill:
                                box_low[runs], box_high[runs] = passing[0, run], passing[1, run]
                            runs += 1
                        if fill:
                            tested[conditions], box_runs[conditions + 1] = feature[path[step]], runs
                        conditions += 1
                    if fill:
                        leaf_node[leaves], start[leaves + 1] = node, conditions
                    leaves += 1
                while steps and node >= right[path[steps - 1]]:
                    steps -= 1
                    latest[feature[path[steps]]] = earlier[steps]
                if not steps:
                    break
                rightwards = True
            step, split = steps - 1, path[steps - 1]
            before, size, end = earlier[step], sizes[feature[split]], held[step]
            first, last = run_start[split], run_start[split + 1]
            for old in range(held[before] if before >= 0 else 0, held[before + 1] if before >= 0 else 1):
                lowest, highest = (
                    (passing[0, old], passing[1, old]) if before >= 0 else (np.int32(0), np.int32(size - 1))
                )
                # To the right pass the split's runs, and to the left the gaps around them.
                for run in range(first, last + (not rightwards)):
                    if rightwards:
                        begin, finish = signed(low[run]), signed(high[run])
                    elif low[first] > high[first]:
                        begin, finish = 0, size - 1 if run == first else -1
                    else:
                        begin = signed(high[run - 1]) + 1 if run > first else 0
                        finish = signed(low[run]) - 1 if run < last else size - 1
                    if max(lowest, begin) <= min(highest, finish):
                        passing[0, end], passing[1, end] = max(lowest, begin), min(highest, finish)
                        end += 1
            held[steps] = end
            node = right[split] if rightwards else split + 1
    return leaves, conditions, runs
