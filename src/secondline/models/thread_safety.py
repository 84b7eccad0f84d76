"""Which estimators can be fitted and asked for predictions by several threads at once."""

from typing import Any

import numpy as np

from secondline.models.wrappers import is_a, library_of

LIBRARIES = ("sklearn", "lightgbm", "xgboost", "secondline")
PLAIN = (str, bytes, int, float, slice, range, np.generic, np.ufunc, type(None))


def is_thread_safe(value: Any) -> bool:
    """Only if every step and setting comes from a library known to be. A team's own code may keep any state."""
    if isinstance(value, dict):
        return all(map(is_thread_safe, value.values()))
    if isinstance(value, list | tuple | set):
        return all(map(is_thread_safe, value))
    if isinstance(value, type):
        return value.__module__ in ("builtins", "numpy")
    if isinstance(value, np.ndarray):
        return is_thread_safe(value.tolist())
    # libsvm and liblinear draw from one random stream for the whole process. A search's grid may name them too.
    if type(value).__module__.startswith("sklearn.svm") or (isinstance(value, str) and value == "liblinear"):
        return False
    if isinstance(value, PLAIN) or library_of(value) == "pandas":
        return True
    if library_of(value) not in LIBRARIES:
        return False
    # This wraps a linear SVM unless it is given another estimator.
    if is_a(value, "CalibratedClassifierCV") and value.estimator is None:
        return False
    settings = value.get_params(deep=False) if hasattr(value, "get_params") else getattr(value, "__dict__", {})
    return is_thread_safe(settings)
