"""Rows that one tree cannot tell apart beside one reference, and so have the same Shapley values in it."""

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.core.compiled import compiled
from secondline.trees.ensemble import Nodes

MOST_SPLITS = 63
BLOCK_ROWS, SLOT_BITS = 1024, 16
U, WORD = np.uintp, np.uint64
ONE, SCRAMBLE = WORD(1), WORD(0x9E3779B97F4A7C15)


@compiled()
def mark_partings(nodes: Nodes, tree: int, bins: Ints, reference: Ints, keys: Ints) -> None:
    """A row's key has a bit for each split, which is set where the row leaves the reference.

    Where the two agree, no mixture of them takes the other branch: all of its bits are set, so none counts.
    """
    roots, feature, right, _, run_start, low, high = nodes
    root, end = roots[tree], roots[tree + 1]
    # For each node, the bits of the splits that come before it, and the node that follows its branch.
    before, after = np.empty(end - root + 1, WORD), np.empty(end - root, np.int64)
    before[0] = 0
    for node in range(root, end):
        before[node - root + 1] = before[node - root] << ONE | ONE if feature[node] >= 0 else before[node - root]
    for node in range(end - 1, root - 1, -1):
        after[node - root] = after[right[node] - root] if feature[node] >= 0 else node + 1 - root
    turns = np.empty(BLOCK_ROWS, np.uint8)
    for start in range(0, len(keys), BLOCK_ROWS):
        count = min(BLOCK_ROWS, len(keys) - start)
        for i in range(count):
            keys[U(start + i)] = 0
        for node in range(root, end):
            if feature[node] < 0:
                continue
            column, goes_right = U(feature[node]), False
            for i in range(count):
                turns[i] = 0
            for run in range(run_start[node], run_start[node + 1]):
                lowest, highest = low[run], high[run]
                goes_right |= lowest <= reference[column] <= highest
                for i in range(count):
                    turns[i] |= (bins[column, U(start + i)] >= lowest) & (bins[column, U(start + i)] <= highest)
            own, other = before[node - root] + ONE, node + 1 - root if goes_right else right[node] - root
            unreached = before[after[other]] ^ before[other]
            if_right, if_left = (unreached, own) if goes_right else (own, unreached)
            for i in range(count):
                keys[U(start + i)] |= if_right if turns[i] else if_left


@compiled()
def number_kinds(keys: Ints, table: Ints, kind_of: Ints, examples: Ints) -> int:
    """Number the distinct keys, and note the first row of each. Returns how many there are.

    `table` is an empty hash table: 2 ** SLOT_BITS times -1.
    """
    distinct, kinds = np.empty(len(keys), WORD), 0
    for row in range(len(keys)):
        slot = keys[row] * SCRAMBLE >> WORD(64 - SLOT_BITS)
        while table[slot] >= 0 and distinct[U(table[slot])] != keys[row]:
            slot = (slot + ONE) & WORD(len(table) - 1)
        if table[slot] < 0:
            table[slot], distinct[kinds], examples[kinds] = kinds, keys[row], row
            kinds += 1
        kind_of[row] = table[slot]
    return kinds


@compiled()
def add_by_kind(table: Floats, kind_of: Ints, values: Floats) -> None:
    for row in range(len(kind_of)):
        kind = U(kind_of[row])
        for player in range(table.shape[1]):
            values[row, player] += table[kind, player]
