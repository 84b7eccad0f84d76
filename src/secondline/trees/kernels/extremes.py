"""The largest sum of trees over a box of bins, by branch and bound."""

from typing import NamedTuple

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.core.compiled import compiled
from secondline.trees.ensemble import Nodes

NEVER, ALWAYS = -2, -1


class Open(NamedTuple):
    """The trees whose leaf a box leaves open. Tree t has the leaves `first[t]:first[t + 1]`, the best first.

    A turn is twice a node that cuts through the box, plus one for its right side. `last` gives the last turn on
    the way to a leaf, and `before` the one before each turn, or -1.
    """

    first: Ints
    value: Floats
    last: Ints
    before: Ints


@compiled(inline="always")
def _cut(nodes: Nodes, turn: int, low: Ints, high: Ints) -> int:
    """Whether rows of the box NEVER or ALWAYS take the turn, or else the last bin before that first changes."""
    node, right = turn >> 1, turn & 1
    lowest, highest = low[nodes.feature[node]], high[nodes.feature[node]]
    for run in range(nodes.run_start[node], nodes.run_start[node + 1]):
        if nodes.high[run] >= lowest and nodes.low[run] <= highest:
            if nodes.low[run] > lowest:
                return nodes.low[run] - 1
            if nodes.high[run] < highest:
                return nodes.high[run]
            return ALWAYS if right else NEVER
    return NEVER if right else ALWAYS


@compiled()
def _walk(nodes: Nodes, sign: float, low: Ints, high: Ints, found: Open, stack: Ints) -> tuple[float, int]:
    """Fills `found`, and gives the sum of the other trees and the number of open ones."""
    settled, trees, count = 0.0, 0, 0
    for root in nodes.roots[:-1]:
        stack[0, 0], stack[0, 1], top, start = root, -1, 0, count
        while top >= 0:
            node, last, top = stack[top, 0], stack[top, 1], top - 1
            while nodes.feature[node] >= 0:
                cut = _cut(nodes, 2 * node + 1, low, high)
                if cut >= 0:
                    found.before[2 * node], found.before[2 * node + 1], top = last, last, top + 1
                    stack[top, 0], stack[top, 1], last = nodes.right[node], 2 * node + 1, 2 * node
                node = nodes.right[node] if cut == ALWAYS else node + 1
            if last < 0:
                settled += sign * nodes.value[node]
            else:
                found.value[count], found.last[count], count = sign * nodes.value[node], last, count + 1
        if count > start:
            order = start + np.argsort(-found.value[start:count])
            found.value[start:count], found.last[start:count] = found.value[order], found.last[order]
            found.first[trees], trees = start, trees + 1
    found.first[trees] = count
    return settled, trees


@compiled()
def _bound(nodes: Nodes, found: Open, trees: int, low: Ints, high: Ints, stakes: Floats) -> tuple[float, int]:
    """The sum of each open tree's best leaf in a smaller box, and the turn to split on: -1 if the sum is reached."""
    total, stakes[:] = 0.0, -1.0
    in_all, largest, turns = stakes[0], stakes[1], stakes[2]
    for tree in range(trees):
        best, unsure = -1, -1
        for leaf in range(found.first[tree], found.first[tree + 1]):
            turn, open_turn = found.last[leaf], -1
            while turn >= 0:
                cut = _cut(nodes, turn, low, high)
                if cut == NEVER:
                    break
                turn, open_turn = found.before[turn], turn if cut >= 0 else open_turn
            if turn >= 0:
                continue
            if best >= 0:
                feature, stake = nodes.feature[unsure >> 1], found.value[best] - found.value[leaf]
                in_all[feature] = max(in_all[feature], 0.0) + stake
                if stake > largest[feature]:
                    largest[feature], turns[feature] = stake, unsure
                break
            best, unsure, total = leaf, open_turn, total + found.value[leaf]
            if unsure < 0:
                break
    # On the feature where the sum could fall furthest.
    return total, int(turns[in_all.argmax()])


@compiled()
def largest_sums(nodes: Nodes, signs: Floats, lows: Ints, highs: Ints, most_steps: int) -> tuple[Floats, Floats]:
    """For each box, a sum times its sign that is reached in it, and one that none exceeds.

    They are equal if the search ends.
    """
    (rows, width), size = lows.shape, len(nodes.feature)
    reached, limit = np.full(rows, -np.inf), np.empty(rows)
    found = Open(
        np.empty(len(nodes.roots), np.int64), np.empty(size), np.empty(size, np.int64), np.empty(2 * size, np.int64)
    )
    stack, stakes = np.empty((size, 2), np.int64), np.empty((3, width))
    for row in range(rows):
        settled, trees = _walk(nodes, signs[row], lows[row], highs[row], found, stack)
        depth = (highs[row] - lows[row]).sum() + 2
        low, high, ceiling = np.empty((depth, width), np.int64), np.empty((depth, width), np.int64), np.empty(depth)
        low[0], high[0], ceiling[0], top, steps = lows[row], highs[row], np.inf, 0, 0
        while top >= 0 and (steps < most_steps or reached[row] == -np.inf):
            if ceiling[top] <= reached[row]:
                top -= 1
                continue
            total, turn = _bound(nodes, found, trees, low[top], high[top], stakes)
            total, steps = total + settled, steps + 1
            if turn < 0 or total <= reached[row]:
                reached[row], top = max(reached[row], total), top - 1
                continue
            feature, at = nodes.feature[turn >> 1], _cut(nodes, turn, low[top], high[top])
            low[top + 1], high[top + 1], ceiling[top], ceiling[top + 1] = low[top], high[top], total, total
            high[top + 1, feature], low[top, feature] = at, at + 1
            if _cut(nodes, turn, low[top + 1], high[top + 1]) == NEVER:
                # The side that keeps the best leaf goes on top, to be searched first.
                low[top, feature], low[top + 1, feature] = low[top + 1, feature], low[top, feature]
                high[top, feature], high[top + 1, feature] = high[top + 1, feature], high[top, feature]
            top += 1
        limit[row] = max(reached[row], ceiling[: top + 1].max()) if top >= 0 else reached[row]
    return reached, limit
