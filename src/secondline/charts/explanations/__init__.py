"""A chart for the table of each explanation method. The report and the Python functions share them.

Each takes the lines of one output: see `by_output` for a table of several classes.
"""

from secondline.charts.explanations.common import by_output
from secondline.charts.explanations.effects import (
    EXTRAPOLATES,
    accumulated_effects,
    accumulated_pair,
    ice,
    interactions,
    leaf_effects,
    outside_the_data,
    pair,
    partial_dependence,
    total_derivative,
)
from secondline.charts.explanations.importance import (
    correlations,
    impurity,
    linear_weights,
    permutation,
    rankings,
    shapley_effects,
)
from secondline.charts.explanations.rows import (
    MOST_DOTS,
    constant_box,
    contributions,
    lime,
    linear_region,
    prediction_map,
    rules,
    surrogate,
)

__all__ = [
    "EXTRAPOLATES",
    "MOST_DOTS",
    "accumulated_effects",
    "accumulated_pair",
    "by_output",
    "constant_box",
    "contributions",
    "correlations",
    "ice",
    "impurity",
    "interactions",
    "leaf_effects",
    "lime",
    "linear_region",
    "linear_weights",
    "outside_the_data",
    "pair",
    "partial_dependence",
    "permutation",
    "prediction_map",
    "rankings",
    "rules",
    "shapley_effects",
    "surrogate",
    "total_derivative",
]
