"""Dates in their usual spellings."""

import re
from collections.abc import Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = f"(?:{'|'.join(_MONTHS)})[a-z]*\\.?"
_CLOCK = r"(?:(?:[ T:]|, )(?P<clock>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?) ?(?P<half>[ap]m)?(?P<zone>z|utc|[-+]\d\d:?\d\d)?)?"
_YEAR, _WEEKDAY = r"(?P<year>\d{4}|\d\d)", r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_EITHER_ORDER = rf"(?P<day>\d\d?)[-/.] ?(?P<month>\d\d?)[-/.] ?{_YEAR}"
_SPELLINGS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    _EITHER_ORDER,
    rf"{_WEEKDAY}(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[-/ ]?(?P<month>{_MONTH})[-/, ]*{_YEAR}",
    rf"{_WEEKDAY}(?P<month>{_MONTH})[- ](?P<day>\d\d?)(?:st|nd|rd|th)?[-, ]+{_YEAR}",
    r"(?P<year>(?:19|20)\d\d)[-/](?P<month>0[1-9]|1[0-2])(?P<day>)",
    rf"(?P<month>{_MONTH}|\d\d?)[-/ ](?P<year>(?:19|20)\d\d)(?P<day>)",
)
_PATTERNS = {spelling: f"(?i)^{spelling}{_CLOCK}$" for spelling in _SPELLINGS}
_CENTURY_TURN = 69
"""As in POSIX: 68 is 2068, and 69 is 1969."""


def looks_like_date(cell: str) -> bool:
    return any(re.match(pattern, cell) for pattern in _PATTERNS.values())


class Dates:
    """Distinct texts, taken apart into year, month, day and time of day."""

    def __init__(self, texts: pa.Array) -> None:
        self.texts = texts
        found, left = [], pd.RangeIndex(len(texts))
        for spelling, pattern in _PATTERNS.items():
            parts = pc.extract_regex(texts.take(left.to_numpy()), pattern)
            matched = parts.is_valid().to_numpy(zero_copy_only=False)
            frame = pa.Table.from_struct_array(parts.drop_null()).to_pandas().set_axis(left[matched])
            found.append(frame.assign(either=spelling == _EITHER_ORDER))
            left = left[~matched]
        self.parts = pd.concat(found)

    @property
    def evident_orders(self) -> set[bool]:
        """True if some text can only have its day first, and False if some can only have its month first."""
        first, second = self._either_order()
        return {order for order, days in ((True, first), (False, second)) if (days > 12).any()}

    @property
    def two_ways(self) -> Sequence[int]:
        """The texts whose date depends on the order of day and month."""
        first, second = self._either_order()
        return first.index[(first != second) & (first <= 12) & (second <= 12)].tolist()

    def values(self, day_first: bool) -> pd.Series:
        """NaT for a text that is no date. Times with a zone are given in UTC."""
        parts = self.parts
        swapped = parts["either"] & (not day_first)
        day, month = parts["day"].mask(swapped, parts["month"]), parts["month"].mask(swapped, parts["day"])
        month = month.str[:3].str.lower().replace({name: str(n) for n, name in enumerate(_MONTHS, 1)})
        year = parts["year"]
        year = year.mask(year.str.len() == 2, ("19" + year).where(year >= str(_CENTURY_TURN), "20" + year))
        clock = parts["clock"].replace("", "0:00")
        hour, half = clock.str.replace(":.*", "", regex=True).astype(int), parts["half"].str.lower()
        hour = hour.where(half == "", hour % 12 + 12 * (half == "pm"))
        stamp = year + "-" + month.str.zfill(2) + "-" + day.replace("", "1").str.zfill(2)
        stamp += "T" + hour.astype(str).str.zfill(2) + clock.str.replace(r"^\d+", "", regex=True)
        stamp += parts["zone"].str.replace("(?i)^(z|utc)?$", "Z", regex=True)
        moments = pd.to_datetime(stamp, format="ISO8601", utc=True, errors="coerce")
        return moments.dt.tz_localize(None).dt.as_unit("us").reindex(range(len(self.texts)))

    def _either_order(self) -> tuple[pd.Series, pd.Series]:
        either = self.parts[self.parts["either"]]
        return either["day"].astype(int), either["month"].astype(int)
