"""Numbers as people write them: with decimal commas, thousands separators, currency and percent signs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from secondline.core.arrays import Floats, Mask
from secondline.core.errors import BadInput

NO_NUMBER = (
    *("", "NA", "N/A", "n/a", "na", "NaN", "nan", "NAN", "-nan", "NULL", "null", "Null", "None", "none", "<NA>"),
    *("#N/A", "#NA", "#DIV/0!", "#VALUE!", "#NUM!", "#REF!", "#NULL!", "\\N", "?", ".", "-", "--", "–", "—", "n.a."),
)
"""What stands for an empty cell among numbers or dates. Among labels, most of these can be real."""

_SPACE = " \u00a0\u202f\u2009"
_CODES = "USD|EUR|GBP|CHF|JPY|CAD|AUD|CNY|INR|SEK|NOK|DKK|PLN|BRL|ZAR|kr\\.?|zł"
_CURRENCY = f"(?:US|[ACR])?\\$|[€£¥₹₩₽₺]|{_CODES}"
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def _grammar(mark: str) -> str:
    other = "," if mark == "." else "."
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{other}'’{_SPACE}]\d{{3}})+|[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}})"
    return rf"^[-+]?(?:(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?|[iI]nf(?:inity)?)$"


_GRAMMARS = {mark: _grammar(mark) for mark in ".,"}
_COMPILED = {mark: re.compile(grammar, re.ASCII) for mark, grammar in _GRAMMARS.items()}
_SIGNS = re.compile(f"{_CURRENCY}|[%()]")


def marks_that_fit(cell: str) -> set[str]:
    """The decimal marks under which one cell is a number."""
    bare = _SIGNS.sub("", cell).replace("−", "-").strip().removesuffix("-")
    return {mark for mark, grammar in _COMPILED.items() if grammar.match(bare)}


def evident_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark, if some of these cells need it and none needs the other."""
    needed = {marks.pop() for cell in cells if len(marks := marks_that_fit(cell)) == 1}
    return needed.pop() if len(needed) == 1 else None


def reads_two_ways(cell: str) -> bool:
    """Such as 1.234, which is a thousand times larger with a decimal comma."""
    return bool(_GROUPED.fullmatch(cell.strip()))


@dataclass(frozen=True)
class Numerals:
    """Distinct texts, taken apart into a bare numeral and the signs around it."""

    bare: pa.Array
    fits: dict[str, Mask]
    """For each decimal mark, which texts are numbers under it."""
    percent: Mask
    currencies: set[str]

    @classmethod
    def of(cls, texts: pa.Array) -> "Numerals":
        percent = _mask(pc.ends_with(texts, "%"))
        signs = pc.struct_field(pc.extract_regex(texts, f"(?P<sign>{_CURRENCY})"), [0])
        bare = texts
        if percent.any() or signs.null_count < len(signs):
            bare = pc.replace_substring_regex(texts, f"[{_SPACE}]*(?:{_CURRENCY}|%$)[{_SPACE}]*", "")
        if pc.any(pc.match_substring_regex(bare, r"^[(−]|-$")).as_py():
            bare = pc.replace_substring_regex(bare, r"^(?:\((.+)\)|(.+)-|−(.+))$", r"-\1\2\3")
        fits = {mark: _mask(pc.match_substring_regex(bare, grammar)) for mark, grammar in _GRAMMARS.items()}
        currencies = pc.unique(signs.filter(fits["."] | fits[","])).drop_null()
        return cls(bare, fits, percent, set(currencies.to_pylist()))

    @property
    def numeric(self) -> Mask:
        return self.fits["."] | self.fits[","]

    @property
    def needed_marks(self) -> set[str]:
        return {mark for mark, other in (".,", ",.") if (self.fits[mark] & ~self.fits[other]).any()}

    @property
    def two_ways(self) -> Mask:
        return self.fits["."] & self.fits[","] & _mask(pc.match_substring_regex(self.bare, "[.,]"))

    def whole(self, mark: str) -> bool:
        """Whether every number is written as an integer."""
        fractions = _mask(pc.match_substring_regex(self.bare, f"[{mark}eEiI]")) | self.percent
        return not (fractions & self.fits[mark]).any()

    def values(self, mark: str, percent_as_fraction: bool) -> Floats:
        """NaN for a text that is no number."""
        plain = pc.if_else(self.fits[mark], self.bare, None)
        plain = pc.replace_substring_regex(plain, f"[{',' if mark == '.' else '.'}'’+{_SPACE}]", "")
        plain = pc.replace_substring(plain, ",", ".") if mark == "," else plain
        divisors = np.where(self.percent & percent_as_fraction, 100.0, 1.0)
        # Moving the point in the text gives the very float that 0.123 gives, which dividing 12.3 may not.
        shifted = (divisors > 1) & ~_mask(pc.match_substring_regex(plain, "[eEiI]"))
        if shifted.any():
            suffix, nothing = pa.scalar("e-2", plain.type), pa.scalar("", plain.type)
            plain = pc.if_else(shifted, pc.binary_join_element_wise(plain, suffix, nothing), plain)
        return pc.cast(plain, pa.float64()).to_numpy(zero_copy_only=False) / np.where(shifted, 1.0, divisors)


def _mask(flags: pa.Array) -> Mask:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def require_same_unit(name: str, fractions: Floats, plain: Floats) -> None:
    """For a column that one table writes with percent signs and another without: 12% must not meet 12 as 0.12."""
    sizes = [np.abs(each[np.isfinite(each) & (each != 0)]) for each in (fractions, plain)]
    if all(map(len, sizes)) and np.median(sizes[1]) > 10 * np.median(sizes[0]):
        raise BadInput(
            f"'{name}' holds percentages in one table and far larger plain numbers in another: set `format.percent`."
        )
