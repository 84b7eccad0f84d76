"""What other tools do of each check's work. Each module lists its `CONTESTS`."""

from collections.abc import Callable
from dataclasses import dataclass, field

from _studies import MODELS


@dataclass(frozen=True)
class Contest:
    check: str
    peer: str
    """The tool, or "plain" and the libraries of a baseline where no tool has the method."""
    prepare: Callable
    """From a Study to the peer's work, as a function without arguments. Only that function is timed."""
    models: tuple = MODELS
    case: dict = field(default_factory=dict)
    settings: dict = field(default_factory=dict)
    """Keywords of our Case, and settings by check name, that make the two sides' work alike."""
    variant: Callable = lambda study: study
    """From the usual Study to one that the check applies to."""
    times_itself: bool = False
    """The peer runs in another process and returns its own seconds."""
