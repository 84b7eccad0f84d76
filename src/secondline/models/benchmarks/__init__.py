"""The opponents that a model under review is measured against."""

import warnings
from collections.abc import Iterable, Mapping
from importlib import import_module

from secondline.core.cores import one_blas_thread
from secondline.core.errors import BadInput, nearest
from secondline.core.schema import Schema
from secondline.data.sample import Sample
from secondline.models.benchmarks.search import Fitted, Search
from secondline.stats.task import Task

# Title, and the function that tunes it: imported on first use, since each brings a large library.
_BENCHMARKS = {
    "linear": ("Linear model", "linear:tune"),
    "random_forest": ("Random forest", "forest:tune"),
    "lightgbm": ("LightGBM", "boosting:tune_lightgbm"),
    "xgboost": ("XGBoost", "boosting:tune_xgboost"),
    "ffnn": ("Feedforward network", "network:tune"),
}
# Title, and the stem of the estimators' names in `secondline.models`.
INTERPRETABLE = {
    "ebm": ("EBM", "EBM"),
    "gaminet": ("GAMI-Net", "GAMINet"),
    "gamitree": ("GAMI-Tree", "GAMITree"),
    "xnn": ("xNN", "XNN"),
    "monotone_net": ("Monotone network", "MonotoneNet"),
}
_BENCHMARKS |= INTERPRETABLE
DEFAULT_BENCHMARKS = ("linear", "random_forest", "lightgbm", "xgboost", "ffnn")


def title_of(name: str) -> str:
    return _BENCHMARKS[name][0]


def known_benchmarks(names: Iterable[str]) -> tuple[str, ...]:
    """The names without repeats, once each is known to exist."""
    names = tuple(dict.fromkeys(names))
    for name in names:
        if name not in _BENCHMARKS:
            hint = nearest(name, _BENCHMARKS) or f" Choose from {', '.join(_BENCHMARKS)}."
            raise BadInput(f"There is no model called '{name}'.{hint}")
    return names


def fit_benchmark(
    name: str, train: Sample, schema: Schema, task: Task, seed: int, monotone: Mapping[str, str] | None = None
) -> Fitted:
    """Tune on a validation part of `train`, then fit all of it with the chosen settings."""
    if name in INTERPRETABLE:
        from secondline.models.benchmarks.interpretable import fit

        return fit(INTERPRETABLE[name][1], train, schema, task, seed, monotone or {})
    module, _, function = _BENCHMARKS[name][1].partition(":")
    search = Search(train, schema, task, seed)
    tune = getattr(import_module(f"{__name__}.{module}"), function)
    # Trials that fail to converge are only poor candidates.
    with warnings.catch_warnings(action="ignore"), one_blas_thread():
        tune(search)
        return search.finish()
