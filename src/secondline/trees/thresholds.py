"""The raw values at which the columns that trees see cross their thresholds, to the last bit."""

from dataclasses import dataclass

import numpy as np

from secondline.core.arrays import Floats, Ints
from secondline.trees.columns import FAR, ColumnMap
from secondline.trees.runs import offsets

ROWS_A_RUN, MOST_PIVOTS = 8000, 1000
"""A run of the preprocessing costs about as much on so many rows as on none."""


@dataclass
class _Brackets:
    """Pairs of raw values between which an output crosses a threshold, sorted by raw column."""

    raw: Ints
    output: Ints
    threshold: Floats
    low: Floats
    high: Floats
    at_low: Floats
    at_high: Floats
    """The outputs at the first two ends."""

    def unsettled(self, among: Ints) -> Ints:
        return among[np.nextafter(self.low[among], np.inf) < self.high[among]]


def raw_thresholds(columns: ColumnMap, cuts: list[Floats], float32: bool) -> list[Floats]:
    """`cuts[k]` are the sorted thresholds on output k. A raw threshold is the last value before a crossing."""
    found = [
        np.empty(0) if column.categorical else own[:-1]
        for column, own in zip(columns.schema, columns.probes, strict=True)
    ]
    cuts = _before_rounding(cuts) if float32 else cuts
    outputs = columns.run({j: columns.probes[j] for j in np.flatnonzero(columns.continuous).tolist()})
    unchanged = _unchanged(columns, outputs, float32)
    brackets = _brackets(columns, outputs, cuts, unchanged)
    unsettled, guesses = np.arange(len(brackets.raw)), [_if_straight, _if_a_step]
    while len(unsettled := brackets.unsettled(unsettled)):
        pivots = guesses.pop(0)(brackets, unsettled) if guesses else _evenly(brackets, unsettled)
        _narrow(columns, brackets, unsettled, pivots)
    starts = np.searchsorted(brackets.raw, np.arange(len(found) + 1))
    for column in np.flatnonzero(columns.continuous).tolist():
        if column in unchanged:
            found[column] = cuts[unchanged[column]][np.abs(cuts[unchanged[column]]) < FAR]
        else:
            found[column] = np.unique(brackets.low[starts[column] : starts[column + 1]])
    return found


def _before_rounding(cuts: list[Floats]) -> list[Floats]:
    """The same thresholds for outputs that are not yet rounded to float32, for all columns at once."""
    column, joined = np.repeat(np.arange(len(cuts)), [len(each) for each in cuts]), np.concatenate(cuts)
    joined = np.where(np.abs(joined) < np.finfo(np.float32).max, _last_rounding_to_at_most(joined), joined)
    new = (np.diff(column, prepend=-1) != 0) | (np.diff(joined, prepend=np.nan) != 0)
    return np.split(joined[new], np.searchsorted(column[new], np.arange(1, len(cuts))))


def _unchanged(columns: ColumnMap, outputs: Floats, float32: bool) -> dict[int, int]:
    """The usual case: raw columns that reach the trees once and as they are, with their outputs."""
    lone = np.bincount(columns.owner + 1)[columns.owner + 1] == 1
    found = {}
    for output in np.flatnonzero(lone & (columns.owner >= 0) & columns.continuous[columns.owner]).tolist():
        probes = columns.probes[columns.owner[output]].astype(np.float32 if float32 else float)
        if (outputs[: len(probes), output].astype(probes.dtype) == probes).all():
            found[int(columns.owner[output])] = output
    return found


def _brackets(columns: ColumnMap, outputs: Floats, cuts: list[Floats], unchanged: dict[int, int]) -> _Brackets:
    numeric = [raw for raw in np.flatnonzero(columns.continuous).tolist() if raw not in unchanged]
    parts: list[list[np.ndarray]] = [[np.empty(0, kind)] for kind in (int, int, *[float] * 5)]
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
            for part, more in zip(parts, (*new, seen[gap], seen[gap + 1]), strict=True):
                part.append(more)
    return _Brackets(*map(np.concatenate, parts))


def _if_straight(brackets: _Brackets, which: Ints) -> Floats:
    """Where a column is only rescaled, its crossing is within rounding of where a line through the ends crosses."""
    ends = brackets.low[which], brackets.high[which]
    outputs, threshold = (brackets.at_low[which], brackets.at_high[which]), brackets.threshold[which]
    run = (ends[1] - ends[0]) / (outputs[1] - outputs[0])
    from_low = np.abs(threshold - outputs[0]) <= np.abs(threshold - outputs[1])
    end, output = np.where(from_low, *ends), np.where(from_low, *outputs)
    guess = end + (threshold - output) * run
    reach = 4 * np.spacing(np.abs(end) + np.abs(guess) + np.abs(output * run))
    return np.column_stack(
        [guess - reach, np.nextafter(guess, -np.inf), guess, np.nextafter(guess, np.inf), guess + reach]
    )


def _if_a_step(brackets: _Brackets, which: Ints) -> Floats:
    """A column that is only rounded crosses at the threshold, and one that is encoded at a probe."""
    rounded, low, high = _last_rounding_to_at_most(brackets.threshold[which]), brackets.low[which], brackets.high[which]
    return np.column_stack([rounded, np.nextafter(rounded, np.inf), low, high, _evenly(brackets, which)])


def _evenly(brackets: _Brackets, which: Ints) -> Floats:
    """Spaced evenly among the floats between two of one sign, so that 64 rounds always suffice."""
    low, high = brackets.low[which, None], brackets.high[which, None]
    a, b = np.abs(low).view(np.int64), np.abs(high).view(np.int64)
    most = min(ROWS_A_RUN // np.bincount(brackets.raw[which]).max(), MOST_PIVOTS, np.abs(b - a).max() - 1)
    places = np.linspace(0, 1, max(most, 1) + 2)[1:-1]
    return np.copysign((a + np.rint((b - a) * places).astype(np.int64)).view(float), low + high)


def _narrow(columns: ColumnMap, brackets: _Brackets, which: Ints, pivots: Floats) -> None:
    """Each bracket has a line of pivots. One run serves all, since each raw column can carry values of its own."""
    low, high = brackets.low[which, None], brackets.high[which, None]
    pivots = np.sort(np.fmin(np.fmax(pivots, np.nextafter(low, np.inf)), np.nextafter(high, -np.inf)))
    raws, starts = np.unique(brackets.raw[which], return_index=True)
    outputs = columns.run(
        {raw: own.ravel() for raw, own in zip(raws.tolist(), np.split(pivots, starts[1:]), strict=True)}
    )
    lines, count = np.arange(len(which)), pivots.shape[1]
    first_row = count * (lines - np.repeat(starts, np.diff(starts, append=len(which))))
    seen = outputs[first_row[:, None] + np.arange(count), brackets.output[which, None]]
    threshold = brackets.threshold[which, None]
    like_low = (seen <= threshold) == (brackets.at_low[which, None] <= threshold)
    before, ends = np.logical_and.accumulate(like_low, axis=1).sum(axis=1), np.hstack([low, pivots, high])
    brackets.low[which], brackets.high[which] = ends[lines, before], ends[lines, before + 1]


def _last_rounding_to_at_most(threshold: Floats) -> Floats:
    nearest = threshold.astype(np.float32)
    below = np.where(nearest > threshold, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    middle = (below.astype(float) + np.nextafter(below, np.float32(np.inf))) / 2
    return np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))
