"""The levels of a column that names rows or customers, of which there may be millions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

_AT_ONCE = 10_000


@dataclass(frozen=True, eq=False)
class PackedTexts(Sequence[str]):
    """Texts in one buffer. As Python strings they take four times the memory, in every process."""

    array: pa.Array

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, which: Any) -> Any:
        return self.array[which].to_pylist() if isinstance(which, slice) else self.array[which].as_py()

    def __iter__(self) -> Iterator[str]:
        for start in range(0, len(self), _AT_ONCE):
            yield from self[start : start + _AT_ONCE]
