"""The one view of every model that is a sum of main effects and pairs."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import _check_sample_weight

from secondline.charts import Chart
from secondline.core.arrays import Floats
from secondline.core.errors import BadInput
from secondline.core.schema import Schema
from secondline.models.interpretable import pictures
from secondline.models.interpretable.dense import blocks
from secondline.models.interpretable.effects import Additive, Effect, Located, Term
from secondline.models.interpretable.estimator import InterpretableEstimator
from secondline.models.interpretable.inputs import position_of


class FunctionalAnova:
    """Main effects and pairs, purified on the given rows, that add up with `intercept` to the model's output.

    That output is on `scale`. Methods that take rows use the given ones by default.
    """

    def __init__(
        self, model: Additive, schema: Schema, X: Floats, weights: Floats, scale: str, code: Callable[[Any], Floats]
    ) -> None:
        """`X` is coded by `schema`, and `code` does the same for other rows."""
        self.schema, self.scale = schema, scale
        self._X, self._shares, self._code = X, weights / weights.sum(), code
        self._model = model.purified(lambda effect: effect.mass(X, weights))
        self.intercept = self._model.intercept

    @property
    def terms(self) -> list[tuple[str, ...]]:
        """The features of each effect."""
        return [self._names(term) for term in self._model.effects]

    def output(self, X: Any = None) -> Floats:
        return self._model.margin(self._matrix(X))

    def effect_values(self, X: Any = None) -> pd.DataFrame:
        """Local effect importance: each effect's value at each row."""
        rows = Located(self._matrix(X))
        values = np.array([effect.at(rows) for effect in self._model.effects.values()]).reshape(-1, len(rows.X))
        return pd.DataFrame(values.T, _index(X), [self._title(term) for term in self._model.effects])

    def local_importance(self, X: Any = None) -> pd.DataFrame:
        """For each row and feature, its main effect and half of each of its pairs."""
        values = np.vstack([by_feature for _, _, by_feature in self._by_block(self._matrix(X))])
        return pd.DataFrame(values, _index(X), self.schema.names)

    def effect_importance(self) -> pd.DataFrame:
        """Each effect's variance, its standard error over independent rows, and its share, largest first."""
        terms = list(self._model.effects)
        table = pd.DataFrame({"effect": map(self._title, terms), "order": map(len, terms)})
        return _ranked(table, self._variances[0])

    def feature_importance(self) -> pd.DataFrame:
        """The variance of each feature's local importance and its share of their sum, largest first."""
        return _ranked(pd.DataFrame({"feature": self.schema.names}), self._variances[1])

    def effect_shares(self) -> dict[tuple[str, ...], float]:
        """By its features, each effect's share of the summed variances."""
        variances = self._variances[0][0]
        return dict(zip(self.terms, (variances / (variances.sum() or 1.0)).tolist(), strict=True))

    def curve(self, feature: str, points: int | None = None) -> pd.DataFrame:
        """A main effect at each of its nodes, or at about `points` quantiles. Levels and missing have no `x`."""
        effect = self._effect([feature])
        return pictures.curve(effect, self.schema, self._X, self._shares, points)

    def surface(self, first: str, second: str, bins: int = 12) -> pd.DataFrame:
        """A pair's mean in each cell of a grid. Cells without rows have none."""
        return pictures.surface(self._effect([first, second]), self.schema, self._X, self._shares, bins)

    def charts(self, curves: int = 9, surfaces: int = 4) -> list[Chart]:
        """Importances, the strongest curves and the strongest heat maps. Each chart's `spec` is Vega-Lite."""
        return pictures.draw(pictures.side_by_side({"Model": self}, curves=curves, surfaces=surfaces))

    @cached_property
    def _variances(self) -> tuple[Floats, Floats]:
        """Of the effects and of the features: the variances, and below them their standard errors.

        Purified effects have mean zero, so their mean squares are variances. The divisor is n - 1.
        """
        count = len(self._model.effects)
        sums = np.zeros((3, count + len(self.schema)))
        for rows, by_effect, by_feature in self._by_block(self._X):
            squares, shares = np.hstack([by_effect, by_feature]) ** 2, self._shares[rows]
            sums += [shares @ squares, shares**2 @ squares, shares**2 @ squares**2]
        spread = sums[2] - 2 * sums[0] * sums[1] + sums[0] ** 2 * (self._shares @ self._shares)
        both = np.array([sums[0], np.sqrt(spread.clip(0))]) * len(self._X) / max(len(self._X) - 1, 1)
        return both[:, :count], both[:, count:]

    def _by_block(self, X: Floats) -> Iterator[tuple[slice, Floats, Floats]]:
        effects = self._model.effects
        parts = np.zeros((len(effects), len(self.schema)))
        for position, term in enumerate(effects):
            parts[position, list(term)] = 1 / len(term)
        for rows in blocks(len(X)):
            located = Located(X[rows])
            values = np.array([effect.at(located) for effect in effects.values()]).reshape(-1, len(located.X)).T
            yield rows, values, values @ parts

    def _effect(self, features: Sequence[str]) -> Effect:
        term = tuple(sorted(position_of(feature, self.schema.names) for feature in features))
        if term not in self._model.effects:
            raise BadInput(f"The model has no effect of {self._title(term)}.")
        return self._model.effects[term]

    def _matrix(self, X: Any) -> Floats:
        return self._X if X is None else self._code(X)

    def _names(self, term: Term) -> tuple[str, ...]:
        return tuple(self.schema[feature].name for feature in term)

    def _title(self, term: Term) -> str:
        return " × ".join(self._names(term))


class AdditiveEstimator(InterpretableEstimator):
    """An estimator whose margins are sums of main effects and pairs."""

    def terms(self, label: Any = None) -> list[tuple[str, ...]]:
        """The features of each effect that was kept."""
        return [tuple(self.schema_[j].name for j in term) for term in self._margin_for(label).effects]

    def anova(self, X: Any, sample_weight: Any = None, label: Any = None) -> FunctionalAnova:
        """The model's effects, purified on these rows. With two classes, `label` is the second unless given."""
        matrix, margin = self._coded(X), self._margin_for(label)
        if len(self.margins_) == 1 and label is not None and label == getattr(self, "classes_", [None])[0]:
            margin = margin.scaled(-1)
        weights = _check_sample_weight(sample_weight, matrix, dtype=float, ensure_non_negative=True)
        return FunctionalAnova(margin, self.schema_, matrix, weights, self.task_.link_name, self._coded)


def _index(X: Any) -> pd.Index | None:
    return X.index if isinstance(X, pd.DataFrame) else None


def _ranked(table: pd.DataFrame, figures: Floats) -> pd.DataFrame:
    variances, errors = figures
    table = table.assign(importance=variances, se=errors, share=variances / (variances.sum() or 1.0))
    return table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)
