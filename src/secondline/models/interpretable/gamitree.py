"""GAMI-Tree: main effects and pairs from boosted model-based trees (Hu, Chen and Nair, 2022)."""

from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

from secondline.models.interpretable.anova import AdditiveEstimator
from secondline.models.interpretable.effects import Additive
from secondline.models.interpretable.estimator import Classifier, Regressor, parameters
from secondline.models.interpretable.problem import Problem


@parameters
class _GAMITree(AdditiveEstimator):
    pairs: NonNegativeInt = 20
    rounds: PositiveInt = 5
    tolerance: NonNegativeFloat = 0.0005
    knots: Annotated[int, Field(ge=3, le=256)] = 48
    spline_knots: Annotated[int, Field(ge=2)] = 8
    bags: PositiveInt | None = None
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 0.2
    max_trees: PositiveInt = 1000
    patience: PositiveInt = 3

    def _fit_margin(self, problem: Problem) -> Additive:
        # Imported here so that a fitted model loads and predicts without numba.
        from secondline.models.interpretable.gamitree_training import train
        from secondline.models.interpretable.grid import Grid

        return train(
            Grid(problem, self.knots),
            problem.splits(self.bags),
            pairs=self.pairs,
            rounds=self.rounds,
            spline_knots=self.spline_knots,
            rate=self.learning_rate,
            max_trees=self.max_trees,
            patience=self.patience,
            tolerance=self.tolerance,
        )


@parameters
class GAMITreeRegressor(Regressor, _GAMITree):
    """Each round boosts main effects, and then the `pairs` pairs that best explain what is left."""


@parameters
class GAMITreeClassifier(Classifier, _GAMITree):
    """As `GAMITreeRegressor`, on the log-odds."""
