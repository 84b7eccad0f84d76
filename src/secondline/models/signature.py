"""What a fitted model remembers of the data that it was fitted on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from secondline.data.typing import Known
from secondline.stats.task import TaskName


@dataclass(frozen=True)
class Signature:
    names: tuple[str, ...] | None = None
    """Its inputs, in order and as it spells them."""
    count: int | None = None
    """The number of inputs of a model that was fitted on a bare array."""
    known: Mapping[Any, Known] = field(default_factory=dict)
    """Its categorical inputs, by name or, for a bare array, by position."""
    classes: tuple[Any, ...] = ()
    """In the order of its outputs. They are 0, 1, ... where it keeps no labels."""
    task: TaskName | None = None
    """What its loss implies."""
    unused: frozenset[str] = frozenset()
    """Inputs that it drops at once, and that the data may therefore lack."""
    respelled: bool = False
    """Whether its library replaces the punctuation in names."""
