"""GAMI-Net: a network for each main effect and for each of a few pairs (Yang, Zhang and Sudjianto, 2021)."""

from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from secondline.models.interpretable.anova import AdditiveEstimator
from secondline.models.interpretable.descent import Pace
from secondline.models.interpretable.effects import Additive
from secondline.models.interpretable.estimator import Classifier, Regressor, parameters
from secondline.models.interpretable.problem import Problem


@parameters
class _GAMINet(AdditiveEstimator):
    monotone: Mapping[Any, Any] | None = None
    pairs: NonNegativeInt = 50
    heredity: bool = True
    tolerance: NonNegativeFloat = 0.0005
    knots: Annotated[int, Field(ge=3, le=256)] = 40
    bags: PositiveInt | None = None
    learning_rate: PositiveFloat = 0.035
    max_rounds: PositiveInt = 100
    patience: PositiveInt = 3

    def _fit_margin(self, problem: Problem) -> Additive:
        # Imported here so that a fitted model loads and predicts without numba.
        from secondline.models.interpretable.gaminet_training import train
        from secondline.models.interpretable.grid import Grid

        signs = self._signs(self.monotone)
        pace = Pace(self.learning_rate, self.max_rounds, self.patience, int(np.clip(len(problem) // 16, 128, 4096)))
        grid = Grid(problem, self.knots)
        return train(grid, problem.splits(self.bags), signs, self.pairs, self.heredity, self.tolerance, pace)


@parameters
class GAMINetRegressor(Regressor, _GAMINet):
    """Main effects and up to `pairs` pairs, each a small network, pruned to those that held-out rows support.

    Features named in `monotone` keep their direction for all inputs.
    """


@parameters
class GAMINetClassifier(Classifier, _GAMINet):
    """As `GAMINetRegressor`, on the log-odds."""
