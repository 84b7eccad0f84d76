"""When two spellings are the same label."""

import unicodedata
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any


def trimmed(label: Any) -> str:
    """Without the padding and the quotes around it."""
    text = str(label).strip()
    quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return text[1:-1].strip() if quoted else text


def folded(label: Any) -> str:
    """The same for labels that differ only in case, spacing, quotes or a closing full stop."""
    if isinstance(label, float) and label.is_integer():
        label = int(label)
    text = " ".join(unicodedata.normalize("NFKC", trimmed(label)).casefold().split())
    return text.removesuffix(".") or text


def label_order(label: Any) -> tuple[int, float, str, str]:
    """Numbers by value, then text in an order that its spelling does not change."""
    return (0, label, "", "") if isinstance(label, int | float) else (1, 0, folded(label), str(label))


class LabelFinder:
    """Finds a label among known ones: as it is, then trimmed, then folded, then as the number that it spells."""

    def __init__(self, known: Sequence[Any]) -> None:
        self.known = known

    def find(self, label: Any) -> int | None:
        if label in self._exact:
            return self._exact[label]
        position = self._trimmed.get(trimmed(label), self._folded.get(folded(label)))
        if position is not None:
            return position
        # '01' and '1' stay two labels: only a real number is matched by its value.
        return self._exact.get(_value(label)) if isinstance(label, str) else self._valued.get(label)

    @cached_property
    def _exact(self) -> dict[Hashable, int]:
        return self._index(lambda label: label)

    @cached_property
    def _trimmed(self) -> dict[Hashable, int]:
        return self._index(trimmed)

    @cached_property
    def _folded(self) -> dict[Hashable, int]:
        return self._index(folded)

    @cached_property
    def _valued(self) -> dict[Hashable, int]:
        return self._index(_value)

    def _index(self, key: Callable[[Any], Hashable]) -> dict[Hashable, int]:
        return {key(self.known[position]): position for position in reversed(range(len(self.known)))}


def _value(label: Any) -> float:
    try:
        return float(trimmed(label))
    except ValueError:
        return float("nan")


def name_key(name: Any) -> str:
    """The same for column names that differ only in case, quotes, or spaces against underscores."""
    return folded(name).replace(" ", "_")
