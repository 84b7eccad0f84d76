"""Baseline Shapley values of trees, for pairs of a row and a reference.

A mixture of a row and a reference reaches a leaf when it takes from the row the a players whose conditions
only the row passes, and from the reference the b players whose conditions only the reference passes. Each of
the former gains `share[a, b]` of the leaf's value, and each of the latter loses `share[b, a]`.
"""

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.core.compiled import compiled
from secondline.trees.ensemble import Nodes
from secondline.trees.kernels.dependence import popcount

PAIR_ROWS = 2048
U = np.uintp
ONE = np.uint64(1)


@compiled()
def by_pairs(
    nodes: Nodes,
    depth: int,
    player_of: Ints,
    share: Floats,
    bins: Ints,
    references: Ints,
    weight: float,
    values: Floats,
    first: int,
    stop: int,
) -> None:
    """Add `weight` times each row's values against its own reference, sending lists of rows down each tree.

    An entry of a list is a row with two sets of the path's players: those it must take from the row, and
    those it must take from the reference. Where the two part ways at a free player, it goes down both.
    """
    roots, feature, right, value, run_start, low, high = nodes
    # A split at level k writes its left list to line 2k + 1 and its right list to line 2k + 2.
    lists = np.empty((3, 2 * depth + 1, PAIR_ROWS + 1), np.uint64)
    rows, from_row, from_reference = lists[0], lists[1], lists[2]
    waiting = np.empty((depth + 1, 4), np.int64)
    on_path = np.empty(depth + 1, np.int64)
    turns = np.empty(PAIR_ROWS, np.uint8)
    amounts = np.zeros((PAIR_ROWS, 4))
    for start in range(first, stop, PAIR_ROWS):
        size = min(PAIR_ROWS, stop - start)
        for i in range(size):
            rows[0, i], from_row[0, i], from_reference[0, i] = i, 0, 0
        for tree in range(len(roots) - 1):
            node, line, count, players, pending = roots[tree], 0, size, 0, 0
            while True:
                if count and feature[node] >= 0:
                    column, slot = U(feature[node]), 0
                    on_path[players] = player_of[column]
                    while on_path[slot] != player_of[column]:
                        slot += 1
                    players, bit = max(players, slot + 1), ONE << np.uint64(slot)
                    for i in range(count):
                        turns[i] = 0
                    for run in range(run_start[node], run_start[node + 1]):
                        lowest, highest = low[run], high[run]
                        for i in range(count):
                            row = rows[U(line), i] + U(start)
                            own, other = bins[column, row], references[column, row]
                            turns[i] |= ((own >= lowest) & (own <= highest)) + 2 * (
                                (other >= lowest) & (other <= highest)
                            )
                    left = U((line + 1) // 2 * 2 + 1)
                    lefts = rights = U(0)
                    for i in range(count):
                        row, mine, theirs = rows[U(line), i], from_row[U(line), i], from_reference[U(line), i]
                        own_right, other_right = np.uint64(turns[i] & 1), np.uint64(turns[i] >> 1)
                        own_right = other_right if theirs & bit else own_right
                        other_right = own_right if mine & bit else other_right
                        only_own, only_other = bit * (own_right & ~other_right), bit * (other_right & ~own_right)
                        rows[left, lefts] = rows[left + ONE, rights] = row
                        from_row[left, lefts], from_reference[left, lefts] = mine | only_other, theirs | only_own
                        from_row[left + ONE, rights] = mine | only_own
                        from_reference[left + ONE, rights] = theirs | only_other
                        lefts, rights = lefts + ONE - (own_right & other_right), rights + (own_right | other_right)
                    waiting[pending, 0], waiting[pending, 1] = right[node], left + ONE
                    waiting[pending, 2], waiting[pending, 3] = rights, players
                    node, line, count, pending = node + 1, np.int64(left), np.int64(lefts), pending + 1  # type: ignore[assignment]
                    continue
                amount = weight * value[node]
                for i in range(count):
                    a, b = U(popcount(from_row[U(line), i])), U(popcount(from_reference[U(line), i]))
                    amounts[i, 1], amounts[i, 2] = amount * share[a, b], -amount * share[b, a]
                for slot in range(players if count else 0):
                    player, shift = U(on_path[slot]), np.uint64(slot)
                    for i in range(count):
                        role = (from_row[U(line), i] >> shift & ONE) | (
                            from_reference[U(line), i] >> shift & ONE
                        ) << ONE
                        values[player, rows[U(line), i] + U(start)] += amounts[i, role]
                if not pending:
                    break
                pending -= 1
                node, line = waiting[pending, 0], waiting[pending, 1]
                count, players = waiting[pending, 2], waiting[pending, 3]
