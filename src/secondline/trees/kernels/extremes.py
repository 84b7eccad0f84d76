"""The largest sum of trees over a box of bins, by branch and bound."""

import numpy as np
from numba import njit

from secondline.core.arrays import Floats, Ints
from secondline.trees.leaves import Boxes

OUTSIDE, INSIDE = -2, -1


@njit(cache=True, nogil=True, inline="always")
def _cut(boxes: Boxes, condition: int, low: int, high: int) -> int:
    """OUTSIDE or INSIDE, or else the last bin before the condition first changes its answer."""
    for run in range(boxes.run_start[condition], boxes.run_start[condition + 1]):
        if boxes.high[run] >= low and boxes.low[run] <= high:
            if boxes.low[run] > low:
                return boxes.low[run] - 1
            return INSIDE if boxes.high[run] >= high else boxes.high[run]
    return OUTSIDE


@njit(cache=True, nogil=True)
def _open_leaves(boxes: Boxes, order: Ints, low: Ints, high: Ints, leaves: Ints, start: Ints, conditions: Ints) -> int:
    """Lists the leaves that the box reaches, each with the conditions that cut through it, and counts them."""
    count = used = 0
    for leaf in order:
        start[count] = used
        for condition in range(boxes.start[leaf], boxes.start[leaf + 1]):
            feature = boxes.feature[condition]
            cut = _cut(boxes, condition, low[feature], high[feature])
            if cut == OUTSIDE:
                used = start[count]
                break
            if cut != INSIDE:
                conditions[used] = condition
                used += 1
        else:
            leaves[count] = leaf
            count += 1
    start[count] = used
    return count


@njit(cache=True, nogil=True)
def largest_sums(
    boxes: Boxes, value: Floats, tree: Ints, order: Ints, lows: Ints, highs: Ints, most_steps: int
) -> tuple[Floats, Floats]:
    """For each box, a sum that is reached in it and one that none exceeds. They are equal if the search ends.

    `order` lists the leaves by tree, and within a tree by falling value.
    """
    rows, width = lows.shape
    reached, bound = np.full(rows, -np.inf), np.empty(rows)
    leaves, start = np.empty(len(order) + 1, np.int64), np.empty(len(order) + 1, np.int64)
    conditions, first = np.empty(len(boxes.feature) + 1, np.int64), np.empty(tree.max() + 2, np.int64)
    stakes, largest = np.empty(width), np.empty(width)
    splits, cuts = np.empty(width, np.int64), np.empty(width, np.int64)
    for row in range(rows):
        count = _open_leaves(boxes, order, lows[row], highs[row], leaves, start, conditions)
        # Trees that the box cannot change are added up once. The others' leaves are first[t]:first[t + 1].
        settled, trees, kept = 0.0, 0, 0
        for k in range(count):
            if start[k] == start[k + 1]:
                settled += value[leaves[k]]
                continue
            if kept == 0 or tree[leaves[k]] != tree[leaves[kept - 1]]:
                first[trees] = kept
                trees += 1
            leaves[kept], start[kept] = leaves[k], start[k]
            kept += 1
        first[trees], start[kept] = kept, start[count]
        depth = (highs[row] - lows[row]).sum() + 2
        low, high, ceiling = np.empty((depth, width), np.int64), np.empty((depth, width), np.int64), np.empty(depth)
        low[0], high[0], ceiling[0], top, steps = lows[row], highs[row], np.inf, 0, 0
        while top >= 0 and (steps < most_steps or reached[row] == -np.inf):
            if ceiling[top] <= reached[row]:
                top -= 1
                continue
            steps += 1
            total = settled
            stakes[:], largest[:] = -1.0, -1.0
            for t in range(trees):
                best, best_condition, best_cut = -1, -1, 0
                for k in range(first[t], first[t + 1]):
                    open_condition, open_cut = -1, 0
                    for place in range(start[k], start[k + 1]):
                        feature = boxes.feature[conditions[place]]
                        cut = _cut(boxes, conditions[place], low[top, feature], high[top, feature])
                        if cut == OUTSIDE:
                            break
                        if cut != INSIDE:
                            open_condition, open_cut = conditions[place], cut
                    else:
                        if best >= 0:
                            feature, stake = boxes.feature[best_condition], value[best] - value[leaves[k]]
                            stakes[feature] = max(stakes[feature], 0.0) + stake
                            if stake > largest[feature]:
                                largest[feature], splits[feature], cuts[feature] = stake, best_condition, best_cut
                            break
                        best, best_condition, best_cut = leaves[k], open_condition, open_cut
                        total += value[best]
                        if open_condition < 0:
                            break
            # Split the feature on which the bound could fall furthest.
            feature = stakes.argmax()
            if stakes[feature] < 0 or total <= reached[row]:
                reached[row] = max(reached[row], total)
                top -= 1
                continue
            split, at = splits[feature], cuts[feature]
            low[top + 1], high[top + 1], ceiling[top], ceiling[top + 1] = low[top], high[top], total, total
            # The side that keeps the best leaf goes on top, to be searched first.
            lower = top if _cut(boxes, split, low[top, feature], at) == OUTSIDE else top + 1
            high[lower, feature], low[2 * top + 1 - lower, feature] = at, at + 1
            top += 1
        bound[row] = max(reached[row], ceiling[: top + 1].max()) if top >= 0 else reached[row]
    return reached, bound
