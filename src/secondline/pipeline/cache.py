"""The size of the cache."""

import os
from pathlib import Path

from pydantic import ByteSize, TypeAdapter, ValidationError

from secondline.core.errors import BadInput
from secondline.pipeline.workspace import Workspace

LIMIT_VARIABLE, DEFAULT_LIMIT = "SECONDLINE_CACHE_LIMIT", "5GB"


def cache_limit() -> int:
    given = os.environ.get(LIMIT_VARIABLE) or DEFAULT_LIMIT
    try:
        return TypeAdapter(ByteSize).validate_python(given)
    except ValidationError:
        raise BadInput(f"{LIMIT_VARIABLE} is '{given}', which is not a size such as 5GB.") from None


def cached_files(workspace: Workspace) -> dict[Path, int]:
    """Their sizes, with the most recently used first."""
    found = {path: path.stat() for path in workspace.cache.glob("*")}
    return {path: found[path].st_size for path in sorted(found, key=lambda path: -found[path].st_mtime)}


def trim(workspace: Workspace, limit: int) -> bool:
    """Remove what was used longest ago. A live run may need anything, so it is left to the last one to end."""
    with workspace.alone() as alone:
        total = 0
        for path, size in cached_files(workspace).items() if alone else ():
            half_written = path.name.startswith(".")
            total += 0 if half_written else size
            if half_written or total > limit:
                path.unlink()
        return alone
