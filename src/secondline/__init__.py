"""Validate a tabular model: what is wrong, where, why and how surely.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_NAMES_IN = {
    "core.errors": "BadInput NotApplicable",
    "core.finding": "Finding",
    "core.outcome": "Outcome",
    "core.result": "Result",
    "case.case": "Case",
    "api.anova": "functional_anova",
    "api.attribution": "baseline_shap shap_table tree_shap permutation_importance impurity_importance "
    "shapley_effects linear_weights correlations",
    "api.charts": "chart",
    "api.effects": "partial_dependence joint_partial_dependence ice accumulated_local_effects "
    "joint_accumulated_local_effects total_derivative_effects h_statistics h_triples",
    "api.examine": "examine",
    "api.local": "lime linear_region constant_box",
    "api.reasons": "adverse_action_reasons",
    "api.results": "read_results",
    "api.stability": "perturbation_stability generalized_df",
    "api.surrogates": "surrogate_tree tree_rules prediction_map",
}
_MODULE_OF = {name: module for module, names in _NAMES_IN.items() for name in names.split()}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'secondline' has no attribute {name!r}")
    return getattr(import_module(f"secondline.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
