"""Baseline Shapley values of trees against many references.

A leaf sees of a row only which of its players fail: the row's pattern. So references are counted by pattern, and
values are worked out once for each pattern among the rows. `share` is that of `kernels.shapley`.
"""

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.core.compiled import compiled
from secondline.trees.kernels.dependence import popcount
from secondline.trees.leaves import Boxes

BLOCK_ROWS, PATTERN_ROWS = 2048, 32768
STEPS_A_PAIR, STEPS_A_SUBSET = 2.0, 1.0
"""For each pair of patterns, or else for each player in each subset of a leaf's players."""
U = np.uintp
ONE = np.uint64(1)


@compiled()
def _failures(boxes: Boxes, leaf: int, slots: Ints, bins: Ints, first: int, count: int, failed: Ints) -> None:
    """For each row, the set of the leaf's players that fail a condition."""
    start, feature, run_start, low, high = boxes
    for begin in range(0, count, BLOCK_ROWS):
        size, offset, none = min(BLOCK_ROWS, count - begin), first + begin, np.uint32(0)
        for i in range(size):
            failed[U(begin + i)] = 0
        for condition in range(start[leaf], start[leaf + 1]):
            column, bit = U(feature[condition]), np.uint32(1 << slots[condition - start[leaf]])
            lowest, highest = low[run_start[condition]], high[run_start[condition + 1] - 1]
            for i in range(size):
                bin_ = bins[column, U(offset + i)]
                failed[U(begin + i)] |= bit if (bin_ < lowest) | (bin_ > highest) else none
            for run in range(run_start[condition] + 1, run_start[condition + 1]):
                before, after = high[run - 1], low[run]
                for i in range(size):
                    bin_ = bins[column, U(offset + i)]
                    failed[U(begin + i)] |= bit if (bin_ > before) & (bin_ < after) else none


@compiled()
def _sum_over_subsets(table: Floats, players: int) -> None:
    """Each set's entry becomes the sum of those of its subsets."""
    size, step = 1 << players, 1
    if players >= 2:
        # The two shortest strides would not vectorise.
        for low in range(0, size, 4):
            a, b, c, d = table[U(low)], table[U(low + 1)], table[U(low + 2)], table[U(low + 3)]
            table[U(low + 1)], table[U(low + 2)], table[U(low + 3)] = a + b, a + c, (a + b) + (c + d)
        step = 4
    while step < size:
        for low in range(0, size, 2 * step):
            for i in range(step):
                table[U(low + step + i)] += table[U(low + i)]
        step *= 2


@compiled()
def _weigh_coalitions(mass: Floats, players: int, share: Floats, joined: Floats, left: Floats) -> None:
    """For each set of passing players, sum its coalitions' worth with Shapley's weights: as coalitions that a
    player has just `joined`, and as those that a player has `left`. `mass` is used up.

    A coalition takes its own values from the row, so it is worth the references that fail only within it.
    """
    _sum_over_subsets(mass, players)
    for coalition in range(1 << players):
        size, worth = popcount(np.uint64(coalition)), mass[coalition]
        joined[coalition] = worth * share[U(size), U(players - size)]
        left[coalition] = worth * share[U(players - size), U(size)]
        mass[coalition] = 0.0
    _sum_over_subsets(joined, players)
    _sum_over_subsets(left, players)


