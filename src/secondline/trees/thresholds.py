"""The raw values at which the columns that trees see cross their thresholds, to the last bit."""

from dataclasses import dataclass

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.trees.columns import FAR, ColumnMap
from secondline.trees.runs import offsets


@dataclass
class _Brackets:
    """Pairs of raw values between which an output crosses a threshold, sorted by raw column."""

    raw: Ints
    output: Ints
    threshold: Floats
    low: Floats
    high: Floats
    low_passes: Floats


def raw_thresholds(columns: ColumnMap, cuts: list[Floats], float32: bool) -> list[Floats]:
    """`cuts[k]` are the sorted thresholds on output k. A raw threshold is the last value before a crossing."""
    found = [
        np.empty(0) if column.categorical else own[:-1]
        for column, own in zip(columns.schema, columns.probes, strict=True)
    ]
    outputs = columns.run({j: columns.probes[j] for j in np.flatnonzero(columns.continuous).tolist()})
    unchanged = _unchanged(columns, outputs, float32)
    brackets = _brackets(columns, outputs, cuts, unchanged)
    # Where a column is only rounded, imputed or encoded, two of these guesses close a bracket.
    rounded = _last_rounding_to_at_most(brackets.threshold)
    guesses = (rounded, brackets.threshold) if float32 else (brackets.threshold, rounded)
    pivots = [pivot for guess in guesses for pivot in (guess, np.nextafter(guess, np.inf))]
    pivots += [np.nextafter(brackets.low, np.inf), np.nextafter(brackets.high, -np.inf)]
    unsettled = np.arange(len(brackets.raw))
    while len(unsettled := unsettled[np.nextafter(brackets.low[unsettled], np.inf) < brackets.high[unsettled]]):
        low, high = brackets.low[unsettled], brackets.high[unsettled]
        pivot = _halfway(low, high)
        if pivots:
            guess = pivots.pop(0)[unsettled]
            pivot = np.where((low < guess) & (guess < high), guess, pivot)
        _halve(columns, brackets, unsettled, pivot)
    starts = np.searchsorted(brackets.raw, np.arange(len(found) + 1))
    for column in np.flatnonzero(columns.continuous).tolist():
        if column not in unchanged:
            found[column] = np.unique(brackets.low[starts[column] : starts[column + 1]])
    for column, own in zip(unchanged, _as_they_are([cuts[each] for each in unchanged.values()], float32), strict=True):
        found[column] = own
    return found


def _as_they_are(cuts: list[Floats], float32: bool) -> list[Floats]:
    """The raw thresholds of unchanged columns, for all at once."""
    column, joined = (
        np.repeat(np.arange(len(cuts)), np.array([len(each) for each in cuts], int)),
        np.concatenate([[], *cuts]),
    )
    column, joined = (each[np.abs(joined) < FAR] for each in (column, joined))
    joined = _last_rounding_to_at_most(joined) if float32 else joined
    new = (np.diff(column, prepend=-1) != 0) | (np.diff(joined, prepend=-np.inf) != 0)
    return np.split(joined[new], np.searchsorted(column[new], np.arange(len(cuts))))[1:]


def _unchanged(columns: ColumnMap, outputs: Floats, float32: bool) -> dict[int, int]:
    """The usual case: raw columns that reach the trees once and as they are, with their outputs."""
    lone = np.bincount(columns.owner + 1)[columns.owner + 1] == 1
    found = {}
    for output in np.flatnonzero(lone & (columns.owner >= 0) & columns.continuous[columns.owner]).tolist():
        probes = columns.probes[columns.owner[output]]
        if (outputs[: len(probes), output] == (probes.astype(np.float32) if float32 else probes)).all():
            found[int(columns.owner[output])] = output
    return found


def _brackets(columns: ColumnMap, outputs: Floats, cuts: list[Floats], unchanged: dict[int, int]) -> _Brackets:
    numeric = [raw for raw in np.flatnonzero(columns.continuous).tolist() if raw not in unchanged]
    parts: list[list[np.ndarray]] = [[np.empty(0, kind)] for kind in (int, int, float, float, float, bool)]
    for raw in numeric:
        probes = columns.probes[raw]
        for output in np.flatnonzero(columns.owner == raw):
            seen = outputs[: len(probes), output]
            # A missing output is above every threshold, infinity included.
            own = np.union1d(cuts[output], [np.inf]) if np.isnan(seen).any() else cuts[output]
            rank = np.searchsorted(own, seen)
            crossed = np.abs(np.diff(rank))
            gap = np.repeat(np.arange(len(crossed)), crossed)
            threshold = own[np.minimum(rank[:-1], rank[1:])[gap] + np.arange(len(gap)) - offsets(crossed)[gap]]
            new = (np.full(len(gap), raw), np.full(len(gap), output), threshold, probes[gap], probes[gap + 1])
            for part, more in zip(parts, (*new, seen[gap] <= threshold), strict=True):
                part.append(more)
    return _Brackets(*map(np.concatenate, parts))


def _halve(columns: ColumnMap, brackets: _Brackets, which: Ints, pivot: Floats) -> None:
    """One run serves every bracket, since each raw column can carry pivots of its own."""
    raws, starts = np.unique(brackets.raw[which], return_index=True)
    outputs = columns.run(dict(zip(raws.tolist(), np.split(pivot, starts[1:]), strict=True)))
    row = np.arange(len(which)) - np.repeat(starts, np.diff(starts, append=len(which)))
    like_low = (outputs[row, brackets.output[which]] <= brackets.threshold[which]) == brackets.low_passes[which]
    brackets.low[which[like_low]], brackets.high[which[~like_low]] = pivot[like_low], pivot[~like_low]


def _last_rounding_to_at_most(threshold: Floats) -> Floats:
    nearest = threshold.astype(np.float32)
    below = np.where(nearest > threshold, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    middle = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))


def _halfway(low: Floats, high: Floats) -> Floats:
    """The middle one of the floats between two of one sign, so that 64 halvings always suffice."""
    a, b = np.abs(low).view(np.int64), np.abs(high).view(np.int64)
    return np.copysign((a + (b - a) // 2).view(float), low + high)
