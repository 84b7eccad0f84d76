"""Read each library's trees into one form, still on the library's own input columns."""

from typing import Any

from secondline.trees.readers.native import NativeTrees, Unreadable


def library_of(estimator: Any) -> str:
    """The library whose trees this is, or nothing. It imports none of them."""
    modules = [kind.__module__ for kind in type(estimator).__mro__]
    for library, packages in _PACKAGES.items():
        if any(module.startswith(packages) for module in modules):
            return library
    return ""


def read_trees(estimator: Any) -> NativeTrees:
    from secondline.trees.readers import lightgbm, sklearn, xgboost

    return {"XGBoost": xgboost, "LightGBM": lightgbm, "scikit-learn": sklearn}[library_of(estimator)].read(estimator)


_PACKAGES = {
    "XGBoost": ("xgboost.",),
    "LightGBM": ("lightgbm.",),
    "scikit-learn": (
        "sklearn.tree.",
        "sklearn.ensemble._forest",
        "sklearn.ensemble._gb",
        "sklearn.ensemble._hist_gradient_boosting",
    ),
}
__all__ = ["NativeTrees", "Unreadable", "library_of", "read_trees"]
