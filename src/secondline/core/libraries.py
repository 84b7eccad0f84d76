"""The versions that a report lists, so that a run can be repeated."""

from functools import cache
from importlib.metadata import PackageNotFoundError, version
from platform import python_version

import secondline

_LIBRARIES = (
    *("numpy", "pandas", "scipy", "scikit-learn", "lightgbm", "xgboost", "xgboost-cpu", "numba"),
    *("statsmodels", "interpret-core", "great-expectations", "prefect", "dask", "mlflow"),
)


@cache
def library_versions() -> dict[str, str]:
    versions = {"python": python_version(), "secondline": secondline.__version__}
    for name in _LIBRARIES:
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            continue
    return versions
