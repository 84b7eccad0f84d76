"""Import large libraries quickly, and once for all the processes of a run."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from secondline.core.runtime import without_collector

_SHARED = ("prefect.task_engine", "prefect_dask", "sklearn.ensemble")
_OWN = ("flow", "tasks", "worker")
_FOR_WORKERS = ("lightgbm", "xgboost", "numba")


@contextmanager
def lasting_objects() -> Iterator[None]:
    """Imports make a million objects that never die. Spare the collector from looking at them, now and later."""
    with without_collector():
        try:
            yield
        finally:
            gc.freeze()


def import_shared() -> None:
    """What both the command and the workers use."""
    with lasting_objects():
        from secondline.checks.catalogue import built_in_checks

        built_in_checks()
        for module in (*_SHARED, *(f"{__package__}.{name}" for name in _OWN)):
            import_module(module)


def import_for_workers() -> None:
    """What every worker of a default run would otherwise import for itself."""
    with lasting_objects():
        for module in _FOR_WORKERS:
            import_module(module)
