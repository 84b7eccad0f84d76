"""Random streams and thread counts, so that figures do not depend on where work runs."""

import gc
import hashlib
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager


def derive_seed(seed: int, *names: object) -> int:
    """A 31-bit seed (what every model library accepts) for the stream with these names."""
    digest = hashlib.blake2b(repr([seed, *map(str, names)]).encode(), digest_size=4).digest()
    return int.from_bytes(digest, "big") >> 1


def threads() -> int:
    """How many threads compiled code may use. Workers set OMP_NUM_THREADS; a notebook gets every core."""
    from joblib import cpu_count

    return int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or cpu_count())


def one_blas_thread() -> AbstractContextManager[object]:
    """For fitting. NumPy's and SciPy's thread pools spin against each other, and double a logistic fit's time."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


@contextmanager
def without_collector() -> Iterator[None]:
    """For work that makes so many small objects that looking through them for garbage is much of its time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
