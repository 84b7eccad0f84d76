"""Keep private values out of errors, which libraries word with whatever value they stumbled on."""

import re
from dataclasses import replace

import numpy as np

from secondline.case.case import Case
from secondline.checks.execution import Receipt
from secondline.core.outcome import Status
from secondline.core.urls import without_passwords

HIDDEN = "[private]"
LONGEST_LINE, MOST_LINES = 500, 200
_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[ T][\d:.]+)?")
_CUT_SHORT = re.compile(r"[^\s'\"][^'\"\n]*?(?=\.\.\.)")
_FRAME = re.compile(r'\s*File "')


def scrubbed(receipt: Receipt, case: Case) -> Receipt:
    if receipt.status is not Status.FAILED:
        return receipt
    return replace(receipt, reason=scrub(receipt.reason, case), trace=scrub(receipt.trace, case))


def scrub(text: str, case: Case) -> str:
    """The text, cut to a readable length, without passwords or any value of a private column."""
    lines = [_shortened(line) for line in without_passwords(text).splitlines()[-MOST_LINES:]]
    worded = [position for position, line in enumerate(lines) if not _FRAME.match(line)]
    words = "\n".join(lines[position] for position in worded)
    for name in sorted(name for name in case.private if name in case.schema):
        column = case.schema[name]
        if column.categorical:
            words = _without_labels(words, [str(level).strip() for level in column.levels])
        elif column.kind == "datetime":
            words = _DATE.sub(HIDDEN, words)
        else:
            words = _without_numbers(words, np.concatenate([sample.column(name) for sample in case.samples.values()]))
    for position, line in zip(worded, words.split("\n"), strict=False):
        lines[position] = line
    return "\n".join(lines)


def _shortened(line: str) -> str:
    return line if len(line) <= LONGEST_LINE else line[:LONGEST_LINE] + "..."


def _without_labels(text: str, labels: list[str]) -> str:
    for label in sorted((label for label in labels if label and label in text), key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(label)}(?![^\W_])", HIDDEN, text)
    # pandas shortens long values, which leaves their beginnings.
    for before in set(_CUT_SHORT.findall(text)):
        ends = tuple(before[start:] for start in range(max(0, len(before) - 100), len(before) - 3))
        if whole := next((label for label in labels if label.startswith(ends)), None):
            text = text.replace(next(end for end in ends if whole.startswith(end)) + "...", HIDDEN)
    return text


def _without_numbers(text: str, values: np.ndarray) -> str:
    written = list(set(_NUMBER.findall(text)))
    private = {each for each, hit in zip(written, np.isin(np.array(written, float), values), strict=True) if hit}
    return _NUMBER.sub(lambda match: HIDDEN if match[0] in private else match[0], text)
