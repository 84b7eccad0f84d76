"""Grow one tree of a random forest on binned columns. Counting into bins takes the place of sorting at each node."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from secondline.core.arrays import Floats, Ints
from secondline.core.compiled import compiled

MISSING_BIN = 1023
WORDS = (MISSING_BIN + 1) // 64
LEFT, RIGHT, FEATURE, LAST_LEFT, FIRST_RIGHT, MISSING_LEFT, START, STOP, DEPTH = range(9)
"""The columns of a tree's nodes. LAST_LEFT and FIRST_RIGHT are the occupied bins on each side of the split."""
ROWS, WEIGHT, SUMS = range(3)
"""The columns of a tally. From SUMS on it has the weighted outcomes, or the weight of each class."""


@compiled()
def grow(
    codes: NDArray[np.uint16],
    rows: NDArray[np.int32],
    weights: Floats,
    amounts: Floats,
    slots: NDArray[np.int32],
    outputs: int,
    leaf: int,
    tried: int,
    poisson: bool,
    seed: int,
) -> tuple[Ints, Floats]:
    """The nodes and their tallies. `codes` is by feature and row; the next four describe the bag and are reordered.

    Each row adds its amount to the sum that its slot names.
    """
    most = 2 * max(1, len(rows) // leaf)
    nodes, tallies = np.full((most, DEPTH + 1), -1), np.zeros((most, SUMS + outputs))
    bins, occupied = np.zeros((MISSING_BIN + 1, SUMS + outputs)), np.zeros(WORDS, np.uint64)
    features, below = np.arange(len(codes)), np.zeros(SUMS + outputs)
    nodes[0, START], nodes[0, STOP], nodes[0, DEPTH] = 0, len(rows), 0
    waiting, waits, count, state = np.zeros(most, np.int64), 1, 1, seed
    while waits:
        waits -= 1
        node = waiting[waits]
        start, stop, whole = nodes[node, START], nodes[node, STOP], tallies[node]
        for i in range(start, stop):
            whole[WEIGHT] += weights[i]
            whole[SUMS + slots[i]] += amounts[i]
        whole[ROWS] = stop - start
        if stop - start < 2 * leaf or _is_pure(weights, amounts, slots, start, stop):
            continue
        best = -np.inf
        for drawn in range(len(features)):
            # As in scikit-learn, a node whose drawn features cannot split it draws more.
            if drawn >= tried and best > -np.inf:
                break
            state = state * 6364136223846793005 + 1442695040888963407
            other = drawn + ((state >> 33) & 0x7FFFFFFF) % (len(features) - drawn)
            features[drawn], features[other] = features[other], features[drawn]
            column = codes[features[drawn]]
            _count(column, rows, weights, amounts, slots, start, stop, bins, occupied)
            score, last, first, missing_left = _best_split(bins, occupied, whole, below, leaf, poisson)
            if score > best:
                best = score
                nodes[node, FEATURE], nodes[node, MISSING_LEFT] = features[drawn], missing_left
                nodes[node, LAST_LEFT], nodes[node, FIRST_RIGHT] = last, first
        if best == -np.inf:
            continue
        middle = _part(codes[nodes[node, FEATURE]], nodes[node], rows, weights, amounts, slots)
        for side in (RIGHT, LEFT):
            child = nodes[node, side] = waiting[waits] = count + side
            nodes[child, START], nodes[child, STOP] = (start, middle) if side == LEFT else (middle, stop)
            nodes[child, DEPTH] = nodes[node, DEPTH] + 1
            waits += 1
        count += 2
    return nodes[:count], tallies[:count]


@compiled()
def _is_pure(weights: Floats, amounts: Floats, slots: NDArray[np.int32], start: int, stop: int) -> bool:
    first = amounts[start] / weights[start]
    for i in range(start + 1, stop):
        if slots[i] != slots[start] or abs(amounts[i] - first * weights[i]) > 1e-14 * abs(amounts[i]):
            return False
    return True


@compiled()
def _count(
    column: NDArray[np.uint16],
    rows: NDArray[np.int32],
    weights: Floats,
    amounts: Floats,
    slots: NDArray[np.int32],
    start: int,
    stop: int,
    bins: Floats,
    occupied: NDArray[np.uint64],
) -> None:
    crowded = stop - start > 2 * MISSING_BIN
    for i in range(np.uint64(start), np.uint64(stop)):
        code = column[np.uint32(rows[i])]
        bins[code, ROWS] += 1
        bins[code, WEIGHT] += weights[i]
        bins[code, np.uint32(SUMS + slots[i])] += amounts[i]
        if not crowded:
            occupied[code >> 6] |= np.uint64(1) << np.uint64(code & 63)
    for word in range(WORDS * crowded):
        bits = np.uint64(0)
        for bit in range(64):
            bits |= np.uint64(bins[64 * word + bit, ROWS] > 0) << np.uint64(bit)
        occupied[word] = bits


@compiled(error_model="numpy", inline="always")
def _best_split(
    bins: Floats, occupied: NDArray[np.uint64], whole: Floats, below: Floats, leaf: int, poisson: bool
) -> tuple[float, np.int64, np.int64, bool]:
    """Visit only the occupied bins, which are few in most nodes, and leave them empty.

    The first sum stays in a register, and `below` holds those of any further classes.
    """
    best, missing_left = -np.inf, False
    last = first = previous = np.int64(0)
    all_rows, all_weight, all_sum = whole[ROWS], whole[WEIGHT], whole[SUMS]
    gap_rows, gap_weight, gap_sum = bins[MISSING_BIN, ROWS], bins[MISSING_BIN, WEIGHT], bins[MISSING_BIN, SUMS]
    rows, weight, total = 0.0, 0.0, 0.0
    for k in range(SUMS + 1, len(whole)):
        below[k] = 0
    for word in range(WORDS):
        bits, occupied[word] = occupied[word], 0
        while bits:
            code = np.uint64(64 * word) + trailing_zeros(bits)
            bits &= bits - np.uint64(1)
            for gaps in range(2 if gap_rows and rows and code != MISSING_BIN else 1):
                left_rows, left_weight = rows + gaps * gap_rows, weight + gaps * gap_weight
                if left_rows < leaf or all_rows - left_rows < leaf:
                    continue
                score = _score(total + gaps * gap_sum, all_sum, left_weight, all_weight, poisson)
                for k in range(SUMS + 1, len(whole)):
                    score += _score(below[k] + gaps * bins[MISSING_BIN, k], whole[k], left_weight, all_weight, False)
                if score > best:
                    best, last, first = score, previous, np.int64(code)
                    # Gaps that training never saw go with the majority.
                    missing_left = gaps == 1 if gap_rows else 2 * left_rows > all_rows
            rows, weight, total = rows + bins[code, ROWS], weight + bins[code, WEIGHT], total + bins[code, SUMS]
            bins[code, ROWS] = bins[code, WEIGHT] = bins[code, SUMS] = 0
            for k in range(SUMS + 1, len(whole)):
                below[k] += bins[code, k]
                bins[code, k] = 0
            previous = np.int64(code)
    return best, last, first, missing_left


@compiled(error_model="numpy", inline="always")
def _score(left: float, whole: float, left_weight: float, weight: float, poisson: bool) -> float:
    """The fall in squared error or in Poisson deviance, up to a constant of the node."""
    right, right_weight = whole - left, weight - left_weight
    if not poisson:
        return (left * left * right_weight + right * right * left_weight) / (left_weight * right_weight)
    if min(left, right) <= 1e-12 * whole:
        return -np.inf
    return left * np.log(left / left_weight) + right * np.log(right / right_weight)


@compiled()
def _part(
    column: NDArray[np.uint16], node: Ints, rows: NDArray[np.int32], weights: Floats, amounts: Floats, slots: Ints
) -> int:
    """Move the node's rows that go left to its front, and return where they end. It has no branch to mispredict."""
    middle, last, missing_left = np.uint64(node[START]), node[LAST_LEFT], node[MISSING_LEFT] == 1
    for i in range(np.uint64(node[START]), np.uint64(node[STOP])):
        code = column[np.uint32(rows[i])]
        rows[i], rows[middle] = rows[middle], rows[i]
        weights[i], weights[middle] = weights[middle], weights[i]
        amounts[i], amounts[middle] = amounts[middle], amounts[i]
        slots[i], slots[middle] = slots[middle], slots[i]
        middle += np.uint64((code <= last) | (missing_left & (code == MISSING_BIN)))
    return np.int64(middle)  # type: ignore[return-value]
