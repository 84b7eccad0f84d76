"""The life of a process on standby: it imports its program at once, and runs it when the orders come."""

import os
import pickle
import sys
import traceback
from contextlib import suppress
from importlib import import_module
from typing import BinaryIO

from secondline.pipeline.imports import lasting_objects


def stand_by(program: str, orders: BinaryIO) -> None:
    """`program` is a module with a `main`. Until the orders come, nothing is written and nothing is served."""
    # An import that fails here fails again below, where the log takes its traceback.
    with lasting_objects(), suppress(Exception):
        import_module(program)
    log, environment, arguments = pickle.load(orders)
    os.environ.update(environment)
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    try:
        import_module(program).main(*arguments)
    except Exception:
        traceback.print_exc()
        # An ordinary exit would wait for the processes that the program has started.
        os._exit(1)


if __name__ == "__main__":
    stand_by(sys.argv[1], sys.stdin.buffer)
