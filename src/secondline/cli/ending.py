"""How the command ends."""

import os
import signal
import sys
from contextlib import suppress
from typing import NoReturn

FINDING, BAD_INPUT, STAGE_CRASHED, UNFINISHED, INTERRUPTED = 1, 2, 3, 4, 130

_abruptly = False


def with_servers() -> None:
    """For a command that starts servers: a request to terminate acts as Ctrl-C, and no exit handler runs.

    Prefect's handlers would spend over a minute trying to reach a server that has gone.
    """
    global _abruptly
    _abruptly = True
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)


def end(status: int) -> NoReturn:
    if not _abruptly:
        sys.exit(status)
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(status)
