"""How one process shares its cores between compiled code, BLAS and pieces of work that run side by side."""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache, lru_cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")

MOST_AT_ONCE = 8
"""Each piece holds its own rows in memory."""
_this_thread = threading.local()


def threads() -> int:
    """How many threads compiled code may use. Workers set OMP_NUM_THREADS; a notebook gets every core."""
    return getattr(_this_thread, "share", 0) or int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or _cores())


def one_blas_thread() -> AbstractContextManager[object]:
    """Our matrices are narrow, and BLAS's idle threads spin on the cores that other pools need."""
    return _pools(len(sys.modules)).limit(limits=1, user_api="blas")


def side_by_side(work: Callable[[Item], Value], items: Iterable[Item], *, safe: bool = True) -> list[Value]:
    """`work` of each item, in their order. Where that is `safe`, several run at once and divide the cores."""
    items = list(items)
    lanes = min(len(items), threads(), MOST_AT_ONCE) if safe else 1
    if lanes < 2:
        return list(map(work, items))
    # Warning filters belong to the process, so one thread may undo another's. Only recording hides them for sure.
    with warnings.catch_warnings(record=True, action="ignore"), one_blas_thread():
        sklearn = sys.modules.get("sklearn")
        given = threads() // lanes, sklearn.get_config() if sklearn else {}
        with ThreadPoolExecutor(lanes, initializer=_start_lane, initargs=given) as pool:
            return list(pool.map(work, items))


def _start_lane(share: int, sklearn_settings: dict[str, Any]) -> None:
    """OpenMP and scikit-learn keep their settings for each thread."""
    _this_thread.share = share
    _pools(len(sys.modules)).limit(limits=share, user_api="openmp")
    if sklearn_settings:
        sys.modules["sklearn"].set_config(**sklearn_settings)


@cache
def _cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


@lru_cache(1)
def _pools(modules_loaded: int) -> Any:
    """Finding the libraries takes milliseconds, and only an import can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
