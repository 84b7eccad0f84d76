"""InterpretML's Explainable Boosting Machine, kept as tables so that it predicts with NumPy alone."""

import warnings
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from secondline.core.errors import import_extra
from secondline.core.schema import Column, Schema
from secondline.models.interpretable.anova import AdditiveEstimator
from secondline.models.interpretable.axes import Axis
from secondline.models.interpretable.effects import Additive, Effect
from secondline.models.interpretable.estimator import Classifier, Regressor, parameters
from secondline.models.interpretable.problem import Problem

OBJECTIVES = {
    "binary": "log_loss",
    "regression": "rmse",
    "poisson": "poisson_deviance",
    "gamma": "gamma_deviance",
    "tweedie": "tweedie_deviance:variance_power={power}",
}


def tables_of(machine: Any, schema: Schema, coded: bool) -> Additive:
    """A fitted InterpretML model of main effects and pairs. `coded` says that it saw levels as their codes."""
    effects = []
    for term, scores in zip(machine.term_features_, machine.term_scores_, strict=True):
        axes = []
        for side, feature in enumerate(term):
            binnings = machine.bins_[feature]
            axis, bins = _axis(schema[feature], binnings[min(len(term), len(binnings)) - 1], coded)
            axes.append(axis)
            scores = scores.take(bins, side)
        order = np.argsort(term)
        effects.append(Effect(tuple(sorted(term)), tuple(axes[k] for k in order), scores.transpose(order)))
    return Additive.of(float(np.ravel(machine.intercept_)[0]), effects)


def _axis(column: Column, binning: Any, coded: bool) -> tuple[Axis, list[int]]:
    """The axis, and InterpretML's bin for each of its nodes: there, 0 is missing and the last is unseen."""
    if not isinstance(binning, dict):
        return Axis("steps", np.asarray(binning, float)), [*range(1, len(binning) + 2), 0]
    labels = range(len(column.levels)) if coded else column.levels
    # InterpretML names a level by its text, and writes whole numbers and booleans as integers.
    names = [str(int(float(x))) if isinstance(x, Real | np.bool_) and float(x).is_integer() else str(x) for x in labels]
    return Axis("levels", np.arange(len(names))), [*(binning.get(name, -1) for name in names), 0]


@parameters
class _EBM(AdditiveEstimator):
    pairs: NonNegativeInt = 40
    bags: PositiveInt | None = None
    learning_rate: PositiveFloat | None = None
    """By default from 0.03 on small tables to 0.2 on large ones."""
    max_rounds: PositiveInt = 5000
    patience: PositiveInt = 15
    options: Mapping[str, Any] | None = None
    """Further arguments of InterpretML's estimator, which override those above."""

    def _fit_margin(self, problem: Problem) -> Additive:
        glassbox = import_extra("interpret.glassbox", "interpretable")
        task, splits = problem.task, problem.splits(self.bags)
        bags = np.ones((len(problem), len(splits)), np.int8)
        for bag, split in enumerate(splits):
            bags[split.held, bag] = -1
            bags[split.fitting, bag] = 1
        # Smoothing rounds are not stopped early, so small tables get few, and short steps.
        size = float(np.interp(len(problem), [1000, 4000], [0, 1]))
        settings = {
            "feature_types": ["nominal" if column.categorical else "continuous" for column in problem.schema],
            "objective": OBJECTIVES[task.name].format(power=task.power),
            "interactions": self.pairs,
            "outer_bags": len(splits),
            "learning_rate": self.learning_rate or 0.03 + 0.17 * size,
            "max_rounds": self.max_rounds if (bags < 0).any() else min(self.max_rounds, 200),
            "early_stopping_rounds": self.patience,
            "early_stopping_tolerance": 1e-3,
            "smoothing_rounds": min(round(50 + 150 * size), self.max_rounds // 4),
            "interaction_smoothing_rounds": min(round(5 + 95 * size), self.max_rounds // 4),
            # Without it, the log-odds of a bin that holds one class only grow without bound.
            "reg_lambda": 1.0,
            "max_leaves": 3 if size == 1 else 2,
            "n_jobs": 1,
            "random_state": int(problem.rng.integers(2**31)),
        }
        kind = glassbox.ExplainableBoostingClassifier if task.classifies else glassbox.ExplainableBoostingRegressor
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Missing values detected|All-NaN slice")
            weights = None if (problem.weights == 1).all() else problem.weights
            machine = kind(**settings | dict(self.options or {})).fit(problem.X, problem.y, weights, bags)
        return tables_of(machine, problem.schema, coded=True).scaled(problem.unit, problem.shift)


@parameters
class EBMRegressor(Regressor, _EBM):
    """Main effects and `pairs` pairs, each a step function boosted from shallow trees."""


@parameters
class EBMClassifier(Classifier, _EBM):
    """As `EBMRegressor`, on the log-odds."""
