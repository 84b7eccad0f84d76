"""Child processes that cannot outlive this one, however it ends."""

import os
import pickle
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Self

import psutil

from secondline.core.errors import BadInput
from secondline.core.faults import Fault
from secondline.pipeline import standby
from secondline.pipeline.environment import LOOPBACK

START_SECONDS = 600
FORKS = sys.platform == "linux"
"""The system libraries of macOS do not survive a fork."""

# The pipe closes when the parent dies, even of SIGKILL. The warden then kills its own process group.
_WARDEN = "import os, sys; sys.stdin.read(); os.killpg(0, 9)"


@dataclass(frozen=True)
class Standby:
    """A process that imports its libraries while this one checks the input."""

    process: psutil.Process
    orders: IO[bytes]
    log: Path
    env: dict[str, str]

    def begin(self, *arguments: object) -> psutil.Process:
        """Have it call its program's `main`, with any variables that the model's code has set here meanwhile."""
        self.log.parent.mkdir(parents=True, exist_ok=True)
        # Whoever waits for it will say that it has ended.
        with suppress(BrokenPipeError), self.orders:
            pickle.dump((self.log, dict(os.environ) | self.env, arguments), self.orders)
        return self.process


class ProcessGroup:
    """Its members, and all that they start, write to one log and do not hear the terminal's Ctrl-C."""

    def __init__(self, log: Path) -> None:
        self.log = log
        self._members: list[psutil.Process] = []
        self._warden = subprocess.Popen(
            [sys.executable, "-I", "-S", "-c", _WARDEN],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        # A process that a model forks, such as a pool's, would otherwise keep the pipe open and the group alive.
        assert self._warden.stdin
        os.register_at_fork(after_in_child=self._warden.stdin.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._warden.returncode is None:
            self._warden.communicate()
        while self._members:
            self._members.pop().wait()

    def start(self, module: str, *arguments: object, env: Mapping[str, str] | None = None) -> psutil.Process:
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            return self._spawn([module, *map(str, arguments)], env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def stand_by(self, program: str, env: Mapping[str, str] | None = None, pass_fds: Sequence[int] = ()) -> Standby:
        silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        member = self._spawn([standby.__name__, program], env, stdin=subprocess.PIPE, pass_fds=pass_fds, **silent)
        return Standby(member, member.stdin, self.log, dict(env or {}))

    def fork(self, program: str) -> Standby:
        """As `stand_by`, but it inherits what is imported here. Call it before any thread or any user's code runs."""
        if not FORKS:
            return self.stand_by(program)
        reading, writing = os.pipe()
        sys.stdout.flush()
        if not (pid := os.fork()):
            try:
                os.close(writing)
                self._join_as_fork()
                standby.stand_by(program, os.fdopen(reading, "rb"))
            finally:
                os._exit(1)
        os.close(reading)
        self._members.append(psutil.Process(pid))
        return Standby(self._members[-1], os.fdopen(writing, "wb"), self.log, {})

    def wait_until(self, ready: Callable[[], object], member: psutil.Process, what: str) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not ready():
            if has_ended(member) or time.monotonic() > deadline:
                raise Fault(f"{what} did not start: see {self.log}.")
            time.sleep(0.02)

    def _spawn(self, command: list[str], env: Mapping[str, str] | None, **streams: Any) -> psutil.Popen:
        environment = {**os.environ, **(env or {})}
        member = psutil.Popen(
            [sys.executable, "-m", *command], env=environment, process_group=self._warden.pid, **streams
        )
        self._members.append(member)
        return member

    def _join_as_fork(self) -> None:
        os.setpgid(0, self._warden.pid)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        with open(os.devnull, "r+b") as nothing:
            for stream in range(3):
                os.dup2(nothing.fileno(), stream)


def has_ended(member: psutil.Process) -> bool:
    return not psutil.wait_procs([member], timeout=0)[1]


def own_memory(pid: int | None) -> int:
    """Without the pages of mapped files, which the system can drop at will."""
    with suppress(psutil.Error):
        memory = psutil.Process(pid).memory_info()
        return memory.rss - getattr(memory, "shared", 0)
    return 0


def ask_to_stop(members: Sequence[psutil.Process], seconds: float) -> None:
    """Give servers a moment to write what they hold. Closing the group ends those that are left."""
    for member in members:
        with suppress(psutil.NoSuchProcess):
            member.terminate()
    psutil.wait_procs(members, timeout=seconds)


def listen(port: int = 0, option: str = "") -> socket.socket:
    """A socket on loopback. Port 0 is any that is free."""
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise BadInput(f"Port {port} cannot be used ({cause}): choose another with {option}.") from None
