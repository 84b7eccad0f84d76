"""Numbers and lists as they read in a sentence."""

import math
import re
from collections.abc import Callable, Iterable

from secondline.core.estimate import Estimate


def number(value: float, digits: int | None = None) -> str:
    """About `digits` significant digits, without an exponent in the usual range. By default 3, and '1.29 billion'."""
    if digits is None and 1e6 <= abs(value) < 1e15:
        thousands = int(math.log10(abs(value))) // 3
        return f"{number(value / 1000**thousands)} {('million', 'billion', 'trillion')[thousands - 2]}"
    digits = digits or 3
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
    figures = [spell(each) for each in (estimate.value, estimate.low, estimate.high)]
    if len(set(figures)) == 1:
        return figures[0]
    if all(re.fullmatch(r"−?0\.[1-9]\d*", each) for each in figures):
        # Rounding drops trailing zeros, and '0.76 (0.728 to 0.793)' reads as less exact than it is.
        decimals = max(len(each.partition(".")[2]) for each in figures)
        figures = [each + "0" * (decimals - len(each.partition(".")[2])) for each in figures]
    return "{} ({} to {})".format(*figures)


def listed(names: Iterable[object], most: int = 6) -> str:
    """'a, b and c'."""
    words = [str(name) for name in names]
    if len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    """'1 row', '1,200 rows'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
