"""Finished work as files, which every worker shares and a later run reuses."""

import mmap
import pickle
from collections.abc import Iterator, Mapping, MutableMapping
from pathlib import Path
from typing import Any

import cloudpickle

from secondline.checks.execution import Address
from secondline.core.files import digest, replacing

_ALIGNMENT = 64


def save(value: Any, path: Path) -> None:
    """Pickle with the arrays laid out behind, so that `load` maps them instead of copying."""
    buffers: list[pickle.PickleBuffer] = []
    body = cloudpickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    with replacing(path) as scratch, scratch.open("wb") as file:
        pickle.dump((body, [buffer.raw().nbytes for buffer in buffers]), file)
        for buffer in buffers:
            file.write(bytes(-file.tell() % _ALIGNMENT))
            file.write(buffer.raw())


def load(path: Path) -> Any:
    with path.open("rb") as file:
        body, sizes = pickle.load(file)
        position, buffers = file.tell(), []
        content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    for size in sizes:
        position += -position % _ALIGNMENT
        buffers.append(content[position : position + size])
        position += size
    return pickle.loads(body, buffers=buffers)


class FileStore(MutableMapping[Address, Any]):
    """Each value is filed under its step's key, which covers all that the value depends on."""

    def __init__(self, folder: Path, keys: Mapping[str, str]) -> None:
        self.folder, self.step_keys = folder, keys
        self._whole_values: dict[Address, Any] = {}

    def path(self, address: Address) -> Path:
        step, part = address
        return self.folder / f"{digest(self.step_keys[step], part)}.pickle"

    def __contains__(self, address: Any) -> bool:
        return self.path(address).exists()

    def __getitem__(self, address: Address) -> Any:
        if address[1] is not None:
            return load(self.path(address))
        if address not in self._whole_values:
            self._whole_values[address] = load(self.path(address))
        return self._whole_values[address]

    def __setitem__(self, address: Address, value: Any) -> None:
        save(value, self.path(address))

    def __delitem__(self, address: Address) -> None:
        self._whole_values.pop(address, None)
        self.path(address).unlink()

    def __iter__(self) -> Iterator[Address]:
        return ((step, None) for step in self.step_keys if (step, None) in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)
