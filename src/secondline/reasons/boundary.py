"""For each declined applicant, the nearest accepted point that a search finds.

Distance is in standard deviations, and a change of category, or to or from a missing value, counts as one.
Three straight paths are bisected: to the nearest accepted real row, which always arrives; down the model's slope,
which gives the exact projection for a linear model; and along a single input.
"""

import numpy as np

from secondline.case.decision import Decision
from secondline.core.arrays import Floats, Ints, Mask
from secondline.explain.predictor import Predictor
from secondline.reasons.typical import responsive

MOST_NEIGHBOURS, MOST_LEVELS, BATCH = 4000, 30, 2000
HALVINGS = 20
SLOPE_STEP = 0.5
"""In standard deviations: wide, so that the steps of a tree model show as a slope."""
OVERSHOOTS = (1.25, 2.5, 5, 10)
SINGLE_STEPS = (0.15, 0.6, 2.4)


class Boundary:
    def __init__(
        self, predictor: Predictor, decision: Decision, rows: Floats, accepted: Mask, rng: np.random.Generator
    ) -> None:
        """`rows` set the scales and ranges, and those of them that are `accepted` are the neighbours."""
        self.predictor, self.decision = predictor, decision
        measured = np.where(self._measured(rows), rows, np.nan)
        known = [values[~np.isnan(values)] for values in measured.T]
        figures = [(v.mean(), v.std() or 1.0, v.min(), v.max()) if len(v) else (0, 1, 0, 0) for v in known]
        self.centre, self.sd, self.lowest, self.highest = np.array(figures).T
        self.whole = np.array([column.integer for column in predictor.schema])
        self.neighbours = rows[rng.permutation(np.flatnonzero(accepted))[:MOST_NEIGHBOURS]]
        self.active = responsive(predictor, rows[rng.permutation(len(rows))[:MOST_NEIGHBOURS]], rng)
        apart = np.where(np.isnan(measured), np.nan_to_num(rows, nan=np.inf), np.nan)
        self.levels = {j: _commonest(apart[:, j]) for j in np.flatnonzero(self.active).tolist()}
        """For each column, the values that are no measurement. Infinity stands for a missing one."""

    def nearest(self, X: Floats) -> Floats:
        real = self.neighbours[self._nearest_neighbours(X)]
        points = self._pruned(X, self._bisected(X, real))
        for targets in (self._downhill(X), self._one_input_moved(X)):
            reached = np.flatnonzero(self._accepts(targets, X))
            if len(reached):
                found = self._pruned(X[reached], self._bisected(X[reached], targets[reached]))
                nearer = self._distance(X[reached], found) < self._distance(X[reached], points[reached])
                points[reached[nearer]] = found[nearer]
        # The search may have used the tree engine, but only the model itself decides.
        refused = self.decision.declines(self.predictor.model.predict(points))
        return np.where(refused[:, None], real, points)

    def _measured(self, X: Floats) -> Mask:
        columns = enumerate(self.predictor.schema)
        return np.array([c.measured(X[:, j]) & np.isfinite(X[:, j]) & (not c.categorical) for j, c in columns]).T

    def _embedded(self, X: Floats) -> Floats:
        scaled = np.where(self._measured(X), (X - self.centre) / self.sd, 0)[:, self.active]
        marks = [np.nan_to_num(X[:, [j]], nan=np.inf) == levels for j, levels in self.levels.items()]
        return np.hstack([scaled, *(each * np.sqrt(0.5) for each in marks)])

    def _nearest_neighbours(self, X: Floats) -> Ints:
        theirs = self._embedded(self.neighbours)
        halves = (theirs**2).sum(axis=1) / 2
        batches = (self._embedded(X[start : start + BATCH]) for start in range(0, len(X), BATCH))
        return np.concatenate([(halves - batch @ theirs.T).argmin(axis=1) for batch in batches])

    def _distance(self, X: Floats, points: Floats) -> Floats:
        same = (points == X) | (np.isnan(points) & np.isnan(X))
        steps = np.where(self._measured(X) & self._measured(points), (points - X) / self.sd, ~same)
        return (steps[:, self.active] ** 2).sum(axis=1)

    def _valid(self, points: Floats, X: Floats, numeric: Mask) -> Floats:
        """Within the observed range, whole where the column is, and never a special code by accident."""
        moved = np.clip(points, np.fmin(self.lowest, X), np.fmax(self.highest, X))
        moved[:, self.whole] = np.rint(moved[:, self.whole])
        for j, column in enumerate(self.predictor.schema):
            if column.special:
                moved[:, j] = np.where(column.measured(moved[:, j]), moved[:, j], X[:, j])
        return np.where(numeric, moved, points)

    def _accepts(self, points: Floats, X: Floats) -> Mask:
        return ~self.decision.declines(self.predictor.predict(self._valid(points, X, self._measured(X))))

    def _downhill(self, X: Floats) -> Floats:
        """A point along the steepest descent that is accepted, or failing that the farthest one tried."""
        held, numeric, slopes = self.predictor.hold(X), self._measured(X), np.zeros_like(X)
        reach = np.where(self.whole, np.maximum(np.rint(SLOPE_STEP * self.sd), 1), SLOPE_STEP * self.sd)
        down, up = (self._valid(np.where(numeric, X + sign * reach, X), X, numeric) for sign in (-1, 1))
        for j in np.flatnonzero(self.active & numeric.any(axis=0)).tolist():
            low, high = held.output([j], np.stack([down[:, [j]], up[:, [j]]]))
            width = (up[:, j] - down[:, j]) / self.sd[j]
            np.divide(high - low, width, out=slopes[:, j], where=numeric[:, j] & (width > 0))
        gap = self.predictor.output(X) - self.predictor.output_of(np.array(self.decision.threshold))
        step = -slopes * self.sd * (gap / np.maximum((slopes**2).sum(axis=1), 1e-100))[:, None]
        targets, open_rows = X.copy(), np.arange(len(X))
        for overshoot in OVERSHOOTS:
            if len(open_rows):
                targets[open_rows] = X[open_rows] + overshoot * step[open_rows]
                open_rows = open_rows[~self._accepts(targets[open_rows], X[open_rows])]
        return targets

    def _one_input_moved(self, X: Floats) -> Floats:
        """The shortest of a few moves of a single number that is accepted. For trees this is often the nearest."""
        held, numeric = self.predictor.hold(X), self._measured(X)
        targets, shortest = X.copy(), np.full(len(X), np.inf)
        for step in (sign * size for size in SINGLE_STEPS for sign in (-1, 1)):
            moved = self._valid(np.where(numeric, X + step * self.sd, X), X, numeric)
            for j in np.flatnonzero(self.active & numeric.any(axis=0)).tolist():
                length = np.abs(moved[:, j] - X[:, j]) / self.sd[j]
                better = ~self.decision.declines(held.predict([j], moved[:, [j]])[0]) & (length < shortest)
                targets[better], shortest[better] = X[better], length[better]
                targets[better, j] = moved[better, j]
        return targets

    def _pruned(self, X: Floats, points: Floats) -> Floats:
        """Each change undone, where the point is accepted without it."""
        for j in np.flatnonzero(self.active).tolist():
            if len(rows := np.flatnonzero(points[:, j] != X[:, j])):
                trial = points[rows]
                trial[:, j] = X[rows, j]
                needless = rows[~self.decision.declines(self.predictor.predict(trial))]
                points[needless, j] = X[needless, j]
        return points

    def _bisected(self, X: Floats, targets: Floats) -> Floats:
        """The accepted end of the last step on the way to each target. What is no number switches halfway."""
        numeric = self._measured(X) & self._measured(targets)
        way = np.where(numeric, targets - X, 0)

        def at(part: Floats) -> Floats:
            return self._valid(np.where(numeric | (part < 0.5), X + part * way, targets), X, numeric)

        accepted = np.ones((len(X), 1))
        for halving in range(1, HALVINGS + 1):
            trial = accepted - 0.5**halving
            accepted = np.where(self.decision.declines(self.predictor.predict(at(trial)))[:, None], accepted, trial)
        return at(accepted)


def _commonest(values: Floats) -> Floats:
    found, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return found[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]
