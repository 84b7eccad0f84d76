"""Trouble that lies outside the input: a service that is down, a full disk, a lost cluster."""

import re

from secondline.core.urls import without_passwords


class Fault(Exception):
    """The run could not finish. The message is one line that names the cause."""


def cause_of(error: BaseException) -> str:
    """An error in a few words that are safe to print. The innermost one is the plainest."""
    while inner := error.__cause__ or (None if error.__suppress_context__ else error.__context__):
        error = inner
    words = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    words = re.sub(r"^\[Errno \d+] ", "", words)
    return without_passwords(next(iter(words.strip().splitlines()), type(error).__name__))[:300].rstrip(".")
