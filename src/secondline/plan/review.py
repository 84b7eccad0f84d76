"""The keys of a plan that only the report reads."""

from secondline.core.settings import Settings


class ReviewKeys(Settings):
    purpose: str = ""
    """What the model is for."""
