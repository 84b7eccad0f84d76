"""Sets of bins, stored as runs of consecutive ones."""

import numpy as np

from secondline.core.arrays import Ints, Mask


def offsets(counts: Ints) -> Ints:
    """Where each of several stretches of these lengths starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])


def stretches(start: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """The positions within `start[i]:start[i + 1]` for each chosen i, and the offsets of those stretches."""
    counts = start[chosen + 1] - start[chosen]
    packed = offsets(counts)
    return np.arange(packed[-1]) + np.repeat(start[chosen] - packed[:-1], counts), packed


def runs_of(table: Mask) -> tuple[Ints, Ints, Ints]:
    """The line, first position and last position of each run of True in a table."""
    steps = np.diff(table.astype(np.int8), axis=1, prepend=np.int8(0), append=np.int8(0))
    line, first = np.nonzero(steps == 1)
    return line, first, np.nonzero(steps == -1)[1] - 1


def table_of(run_start: Ints, low: Ints, high: Ints, chosen: Ints, size: int) -> Mask:
    """One line for each chosen set, which is True in its bins."""
    runs, packed = stretches(run_start, chosen)
    line = np.repeat(np.arange(len(chosen)), np.diff(packed))
    steps = np.zeros((len(chosen), size + 1), np.int8)
    steps[line, low[runs]] += 1
    steps[line, high[runs].astype(np.intp) + 1] -= 1
    return np.cumsum(steps, axis=1, dtype=np.int8)[:, :size] > 0
