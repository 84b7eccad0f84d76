"""Writes to MLflow on a thread of its own, beside the work. After one write fails it tries no more."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from secondline.tracking.run import TrackedRun

T = TypeVar("T")
SECONDS_TO_CLOSE = 3


class Scribe:
    def __init__(self) -> None:
        self._jobs: SimpleQueue[tuple[Future[Any], Callable[..., Any], tuple[Any, ...]]] = SimpleQueue()
        self._tracked: TrackedRun | None = None
        self._failure: Exception | None = None

    def begin(self, tracked: "TrackedRun", is_alive: Callable[[str], bool]) -> None:
        self._tracked = tracked
        self._opened = self.later(tracked.open, is_alive)
        # A daemon, so that a server that does not answer cannot keep the process from ending.
        threading.Thread(target=self._work, daemon=True).start()

    def later(self, job: Callable[..., T], *arguments: object) -> Future[T | None]:
        future: Future[T | None] = Future()
        self._jobs.put((future, job, arguments))
        return future

    def now(self, job: Callable[..., T], *arguments: object) -> T | None:
        """Its value, or nothing if it or an earlier write failed."""
        return self.later(job, *arguments).result()

    def address(self) -> dict[str, str]:
        return self._opened.result() or {}

    def wait(self) -> Exception | None:
        """Until all is written. Returns what failed."""
        self.now(lambda: None)
        return self._failure

    def abandon(self, status: str) -> None:
        """Drop what is not yet written, and close the run if that can be done in a moment."""
        self._failure = self._failure or InterruptedError()
        closing = threading.Thread(target=self._close, args=[status], daemon=True)
        closing.start()
        closing.join(SECONDS_TO_CLOSE)

    def _close(self, status: str) -> None:
        if self._tracked and self.address():
            with suppress(Exception):
                self._tracked.close(status)

    def _work(self) -> None:
        while True:
            future, job, arguments = self._jobs.get()
            try:
                future.set_result(None if self._failure else job(*arguments))
            except Exception as error:
                self._failure = error
                future.set_result(None)
