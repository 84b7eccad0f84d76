"""Set up a local SQLite database quickly, and so that neither a second process nor a kill can leave it half made."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from secondline.core.files import replacing
from secondline.core.user_cache import UNUSABLE, user_cache

_WITHOUT_A_BLANK = (*UNUSABLE, sqlite3.Error)


@dataclass(frozen=True)
class Blank:
    """A new database of one release of a library, kept in the user's cache. Making one takes a hundred migrations."""

    name: str
    clearing: str = ""
    """SQL that removes what the library wrote about the first workspace."""

    def copy_to(self, database: Path) -> bool:
        with suppress(*_WITHOUT_A_BLANK):
            if self._file().stat().st_size:
                _copy(self._file(), database)
        return database.exists()

    def keep(self, database: Path) -> None:
        with suppress(*_WITHOUT_A_BLANK):
            _copy(database, self._file(), self.clearing)

    def _file(self) -> Path:
        return user_cache() / f"{self.name}.db"


@contextmanager
def setting_up(database: Path, blank: Blank) -> Iterator[bool]:
    """Create or migrate it inside the block. Yields whether it was just copied from the blank.

    SQLite does not roll back a migration that was cut off.
    """
    database.parent.mkdir(parents=True, exist_ok=True)
    unfinished = database.with_name(f".{database.name}.unfinished")
    with FileLock(database.with_name(f".{database.name}.lock")):
        if is_new := unfinished.exists() or not database.exists():
            unfinished.touch()
            for suffix in ("", "-journal", "-shm", "-wal"):
                database.with_name(database.name + suffix).unlink(missing_ok=True)
        copied = is_new and blank.copy_to(database)
        yield copied
        if is_new and not copied:
            blank.keep(database)
        unfinished.unlink(missing_ok=True)


def _copy(source: Path, target: Path, afterwards: str = "") -> None:
    with (
        replacing(target) as scratch,
        closing(sqlite3.connect(f"{source.absolute().as_uri()}?mode=ro", uri=True)) as original,
        closing(sqlite3.connect(scratch)) as copy,
    ):
        original.backup(copy)
        # Rebuilding leaves no trace of what was deleted, and fails if the source is damaged.
        copy.executescript(f"{afterwards}; PRAGMA journal_mode = DELETE; VACUUM")
