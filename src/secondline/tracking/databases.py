"""Set up a local SQLite database so that neither a second process nor a kill can leave it half made."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock


@contextmanager
def setting_up(database: Path) -> Iterator[None]:
    """Create or migrate it inside the block. SQLite does not roll back a migration that was cut off."""
    database.parent.mkdir(parents=True, exist_ok=True)
    unfinished = database.with_name(f".{database.name}.unfinished")
    with FileLock(database.with_name(f".{database.name}.lock")):
        if unfinished.exists():
            for suffix in ("", "-journal", "-shm", "-wal"):
                database.with_name(database.name + suffix).unlink(missing_ok=True)
        if not database.exists():
            unfinished.touch()
        yield
        unfinished.unlink(missing_ok=True)