@compiled()
def by_patterns(
    boxes: Boxes,
    value: Floats,
    most: int,
    player_of: Ints,
    share: Floats,
    bins: Ints,
    references: Ints,
    weights: Floats,
    values: Floats,
    first: int,
    stop: int,
) -> None:
    """Add the rows' values against a weighted set of references. No leaf has more than `most` players.

    A leaf is solved for all sets of its players at once or, where the patterns that occur are far fewer, pair by pair.
    """
    start, feature = boxes.start, boxes.feature
    longest = max(min(PATTERN_ROWS, stop - first), len(weights))
    failed, place = np.empty(longest, np.uint32), np.full(1 << most, -1, np.int32)
    mass, joined, left = np.zeros(1 << most), np.empty(1 << most), np.empty(1 << most)
    of_references, their_mass, of_rows = np.empty(longest, np.uint64), np.empty(longest), np.empty(longest, np.uint64)
    table = np.empty((most, min(PATTERN_ROWS, 1 << most)))
    slots, on_leaf = np.empty(len(player_of), np.int64), np.empty(most + 1, np.int64)
    for leaf in range(len(value)):
        players, kinds = 0, 0
        for condition in range(start[leaf], start[leaf + 1]):
            on_leaf[players], slot = player_of[feature[condition]], 0
            while on_leaf[slot] != on_leaf[players]:
                slot += 1
            slots[condition - start[leaf]], players = slot, max(players, slot + 1)
        _failures(boxes, leaf, slots, references, np.int64(0), len(weights), failed)  # type: ignore[arg-type]
        for i in range(len(weights)):
            mass[failed[i]] += weights[i]
        subsets = 1 << players
        pairs = min(subsets, bins.shape[1]) * min(subsets, len(weights))
        at_once = STEPS_A_SUBSET * players * subsets <= STEPS_A_PAIR * pairs + len(weights)
        if at_once:
            _weigh_coalitions(mass, players, share, joined, left)
        for i in range(0 if at_once else len(weights)):
            if mass[failed[i]] > 0:
                of_references[kinds], their_mass[kinds], kinds = failed[i], mass[failed[i]], kinds + 1
                mass[failed[i]] = 0.0
        for begin in range(first, stop, PATTERN_ROWS):
            count, patterns = min(PATTERN_ROWS, stop - begin), 0
            _failures(boxes, leaf, slots, bins, begin, count, failed)
            for i in range(count):
                if place[failed[i]] < 0:
                    place[failed[i]], of_rows[patterns], patterns = patterns, failed[i], patterns + 1
                failed[i] = place[failed[i]]
            for pattern in range(patterns):
                place[of_rows[pattern]] = -1
            if at_once:
                _from_coalitions(of_rows, patterns, players, joined, left, table)
            else:
                _from_pairs(of_rows, patterns, players, of_references[:kinds], their_mass, share, table)
            amount = value[leaf]
            for slot in range(players):
                player = U(on_leaf[slot])
                for i in range(count):
                    values[player, U(begin + i)] += amount * table[slot, failed[i]]


@compiled()
def _from_coalitions(of_rows: Ints, patterns: int, players: int, joined: Floats, left: Floats, table: Floats) -> None:
    """A passing player gains what it adds to the other passing ones. A failing one ends each coalition's worth."""
    everyone = (ONE << np.uint64(players)) - ONE
    for slot in range(players):
        bit = ONE << np.uint64(slot)
        for pattern in range(patterns):
            passing = everyone & ~of_rows[pattern]
            others = passing & ~bit
            table[slot, pattern] = joined[passing] - joined[others] - left[others]


@compiled()
def _from_pairs(
    of_rows: Ints, patterns: int, players: int, of_references: Ints, mass: Floats, share: Floats, table: Floats
) -> None:
    """A reference counts if it fails only where the row passes."""
    for pattern in range(patterns):
        row_fails, lost = of_rows[pattern], 0.0
        b = popcount(row_fails)
        for slot in range(players):
            table[slot, pattern] = 0.0
        for kind in range(len(of_references)):
            rest = of_references[kind]
            if rest & row_fails == 0:
                a = popcount(rest)
                lost += mass[kind] * share[b, a]
                while rest:
                    table[U(popcount(~rest & (rest - ONE))), pattern] += mass[kind] * share[a, b]
                    rest &= rest - ONE
        for slot in range(players):
            if row_fails >> np.uint64(slot) & ONE:
                table[slot, pattern] = -lost
