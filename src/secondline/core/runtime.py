"""Random streams that do not depend on where work runs, and a pause of the garbage collector."""

import gc
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager


def derive_seed(seed: int, *names: object) -> int:
    """A 31-bit seed (what every model library accepts) for the stream with these names."""
    digest = hashlib.blake2b(repr([seed, *map(str, names)]).encode(), digest_size=4).digest()
    return int.from_bytes(digest, "big") >> 1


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
