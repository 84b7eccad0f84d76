"""Share compiled work between threads, in pieces whose results do not depend on the sharing."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

from secondline.core.cores import threads

STEPS_WORTH_A_THREAD = 1_000_000


def in_ranges(work: Callable[[int, int], object], count: int, steps_each: float) -> None:
    """Call `work(first, stop)` on ranges that cover `count` items, each of which takes about so many steps."""
    pieces = min(count, int(count * steps_each / STEPS_WORTH_A_THREAD))
    if pieces < 2 or (pieces := min(pieces, threads())) < 2:
        work(0, count)
        return
    own, *others = pairwise(count * piece // pieces for piece in range(pieces + 1))
    with ThreadPoolExecutor(len(others)) as pool:
        futures = [pool.submit(work, first, stop) for first, stop in others]
        work(*own)
        for future in futures:
            future.result()
