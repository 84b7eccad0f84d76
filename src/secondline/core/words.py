"""Numbers and lists as they read in a sentence."""

import math
from collections.abc import Callable, Iterable

from secondline.core.estimate import Estimate


def number(value: float, digits: int = 3) -> str:
    """About `digits` significant digits, without an exponent in the usual range."""
    if not math.isfinite(value):
        return "unknown" if math.isnan(value) else ("∞" if value > 0 else "−∞")
    plain = 10 ** (digits - 1) <= abs(value) < 1e15
    return (f"{value:,.0f}" if plain else f"{value + 0.0:.{digits}g}").replace("-", "−")


def percent(share: float) -> str:
    return f"{number(100 * share, digits=3 if 0.99 < abs(share) < 1 else 2)}%"


def with_interval(estimate: Estimate, spell: Callable[[float], str] = number) -> str:
    """'31% (27% to 35%)'."""
    if math.isnan(estimate.low):
        return spell(estimate.value)
    return f"{spell(estimate.value)} ({spell(estimate.low)} to {spell(estimate.high)})"


def listed(names: Iterable[object], most: int = 6) -> str:
    """'a, b and c'."""
    words = [str(name) for name in names]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    """'1 row', '1,200 rows'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
