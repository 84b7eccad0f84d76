"""xNN: a sum of small networks, each of one sparse projection of the features (Vaughan and others, 2018)."""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from secondline.models.interpretable.descent import Pace
from secondline.models.interpretable.estimator import Classifier, InterpretableEstimator, Regressor, parameters
from secondline.models.interpretable.problem import Problem
from secondline.models.interpretable.ridges import IndexModel, train

CURVE_POINTS = 101


@parameters
class _XNN(InterpretableEstimator):
    ridges: PositiveInt = 10
    hidden: PositiveInt = 16
    sparsity: NonNegativeFloat = 1.0
    learning_rate: PositiveFloat = 0.03
    max_rounds: PositiveInt = 200
    patience: PositiveInt = 6

    def projections(self, label: Any = None) -> pd.DataFrame:
        """One line a ridge, largest first: a unit vector over the standardised features and the dummies."""
        model = self._margin_for(label)
        names = [
            name
            for scaling, column in zip(model.inputs.scalings, self.schema_, strict=True)
            for name in scaling.names(column)
        ]
        return pd.DataFrame(model.ridges.projections, columns=names).rename_axis("ridge")

    def ridge_importance(self, label: Any = None) -> pd.Series:
        """Each ridge function's variance on the training rows."""
        return pd.Series(self._margin_for(label).deviations ** 2, name="importance").rename_axis("ridge")

    def ridge_functions(self, label: Any = None) -> pd.DataFrame:
        """Each centred ridge function, along the range that its index took in training."""
        model = self._margin_for(label)
        indices = np.linspace(model.index_ranges[0], model.index_ranges[1], CURVE_POINTS, axis=1)
        effects = model.ridges.forward(indices)[0] - model.means[:, None]
        ridge = np.repeat(np.arange(len(indices)), CURVE_POINTS)
        return pd.DataFrame({"ridge": ridge, "index": indices.ravel(), "effect": effects.ravel()})

    def ridge_values(self, X: Any, label: Any = None) -> pd.DataFrame:
        """Each ridge's centred contribution to each row, and the intercept. A line adds up to the row's margin."""
        model = self._margin_for(label)
        values = model.ridges.values(model.inputs.transform(self._coded(X))).T - model.means
        frame = pd.DataFrame(values, index=X.index if isinstance(X, pd.DataFrame) else None)
        return frame.assign(intercept=model.intercept + model.means.sum())

    def _fit_margin(self, problem: Problem) -> IndexModel:
        batch = int(np.clip(len(problem) // 32, 64, 1024))
        pace = Pace(self.learning_rate, self.max_rounds, self.patience, batch, cuts=2)
        return train(problem, self.ridges, self.hidden, self.sparsity, pace)


@parameters
class XNNRegressor(Regressor, _XNN):
    """An additive index model of at most `ridges` ridge functions. `sparsity` thins them and their projections."""


@parameters
class XNNClassifier(Classifier, _XNN):
    """As `XNNRegressor`, on the log-odds."""
