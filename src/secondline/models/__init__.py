"""Model adapters, benchmarks and interpretable estimators.

Every command imports this package, so each name below is loaded on first use.
"""

from importlib import import_module
from typing import Any

_MODULES = {
    "XNNClassifier": "xnn",
    "XNNRegressor": "xnn",
    "FunctionalAnova": "anova",
    "EBMClassifier": "ebm",
    "EBMRegressor": "ebm",
    "GAMITreeClassifier": "gamitree",
    "GAMITreeRegressor": "gamitree",
    "GAMINetClassifier": "gaminet",
    "GAMINetRegressor": "gaminet",
    "MonotoneNetClassifier": "monotone_net",
    "MonotoneNetRegressor": "monotone_net",
    "NotCertified": "monotone_net",
    "Certificate": "certificate",
    "certify": "certificate",
}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.interpretable.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
