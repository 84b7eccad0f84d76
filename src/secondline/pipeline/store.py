"""Finished work as files, which every worker shares and a later run reuses."""

import mmap
import os
import pickle
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import cloudpickle

from secondline.checks.execution import Address, Receipt
from secondline.core.files import digest, replacing

_ALIGNMENT = 64
LARGE_BYTES = 20_000_000


def save(value: Any, path: Path, label: Any = None) -> None:
    """Pickle with the arrays laid out behind, so that `load` maps them instead of copying."""
    buffers: list[pickle.PickleBuffer] = []
    body = cloudpickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    blocks = [memoryview(body), *(buffer.raw() for buffer in buffers)]
    with replacing(path) as scratch, scratch.open("wb") as file:
        pickle.dump((label, [block.nbytes for block in blocks]), file)
        for block in blocks:
            file.write(bytes(-file.tell() % _ALIGNMENT))
            file.write(block)


def load(path: Path) -> Any:
    with path.open("rb") as file:
        _, spans = _contents(file)
        content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    body, *buffers = (content[span] for span in spans)
    return pickle.loads(body, buffers=buffers)


def _contents(file: Any) -> tuple[Any, list[slice]]:
    label, sizes = pickle.load(file)
    position, spans = file.tell(), []
    for size in sizes:
        position += -position % _ALIGNMENT
        spans.append(slice(position, position := position + size))
    if position != os.fstat(file.fileno()).st_size:
        raise EOFError(f"{file.name} is cut short.")
    return label, spans


class FileStore(Mapping[Address, Any]):
    """Each unit's value and receipt, filed under its step's key. `loaded` keeps the values of whole steps."""

    def __init__(self, folder: Path, keys: Mapping[str, tuple[str, str]], loaded: dict[Path, Any]) -> None:
        self._folder, self._keys, self._loaded = folder, keys, loaded

    def path(self, address: Address) -> Path:
        step, part = address
        return self._folder / f"{digest(self._keys[step][part is not None], part)}.pickle"

    def keep(self, address: Address, value: Any, receipt: Receipt) -> None:
        save(value, self.path(address), receipt)

    def receipt(self, address: Address) -> Receipt | None:
        """Of the unit, if an earlier run finished it. Asking marks it as recently used."""
        path = self.path(address)
        try:
            with path.open("rb") as file:
                receipt, _ = _contents(file)
            os.utime(path)
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return receipt

    def forget_large_values(self) -> None:
        """Of steps that this store has no key for. Small ones are worth keeping for later units."""
        wanted = {self.path((step, None)) for step in self._keys}
        for path in [path for path in self._loaded if path not in wanted and path.stat().st_size > LARGE_BYTES]:
            del self._loaded[path]

    def __getitem__(self, address: Address) -> Any:
        path = self.path(address)
        if address[1] is not None:
            return load(path)
        if path not in self._loaded:
            self._loaded[path] = load(path)
        return self._loaded[path]

    def __iter__(self) -> Iterator[Address]:
        return ((step, None) for step in self._keys if self.path((step, None)).exists())

    def __len__(self) -> int:
        return sum(1 for _ in self)
