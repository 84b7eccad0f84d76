"""Which unit to start next: the one with the longest way to go, so that no worker is left waiting at the end."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from secondline.checks.execution import Unit
from secondline.checks.step import Resource
from secondline.core.files import write_text

GUESS_FOR_A_PART, GUESS_FOR_A_STEP = 3.0, 1.0
HEAD_START = 6.0
"""Of whole steps over parts. A check's charts are then drawn beside the work, and many like parts end it evenly."""


class Priorities:
    """Lengths are those of the plan's last run, kept in `file`, or else guesses."""

    def __init__(self, steps: Mapping[str, Resource[Any]], file: Path) -> None:
        self._file = file
        self._seconds: dict[str, float] = {}
        with suppress(OSError, ValueError):
            self._seconds = json.loads(file.read_text())
        self._after = dict.fromkeys(steps, 0.0)
        for name, step in reversed(list(steps.items())):
            # Parts may come in several rounds, each of which waits for the one before.
            own = self._seconds.get(name, GUESS_FOR_A_STEP) + (2 * GUESS_FOR_A_PART if step.parts else 0)
            for declared in (*step.needs, *step.wants):
                if declared.name in steps:
                    self._after[declared.name] = max(self._after[declared.name], own + self._after[name])

    def of(self, unit: Unit) -> float:
        if unit.part is None:
            return self._seconds.get(unit.title, GUESS_FOR_A_STEP) + HEAD_START + self._after[unit.step]
        return self._seconds.get(unit.title, GUESS_FOR_A_PART) + GUESS_FOR_A_STEP + self._after[unit.step]

    def note(self, unit: Unit, seconds: float) -> None:
        self._seconds[unit.title] = round(seconds, 2)

    def save(self) -> None:
        write_text(self._file, json.dumps(self._seconds))
