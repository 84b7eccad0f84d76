"""How one process shares its cores between compiled code, BLAS and pieces of work that run side by side."""

import ctypes
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache, lru_cache
from typing import Any, TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")

MOST_AT_ONCE = 8
"""Each piece holds its own rows in memory."""
MOST_CORES_A_PIECE = 4
"""With more cores than this for each piece, the pieces run in turn and their libraries use them all."""
_this_thread = threading.local()


def threads() -> int:
    """How many threads compiled code may use. Workers set OMP_NUM_THREADS; a notebook gets every core."""
    if hasattr(_this_thread, "is_lane"):
        return 1
    return int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or _cores())


def one_blas_thread() -> AbstractContextManager[object]:
    """Our matrices are narrow, and BLAS's idle threads spin on the cores that other pools need."""
    return _pools(len(sys.modules)).limit(limits=1, user_api="blas")


def side_by_side(work: Callable[[Item], Value], items: Iterable[Item], *, safe: bool = True) -> list[Value]:
    """`work` of each item, in their order. Where that is `safe`, several run at once, on one core each."""
    items = list(items)
    lanes = min(len(items), threads(), MOST_AT_ONCE) if safe else 1
    if lanes < 2 or len(items) * MOST_CORES_A_PIECE < threads():
        return list(map(work, items))
    sklearn = sys.modules.get("sklearn")
    pool = ThreadPoolExecutor(lanes, initializer=_start_lane, initargs=(sklearn.get_config() if sklearn else {},))
    futures: list[Future[Value]] = []
    # Warning filters belong to the process, so one thread may undo another's. Only recording hides them for sure.
    with warnings.catch_warnings(record=True, action="ignore"), one_blas_thread(), _one_lightgbm_thread():
        try:
            futures.extend(pool.submit(work, item) for item in items)
            return [future.result() for future in futures]
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            # A piece that outlived this block would later put back the settings that held inside it.
            while running := [future for future in futures if not future.done()]:
                with suppress(KeyboardInterrupt):
                    wait(running)


def _start_lane(sklearn_settings: dict[str, Any]) -> None:
    """OpenMP and scikit-learn keep their settings for each thread."""
    _this_thread.is_lane = True
    _pools(len(sys.modules)).limit(limits=1, user_api="openmp")
    if sklearn_settings:
        sys.modules["sklearn"].set_config(**sklearn_settings)


@contextmanager
def _one_lightgbm_thread() -> Iterator[None]:
    """Each call sets LightGBM's thread count for the whole process, and a fit can crash if that changes under it.

    Only its C interface has the cap that holds the count still.
    """
    if "lightgbm" not in sys.modules:
        yield
        return
    library, before = sys.modules["lightgbm"].basic._LIB, ctypes.c_int()
    library.LGBM_GetMaxThreads(ctypes.byref(before))
    library.LGBM_SetMaxThreads(1)
    try:
        yield
    finally:
        library.LGBM_SetMaxThreads(before)


@cache
def _cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


@lru_cache(1)
def _pools(modules_loaded: int) -> Any:
    """Finding the libraries takes milliseconds, and only an import can add one."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
