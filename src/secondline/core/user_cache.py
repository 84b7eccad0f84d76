"""The folder for what is slow to make and depends only on a library's release. It never holds a user's data."""

import os
from pathlib import Path

UNUSABLE = (OSError, RuntimeError)
"""What using it raises where the user has no home, or one that cannot be written. Do without it then."""


def user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "secondline")
