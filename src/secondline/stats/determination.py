"""How nearly one column, or a few together, determine the outcome. Fitted on some rows, scored on others."""

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from secondline.core.arrays import Floats, Ints, Mask
from secondline.core.cores import threads
from secondline.core.schema import Schema
from secondline.stats.binning import Bins
from secondline.stats.design import Design, Statistic
from secondline.stats.metrics import Ranking

EXACT_AMOUNT, EXACT_CLASS = 0.99, 0.999
"""A few columns together are suspect only when nearly exact: a sound model may have little noise."""
MOST_TOGETHER = 5

Fit = Callable[[Sequence[int]], tuple[Floats, Floats]]
"""From columns to the predictions for the scoring rows, and each column's importance."""


@dataclass(frozen=True)
class Determination:
    """Strength is the Gini coefficient for a 0/1 outcome, and the share of the RMSE removed for an amount."""

    schema: Schema
    X: Floats
    y: Floats
    design: Design
    fitting: Mask
    binary: bool

    @cached_property
    def _fitted(self) -> Ints:
        return np.flatnonzero(self.fitting)

    @cached_property
    def _scored(self) -> Ints:
        return np.flatnonzero(~self.fitting)

    @cached_property
    def _scoring(self) -> Design:
        return self.design.take(self._scored)

    def strength(self, predictions: Floats) -> Statistic:
        y, design = self.y[self._scored], self._scoring
        if self.binary:
            return Ranking(y, predictions, design).auc().scaled(2, -1)
        left = design.average((y - predictions) ** 2) / design.average((y - design.shares @ y) ** 2)
        root = math.sqrt(left.value)
        return Statistic(1 - root, -left.influence / (2 * max(root, 1e-9)))

    def alone(self, position: int) -> Statistic:
        """The best of bin means, a broken line through them, and a straight line."""
        column, values = self.schema[position], self.X[:, position]
        x, y, weights = values[self._fitted], self.y[self._fitted], self.design.weights[self._fitted]
        bins = Bins.fit(column, x, 500 if column.categorical else int(np.clip(len(x) // 20, 2, 64)), weights)
        codes, scored = bins.assign(x), values[self._scored]
        mass = np.bincount(codes, weights, len(bins))
        totals = np.bincount(codes, weights * y, len(bins))
        means = np.divide(totals, mass, out=np.full(len(bins), np.average(y, weights=weights)), where=mass > 0)
        candidates = [means[bins.assign(scored)]]
        known, wanted = column.measured(x) & np.isfinite(x), column.measured(scored) & np.isfinite(scored)
        if not column.categorical and (used := np.flatnonzero(mass[: bins.ordinary])).size > 2 and known.any():
            centres = np.bincount(codes[known], (weights * x)[known], len(bins))[used] / mass[used]
            for curve in (
                np.interp(scored, centres, means[used]),
                _line(x[known], y[known], np.where(wanted, scored, 0)),
            ):
                candidates.append(np.where(wanted, curve, candidates[0]))
        return max(map(self.strength, candidates), key=lambda statistic: np.nan_to_num(statistic.value, nan=-1))

    def together(self, positions: Sequence[int]) -> tuple[list[int], Statistic] | None:
        """The fewest of these columns that give the outcome almost exactly, if a few do."""
        if np.ptp(self.y[self._fitted]) == 0:
            return None
        numeric = [j for j in positions if not self.schema[j].categorical]
        searches: list[tuple[Fit, Sequence[int]]] = [(self._linear, numeric)]
        if self.binary:
            searches.append((self._trees, positions))
        elif (self.y > 0).all():
            searches.append((self._product, [j for j in numeric if (self.X[:, j] > 0).all()]))
        exact = EXACT_CLASS if self.binary else EXACT_AMOUNT
        for fit, columns in searches:
            if len(columns) < 2:
                continue
            predictions, importance = fit(columns)
            # Idle columns cost a little accuracy, so the bar is lower while they are in.
            if not self.strength(predictions).value >= exact - 0.02:
                continue
            leading = [columns[k] for k in np.argsort(-importance)[:MOST_TOGETHER]]
            for count in range(1, len(leading) + 1):
                if (strength := self.strength(fit(leading[:count])[0])).value >= exact:
                    return sorted(leading[:count]), strength
        return None

    def _halves(self, columns: Sequence[int]) -> tuple[Floats, Floats]:
        """New matrices of the fitting and the scoring rows."""
        chosen = np.array(columns)[:, None]
        return self.X.T[chosen, self._fitted].T, self.X.T[chosen, self._scored].T

    def _linear(self, columns: Sequence[int], in_logs: bool = False) -> tuple[Floats, Floats]:
        (fitting, scored), y = self._halves(columns), self.y[self._fitted]
        for half in (fitting, scored):
            np.nan_to_num(np.log(half, out=half) if in_logs else half, copy=False, posinf=0, neginf=0)
        y, centre, spread = np.log(y) if in_logs else y, fitting.mean(axis=0), fitting.std(axis=0)
        for half in (fitting, scored):
            half -= centre
            half /= np.where(spread > 1e-12 * np.abs(centre), spread, np.inf)
        if self.binary:
            from sklearn.linear_model import LogisticRegression

            with warnings.catch_warnings(action="ignore"):
                weights = LogisticRegression(C=1e3).fit(fitting, y).coef_[0]
        else:
            weights = np.linalg.lstsq(fitting.T @ fitting, fitting.T @ y, rcond=1e-12)[0]
        return scored @ weights + y.mean(), np.abs(weights)

    def _product(self, columns: Sequence[int]) -> tuple[Floats, Floats]:
        logs, importance = self._linear(columns, in_logs=True)
        return np.exp(np.minimum(logs, 300)), importance

    def _trees(self, columns: Sequence[int]) -> tuple[Floats, Floats]:
        import lightgbm

        fitting, scored = self._halves(columns)
        levels = [k for k, j in enumerate(columns) if self.schema[j].categorical]
        settings = {"learning_rate": 0.5, "num_leaves": 16, "min_data_per_group": 5, "cat_smooth": 1}
        settings |= {"deterministic": True, "force_col_wise": True, "verbose": -1, "num_threads": threads()}
        rows = lightgbm.Dataset(fitting, self.y[self._fitted], categorical_feature=levels)
        booster = lightgbm.train(settings, rows, num_boost_round=20)
        return np.asarray(booster.predict(scored, num_threads=threads())), booster.feature_importance("gain")


def _line(x: Floats, y: Floats, at: Floats) -> Floats:
    centre = x.mean()
    return y.mean() + (at - centre) * ((x - centre) @ y) / max((x - centre) @ (x - centre), 1e-300)
