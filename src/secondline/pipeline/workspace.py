"""The folder that runs share, and which of them are alive in it."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

from secondline.core.errors import BadInput

LOGS_KEPT = 200


@dataclass(frozen=True)
class Workspace:
    root: Path

    @property
    def state(self) -> Path:
        return self.root / ".secondline"

    @property
    def cache(self) -> Path:
        return self.state / "cache"

    @property
    def prefect_home(self) -> Path:
        return self.state / "prefect"

    @property
    def mlruns(self) -> Path:
        return self.root / "mlruns"

    def confined(self, path: str | Path) -> Path:
        """The path, resolved, once it is known to lie among the workspace's own files."""
        resolved = (self.root / path).resolve()
        # Whoever reaches the two UIs can put files in the stores, and loading a model runs code.
        stores = (self.state.resolve(), self.mlruns.resolve())
        if not resolved.is_relative_to(self.root) or any(map(resolved.is_relative_to, stores)):
            raise BadInput(f"{path} lies outside the workspace, which is all that a served run may read.")
        return resolved

    def new_log(self, suffix: str = "") -> Path:
        """Where the log of a run or a service will go. Nothing is made yet."""
        return self.state / "logs" / f"{new_name()}{suffix}.log"

    def trim_logs(self) -> None:
        for old in sorted(self.state.glob("logs/*.log"))[:-LOGS_KEPT]:
            old.unlink(missing_ok=True)

    @contextmanager
    def claim(self, name: str = "") -> Iterator[Path]:
        """A folder for one run. The system drops its lock when the process dies, which tells later runs."""
        folder = self.state / "running" / (name or new_name())
        with self._gate():
            folder.mkdir(parents=True)
            lock = FileLock(folder / "lock")
            lock.acquire()
        try:
            yield folder
        finally:
            with self._gate():
                lock.release()
                shutil.rmtree(folder, ignore_errors=True)

    def claims(self) -> dict[Path, bool]:
        """The folder of each run that has not ended in good order, and whether it is alive."""
        with self._gate():
            return self._claims()

    @contextmanager
    def alone(self) -> Iterator[bool]:
        """Whether no run is alive. None can start until the block ends."""
        with self._gate():
            yield not any(self._claims().values())

    def _claims(self) -> dict[Path, bool]:
        return {folder: _is_locked(folder / "lock") for folder in self.state.glob("running/*")}

    def _gate(self) -> FileLock:
        self.state.mkdir(parents=True, exist_ok=True)
        return FileLock(self.state / "lock")


def new_name() -> str:
    """Unique, and sorts by time."""
    return f"{datetime.now():%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}"


def _is_locked(path: Path) -> bool:
    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True
