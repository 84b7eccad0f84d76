"""How every numba kernel is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def compiled(**options: Any) -> Callable[[Kernel], Kernel]:
    """A kernel releases the GIL, and is kept on disk wherever numba finds a folder that it may write to."""

    def compile_(function: Kernel) -> Kernel:
        try:
            return cast(Kernel, njit(cache=True, nogil=True, **options)(function))
        except RuntimeError:
            # A read-only install without a home folder, as in many containers.
            return cast(Kernel, njit(nogil=True, **options)(function))

    return compile_
