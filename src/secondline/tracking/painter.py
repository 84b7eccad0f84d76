"""Draws charts in another process. The renderer holds the interpreter, so no task could be handed out meanwhile."""

import os
import pickle
import subprocess
import sys
from contextlib import suppress

from secondline.charts import still
from secondline.charts.chart import Spec
from secondline.core.faults import Fault


class Painter:
    """The process starts with the first chart, and ends when this one does or `close` is called."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None

    def svg(self, spec: Spec) -> str | None:
        """Nothing, for a chart that Vega-Lite refuses."""
        process = self._process = self._process or subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        assert process.stdin and process.stdout
        try:
            pickle.dump(spec, process.stdin)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (BrokenPipeError, EOFError):
            raise Fault("the process that draws its charts has died") from None

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()


def _paint() -> None:
    # Whatever the renderer prints must not be taken for an answer.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while sys.stdin.buffer.peek():  # type: ignore[union-attr]
        spec, image = pickle.load(sys.stdin.buffer), None
        with suppress(ValueError):
            image = still.svg(spec)
        pickle.dump(image, answers)
        answers.flush()


if __name__ == "__main__":
    _paint()
