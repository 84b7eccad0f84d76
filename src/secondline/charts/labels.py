"""Make labels and figures fit a chart."""

import math
import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from secondline.core.words import number

_MOST_DECIMALS = 6
_JAVASCRIPT_WORD = re.compile(
    r"if|constructor|to(Locale)?String|valueOf|hasOwnProperty|isPrototypeOf|propertyIsEnumerable|__\w+__"
)
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def printable(text: str) -> str:
    """XML, and so SVG and Word, has no place for most control characters."""
    return _UNPRINTABLE.sub("\ufffd", text)


def harmless(text: str) -> str:
    """Vega takes a few words for JavaScript's own, even in quotes. A character that takes no room prevents that."""
    return text + "\u200b" if _JAVASCRIPT_WORD.fullmatch(text) else text.replace("\u2028", " ").replace("\u2029", " ")


def shortened(text: str, most: int) -> str:
    """Cut from the middle, since long names tend to differ at their ends."""
    if len(text) <= most:
        return text
    tail = (most - 1) // 2
    return f"{text[: most - 1 - tail]}…{text[-tail:]}"


def wrapped(text: str, width: int, most_lines: int = 3) -> list[str]:
    """Broken between words, or after an underscore. What does not fit is cut before the last line."""
    lines = [""]
    for piece in re.findall(rf"(?:[<>≤≥] )?[^ _]{{1,{width}}}_? ?|_ ?", " ".join(text.split())):
        if len(lines[-1] + piece.rstrip()) > width and lines[-1]:
            lines.append("")
        lines[-1] += piece
    lines = [line.rstrip() for line in lines]
    if len(lines) > most_lines:
        lines = [*lines[: most_lines - 1], "…" + text[-(width - 1) :]] if most_lines > 1 else [shortened(text, width)]
    return [harmless(line) for line in lines]


def fitted(labels: pd.Series, width: int, most_lines: int = 1) -> pd.Series:
    """Labels broken into lines. Those that differed stay distinct, by characters that take no room."""
    texts = labels.map(str).astype(object)
    shown: dict[str, str] = {}
    taken: set[str] = set()
    for text in texts.unique():
        fit = "\n".join(wrapped(text, width, most_lines))
        while fit in taken:
            fit += "\u200b"
        taken.add(fit)
        shown[text] = fit
    return texts.map(shown).astype(object)


def speller(values: pd.Series, percent: bool = False, digits: int = 3) -> Callable[[float], str]:
    """Spell a column's figures with one number of decimals, so that they compare at a glance.

    Where none is negative, as in shares and counts, a small one is not passed off as zero.
    """
    finite = np.abs(values.to_numpy(dtype=float, na_value=np.nan))
    finite = finite[np.isfinite(finite)]
    counts = bool((finite == finite.round()).all())
    factor, sign = unit(0 if counts else finite.max(initial=0), percent)
    scaled = finite * factor
    largest = scaled.max(initial=0) or 1.0
    whole = bool((scaled == scaled.round()).all())
    decimals = 0 if whole else max(0, digits - 1 - math.floor(math.log10(largest * (1 - 1e-9))))
    decimals = min(decimals, 1 if largest >= 1 else 3) if percent else decimals
    never_negative = not (values < 0).any()

    def spell(value: float) -> str:
        if pd.isna(value):
            return ""
        if never_negative and decimals <= _MOST_DECIMALS and 0 < value * factor < 0.5 * 10**-decimals:
            return f"< {fixed(10**-decimals, decimals)}{sign}"
        return fixed(value * factor, decimals) + sign

    return spell


def unit(largest: float, percent: bool) -> tuple[float, str]:
    """The factor and the sign with which to print figures of this size."""
    if percent:
        return 100, "%"
    return (1e-9, "B") if 1e9 <= largest < 1e13 else (1e-6, "M") if 1e6 <= largest < 1e9 else (1, "")


def fixed(value: float, decimals: int) -> str:
    if decimals > _MOST_DECIMALS or not abs(value) < 1e12:
        return number(value)
    return f"{round(value, decimals) + 0.0:,.{decimals}f}".replace("-", "−")
