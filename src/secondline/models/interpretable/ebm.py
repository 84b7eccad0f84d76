"""InterpretML's Explainable Boosting Machine, kept as tables so that it predicts with NumPy alone."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from numbers import Real
from typing import Any

import numpy as np
from joblib import parallel_config
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from secondline.core.arrays import Floats, Ints
from secondline.core.cores import threads
from secondline.core.errors import import_extra
from secondline.core.schema import Column, Schema
from secondline.models.interpretable.anova import AdditiveEstimator
from secondline.models.interpretable.axes import Axis
from secondline.models.interpretable.effects import Additive, Effect, Located
from secondline.models.interpretable.estimator import Classifier, Regressor, parameters
from secondline.models.interpretable.problem import Problem
from secondline.models.interpretable.products import strongest_products

OBJECTIVES = {
    "binary": "log_loss",
    "regression": "rmse",
    "poisson": "poisson_deviance",
    "gamma": "gamma_deviance",
    "tweedie": "tweedie_deviance:variance_power={power}",
}
MOST_PAIRED, ROWS_TO_RANK = 50, 5000
BY_FEATURE = {"interactions", "exclude", "feature_names", "feature_types", "monotone_constraints"}
"""Options that refer to all the features, so that the pairs cannot be fitted on a few."""


def tables_of(machine: Any, schema: Schema, coded: bool) -> Additive:
    """A fitted InterpretML model of main effects and pairs. `coded` says that it saw levels as their codes."""

    # Pairs that share a feature share its axis, so that rows are placed on it once.
    @cache
    def axis_of(feature: int, level: int) -> tuple[Axis, list[int]]:
        binnings = machine.bins_[feature]
        return _axis(schema[feature], binnings[min(level, len(binnings)) - 1], coded)

    effects = []
    for term, scores in zip(machine.term_features_, machine.term_scores_, strict=True):
        axes = []
        for side, feature in enumerate(term):
            axis, bins = axis_of(feature, len(term))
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
        splits = problem.splits(self.bags)
        bags = np.ones((len(problem), len(splits)), np.int8)
        for bag, split in enumerate(splits):
            bags[split.held, bag] = -1
            bags[split.fitting, bag] = 1
        if len(problem.schema) <= MOST_PAIRED or not self.pairs or BY_FEATURE & set(self.options or ()):
            return self._boosted(problem, bags).scaled(problem.unit, problem.shift)
        # InterpretML would score every pair in every bag, which takes minutes for 500 features.
        mains = self._boosted(problem, bags, interactions=0)
        margin = mains.margin(problem.X)
        paired = _worth_pairing(problem, mains, margin)
        narrow = replace(problem, schema=Schema(tuple(problem.schema[j] for j in paired)), X=problem.X[:, paired])
        pairs = self._boosted(narrow, bags, margin, exclude="mains")
        renumbered = (replace(each, term=tuple(paired[j] for j in term)) for term, each in pairs.effects.items())
        whole = Additive.of(mains.intercept + pairs.intercept, [*mains.effects.values(), *renumbered])
        return whole.scaled(problem.unit, problem.shift)

    def _boosted(self, problem: Problem, bags: Ints, margin: Floats | None = None, **stage: Any) -> Additive:
        """What InterpretML adds to `margin`."""
        glassbox, task = import_extra("interpret.glassbox", "interpretable"), problem.task
        # Smoothing rounds visit every feature, useless or not, so small tables get few and wide ones none.
        size, wide = float(np.interp(len(problem), [1000, 4000], [0, 1])), len(problem.schema) > MOST_PAIRED
        settings = {
            "feature_types": ["nominal" if column.categorical else "continuous" for column in problem.schema],
            "objective": OBJECTIVES[task.name].format(power=task.power),
            "interactions": self.pairs,
            "outer_bags": bags.shape[1],
            "max_bins": 256 if wide else 1024,
            "learning_rate": self.learning_rate or 0.03 + 0.17 * size,
            "max_rounds": self.max_rounds if (bags < 0).any() else min(self.max_rounds, 200),
            "early_stopping_rounds": self.patience,
            "early_stopping_tolerance": 1e-3,
            "smoothing_rounds": 0 if wide else min(round(50 + 150 * size), self.max_rounds // 4),
            "interaction_smoothing_rounds": min(round(5 + 95 * size), self.max_rounds // 4),
            # Without it, the log-odds of a bin that holds one class only grow without bound.
            "reg_lambda": 1.0,
            "max_leaves": 3 if size == 1 else 2,
            "n_jobs": threads(),
            "random_state": int(problem.rng.integers(2**31)),
        }
        kind = glassbox.ExplainableBoostingClassifier if task.classifies else glassbox.ExplainableBoostingRegressor
        # Processes take longer to start than most bags take to fit, so only a user's own `n_jobs` starts any.
        with warnings.catch_warnings(), parallel_config(prefer=None if "n_jobs" in (self.options or ()) else "threads"):
            warnings.filterwarnings("ignore", "Missing values detected|All-NaN slice")
            weights = None if (problem.weights == 1).all() else problem.weights
            machine = kind(**settings | stage | dict(self.options or {}))
            return tables_of(machine.fit(problem.X, problem.y, weights, bags, margin), problem.schema, coded=True)


def _worth_pairing(problem: Problem, mains: Additive, margin: Floats) -> list[int]:
    """The features of the products that stand out, and then those with the largest main effects."""
    rows = np.arange(len(problem))
    products = strongest_products(problem.X, rows, problem.derivatives(margin, rows)[0], MOST_PAIRED // 5)
    some = Located(problem.X[:: -(-len(rows) // ROWS_TO_RANK)])
    strongest = sorted(mains.effects, key=lambda term: -mains.effects[term].at(some).std())
    return sorted(list(dict.fromkeys(feature for term in (*products, *strongest) for feature in term))[:MOST_PAIRED])


@parameters
class EBMRegressor(Regressor, _EBM):
    """Main effects and `pairs` pairs, each a step function boosted from shallow trees."""


@parameters
class EBMClassifier(Classifier, _EBM):
    """As `EBMRegressor`, on the log-odds."""
