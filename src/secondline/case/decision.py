"""How a score becomes a decision."""

from typing import Literal

from secondline.core.settings import Settings


class Decision(Settings):
    threshold: float | None = None
    """Decline above this probability of the event."""
    reference: Literal["all"] | None = None
    """What a declined applicant is compared with."""
