"""A model as it came from its file or registry."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from secondline.core.errors import BadInput
from secondline.core.files import digest, file_digest


@dataclass(frozen=True)
class Loaded:
    source: Any
    fingerprint: str
    """Changes whenever the model's content does."""
    version_clash: str = ""
    registered: tuple[str, str] | None = None
    """The name and version in MLflow's registry."""


def fingerprint_of(files: Sequence[Path]) -> str:
    """That of a single file is its SHA-256, which its sender can confirm."""
    for file in files:
        if not file.is_file():
            raise BadInput(f"There is no file at {file}.")
    digests = list(dict.fromkeys(map(file_digest, files)))
    return digests[0] if len(digests) == 1 else digest(digests)
