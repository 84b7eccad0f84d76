"""What a check measures."""

import hashlib
import re
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from secondline.core.estimate import Estimate
from secondline.core.finding import Severity
from secondline.core.showing import Shown

Claim = Literal["defect", "observation", "negligible"]


@dataclass(frozen=True)
class Suspicion:
    """One tested hypothesis, before it is judged.

    A check lists every test that it made, significant or not, since the judge corrects for their number.
    A check that lists only the best of a search corrects that p-value itself.
    """

    kind: str
    features: tuple[str, ...]
    size: Estimate
    """In the unit that the kind defines. Larger is worse."""
    p_value: float | None
    """None for a fact that was counted, not inferred."""
    sentence: str
    table: str = ""
    """The table of the same Result that holds the evidence."""
    advice: str = ""
    """What to try next, where it is more particular than the kind's own advice."""
    claim: Claim = "defect"
    """An observation is never more than `info`. `negligible` is observed when even the upper end of the
    size's interval is below the policy's lowest threshold."""
    ceiling: Severity = Severity.HIGH
    """The most severe that it may be graded, where circumstances soften it."""


@dataclass
class Result(Shown):
    """Scalars, tidy tables and suspicions: no figures and no library objects."""

    metrics: dict[str, float | Estimate] = field(default_factory=dict)
    """Keys are relative to the stage. Build any that holds a user's text with `metric_key`."""
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """Aggregates, which get circulated. Columns have fixed names: users' text goes in the cells."""
    suspicions: list[Suspicion] = field(default_factory=list)
    rows: int = 0
    """How many rows the tables rest on, unless a table has a `rows` column."""
    notes: list[str] = field(default_factory=list)
    """Sentences about this run: what was sampled, left out or approximated."""
    inconclusive: str = ""
    """Why the rows were too few to tell, so that no finding is not read as a pass."""
    row_tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    """One line for each row of data. These stay in the result folder."""
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    """Steps and values, logged to MLflow as stepped metrics. Keyed as `metrics`."""


def metric_key(*parts: object) -> str:
    """A dotted key that MLflow accepts. Parts that had to change get a digest, so that they stay distinct."""
    return ".".join(_key_part(str(part)) for part in parts)


def _key_part(text: str) -> str:
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", text)[:60]
    if safe and safe == text:
        return text
    return f"{safe}-{hashlib.blake2b(text.encode(), digest_size=3).hexdigest()}"
