"""The largest inputs that are accepted. Each lies well above real use, and docs/data.md states them."""

from secondline.core.errors import BadInput

MOST_BYTES = 16 * 2**30
"""Of one file or folder, after decompression."""
MOST_COLUMNS = 10_000
MOST_LEVELS = 100_000
"""Of a category that is examined. Identifiers, groups and ignored columns may have any number."""
MOST_CLASSES = 200


def require_size(size: int, source: object) -> None:
    if size > MOST_BYTES:
        raise BadInput(f"{source} holds more than the limit of {MOST_BYTES / 2**30:g} GiB: validate on a sample of it.")


def require_width(columns: int, source: object) -> None:
    if columns > MOST_COLUMNS:
        raise BadInput(f"{source} has {columns:,} columns, and the limit is {MOST_COLUMNS:,}.")
