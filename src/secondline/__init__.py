"""Validate a tabular model: what is wrong, where, why and how surely.

Names load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_MODULE_OF = {
    "BadInput": "core.errors",
    "NotApplicable": "core.errors",
    "Finding": "core.finding",
    "Outcome": "core.outcome",
    "Result": "core.result",
    "Case": "case.case",
    "examine": "api.examine",
    "read_results": "api.results",
    "functional_anova": "api.anova",
    "partial_dependence": "api.effects",
    "h_statistics": "api.effects",
    "baseline_shap": "api.attribution",
    "permutation_importance": "api.attribution",
    "perturbation_stability": "api.stability",
    "generalized_df": "api.stability",
    "adverse_action_reasons": "api.reasons",
}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'secondline' has no attribute {name!r}")
    return getattr(import_module(f"secondline.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
