"""Child processes that cannot outlive this one, however it ends."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from secondline.core.errors import BadInput
from secondline.core.faults import Fault
from secondline.pipeline.environment import LOOPBACK

START_SECONDS = 600
Process = subprocess.Popen[bytes]

# The pipe closes when the parent dies, even of SIGKILL. The warden then kills its own process group.
_WARDEN = "import os, sys; sys.stdin.read(); os.killpg(0, 9)"


class ProcessGroup:
    """Its members, and all that they start, write to one log and do not hear the terminal's Ctrl-C."""

    def __init__(self, log: Path) -> None:
        self.log = log
        self._members: list[Process] = []
        self._warden = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _WARDEN],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._warden.communicate()
        for member in self._members:
            member.wait()

    def start(
        self, module: str, *arguments: object, env: Mapping[str, str] | None = None, pass_fds: Sequence[int] = ()
    ) -> Process:
        with self.log.open("ab") as log:
            member = subprocess.Popen(
                [sys.executable, "-m", module, *map(str, arguments)],
                env={**os.environ, **(env or {})},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=pass_fds,
                process_group=self._warden.pid,
            )
        self._members.append(member)
        return member

    def wait_until(self, ready: Callable[[], object], member: Process, what: str) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            if member.poll() is not None or time.monotonic() > deadline:
                raise Fault(f"{what} did not start: see {self.log}.")
            time.sleep(0.05)


def ask_to_stop(members: Sequence[Process], seconds: float) -> None:
    """Give servers a moment to write what they hold. Closing the group ends those that are left."""
    for member in members:
        member.terminate()
    deadline = time.monotonic() + seconds
    for member in members:
        with suppress(subprocess.TimeoutExpired):
            member.wait(max(0, deadline - time.monotonic()))


def listen(port: int = 0, option: str = "") -> socket.socket:
    """A socket on loopback. Port 0 is any that is free."""
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise BadInput(f"Port {port} cannot be used ({cause}): choose another with {option}.") from None
