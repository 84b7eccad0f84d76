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
            _count(
                column, rows[start:stop], weights[start:stop], amounts[start:stop], slots[start:stop], bins, occupied
            )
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
    bins: Floats,
    occupied: NDArray[np.uint64],
) -> None:
    for i in range(len(rows)):
        code = column[np.uint32(rows[i])]
        bins[code, ROWS] += 1
        bins[code, WEIGHT] += weights[i]
        bins[code, np.uint32(SUMS + slots[i])] += amounts[i]
        occupied[code >> 6] |= np.uint64(1) << np.uint64(code & 63)


@compiled(error_model="numpy")
def _best_split(
    bins: Floats, occupied: NDArray[np.uint64], whole: Floats, below: Floats, leaf: int, poisson: bool
) -> tuple[float, int, int, bool]:
    """Visit only the occupied bins, which are few in most nodes, and leave them empty."""
    best, last, first, missing_left = -np.inf, 0, 0, False
    gaps, previous = bins[MISSING_BIN, ROWS] > 0, 0
    below[:] = 0
    for word in range(WORDS):
        bits, occupied[word] = occupied[word], 0
        while bits:
            code = 64 * word + np.int64(trailing_zeros(bits))
            bits &= bits - np.uint64(1)
            for with_gaps in range(2 if gaps and code != MISSING_BIN else 1):
                rows = below[ROWS] + with_gaps * bins[MISSING_BIN, ROWS]
                if below[ROWS] == 0 or rows < leaf or whole[ROWS] - rows < leaf:
                    continue
                weight, score = below[WEIGHT] + with_gaps * bins[MISSING_BIN, WEIGHT], 0.0
                for k in range(SUMS, len(whole)):
                    left = below[k] + with_gaps * bins[MISSING_BIN, k]
                    right, rest = whole[k] - left, whole[WEIGHT] - weight
                    if not poisson:
                        score += (left * left * rest + right * right * weight) / (weight * rest)
                    elif min(left, right) > 1e-12 * whole[k]:
                        score += left * np.log(left / weight) + right * np.log(right / rest)
                    else:
                        score = -np.inf
                if score > best:
                    best, last, first = score, previous, code
                    # Gaps that training never saw go with the majority.
                    missing_left = with_gaps == 1 if gaps else 2 * rows > whole[ROWS]
            for k in range(len(whole)):
                below[k] += bins[code, k]
                bins[code, k] = 0
            previous = code
    return best, last, first, missing_left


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
