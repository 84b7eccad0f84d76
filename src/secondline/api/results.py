"""Open stored results."""

from os import PathLike
from pathlib import Path

from secondline.core.outcome import Outcome
from secondline.report.folder import read_record
from secondline.report.notebook import present


def read_results(path: str | PathLike[str]) -> Outcome:
    """The Outcome in a result folder or its results.json, with every table. It displays, plots and saves itself."""
    return present(read_record(Path(path)))
