"""Partial dependence from leaves as boxes and rows as bitsets."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from secondline.core.arrays import Floats, Ints, Mask
from secondline.core.compiled import compiled
from secondline.trees.leaves import Boxes

U = np.uintp


@intrinsic
def popcount(typing_context: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, given: builder.ctpop(given[0])


@compiled()
def bitsets(bins: Ints, first_line: Ints, first: int, stop: int, below: Ints) -> None:
    """Line `first_line[j] + b` of `below` gets a bit for each row of the block whose bin in column j is below b."""
    for column in range(len(bins)):
        for row in range(stop - first):
            line = first_line[column] + bins[column, first + row] + 1
            below[line, row >> 6] |= np.uint64(1) << np.uint64(row & 63)
        for line in range(first_line[column] + 1, first_line[column + 1]):
            for word in range(below.shape[1]):
                below[U(line), word] |= below[U(line - 1), word]


@compiled()
def _weigh(a: Ints, i: int, b: Ints, j: int, planes: Ints) -> float:
    """The weight of the rows that are in both sets. Plane k holds bit k of each row's whole-number weight."""
    total = 0
    for plane in range(len(planes)):
        count = 0
        for word in range(planes.shape[1]):
            count += popcount(a[U(i), word] & b[U(j), word] & planes[plane, word])
        total += count << plane
    return float(total)


@compiled()
def masses(
    boxes: Boxes,
    below: Ints,
    first_line: Ints,
    planes: Ints,
    ignored: Mask,
    pair_start: Ints,
    inside: Floats,
    without_one: Floats,
    without_two: Floats,
    first: int,
    stop: int,
) -> None:
    """Add the weight of a block's rows that pass a leaf's conditions, all but one of them, and all but two.

    Conditions on `ignored` features always pass. The pairs of condition c with each later one of its leaf go
    to `without_two[pair_start[c]:pair_start[c + 1]]`, which may be empty. So may `without_one`.
    """
    start, feature, run_start, low, high = boxes
    words, most = planes.shape[1], 0
    for leaf in range(first, stop):
        most = max(most, start[leaf + 1] - start[leaf])
    passing = np.empty((most, words), np.uint64)
    after = np.empty((most + 1, words), np.uint64)
    before = np.empty((2, words), np.uint64)
    everyone = ~np.uint64(0)
    for leaf in range(first, stop):
        count = start[leaf + 1] - start[leaf]
        for word in range(words):
            after[U(count), word] = before[0, word] = everyone
        for a in range(count - 1, -1, -1):
            condition = start[leaf] + a
            line, nobody = first_line[feature[condition]], everyone if ignored[feature[condition]] else np.uint64(0)
            for word in range(words):
                passing[U(a), word] = nobody
            for run in range(run_start[condition], run_start[condition + 1]):
                upper, lower = U(line + high[run] + 1), U(line + low[run])
                for word in range(words):
                    passing[U(a), word] |= below[upper, word] ^ below[lower, word]
            for word in range(words):
                after[U(a), word] = after[U(a + 1), word] & passing[U(a), word]
        inside[leaf] += _weigh(after, 0, before, 0, planes)
        for a in range(count if len(without_one) else 0):
            condition = start[leaf] + a
            without_one[condition] += _weigh(after, a + 1, before, 0, planes)
            if len(without_two) and pair_start[condition + 1] > pair_start[condition]:
                for word in range(words):
                    before[1, word] = before[0, word]
                for b in range(a + 1, count):
                    without_two[pair_start[condition] + b - a - 1] += _weigh(after, b + 1, before, 1, planes)
                    for word in range(words):
                        before[1, word] &= passing[U(b), word]
            for word in range(words):
                before[0, word] &= passing[U(a), word]


@compiled()
def paint(boxes: Boxes, amounts: Floats, place: Ints, points: Ints, total: Floats, first: int, stop: int) -> None:
    """Add each leaf's amount at the points that pass its conditions on the features with a line in `points`."""
    start, feature, run_start, low, high = boxes
    passed = np.empty(2048, np.uint16)
    for begin in range(first, stop, len(passed)):
        count = min(len(passed), stop - begin)
        for leaf in range(len(amounts)):
            needed, amount = np.uint16(0), amounts[leaf]
            for i in range(count):
                passed[i] = 0
            for condition in range(start[leaf], start[leaf + 1]):
                line = place[feature[condition]]
                if line >= 0:
                    needed = np.uint16(needed + 1)
                    for run in range(run_start[condition], run_start[condition + 1]):
                        lowest, highest = low[run], high[run]
                        for i in range(count):
                            bin_ = points[U(line), U(begin + i)]
                            passed[i] += (bin_ >= lowest) & (bin_ <= highest)
            for i in range(count):
                total[U(begin + i)] += amount if passed[i] == needed else 0.0


@compiled()
def sweep(
    boxes: Boxes, across: Ints, along: Ints, amounts: Floats, bins: Ints, order: Ints, row_start: Ints, size: int
) -> Floats:
    """At each row, the sum of the amounts whose two conditions, `across` and `along`, it passes.

    A line sweeps over the bins of the first feature, whose rows are `order[row_start[b]:row_start[b + 1]]`.
    It holds a sum for each of the `size` `bins` of the second, in two levels so that a long range is cheap.
    """
    _, _, run_start, low, high = boxes
    steps = len(row_start) - 1
    event_start = np.zeros(steps + 3, np.int64)
    for condition in across:
        for run in range(run_start[condition], run_start[condition + 1]):
            event_start[low[run] + 2] += 1
            event_start[high[run] + 3] += 1
    for step in range(2, len(event_start)):
        event_start[step] += event_start[step - 1]
    events = np.empty(event_start[-1], np.int64)
    for item in range(len(across)):
        for run in range(run_start[across[item]], run_start[across[item] + 1]):
            for line, event in ((np.int64(low[run]) + 1, 2 * item), (np.int64(high[run]) + 2, 2 * item + 1)):
                events[event_start[line]] = event
                event_start[line] += 1
    shift = 2
    while 1 << 2 * shift < size:
        shift += 1
    fine, coarse = np.zeros(size + (2 << shift)), np.zeros((size >> shift) + 1)
    total = np.empty(len(bins))
    for step in range(steps):
        for position in range(event_start[step], event_start[step + 1]):
            item = events[position] >> 1
            amount = -amounts[item] if events[position] & 1 else amounts[item]
            for run in range(run_start[along[item]], run_start[along[item] + 1]):
                # A range is what lies below its end, less what lies below its start.
                for end, signed in ((np.int64(high[run]) + 1, amount), (np.int64(low[run]), -amount)):
                    for block in range(end >> shift):
                        coarse[block] += signed
                    for bin_ in range(end >> shift << shift, end):
                        fine[U(bin_)] += signed
        for position in range(row_start[step], row_start[step + 1]):
            row = U(order[U(position)])
            total[row] = fine[bins[row]] + coarse[U(bins[row] >> shift)]
    return total
