"""The result folder."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from secondline.checks.step import Check
from secondline.core.errors import BadInput
from secondline.core.files import replacing
from secondline.report.html import render_html
from secondline.report.record import Record
from secondline.report.stored.reading import from_json
from secondline.report.stored.writing import to_json

RESULTS, REPORT, ROWS = "results.json", "report.html", "rows"


def write_folder(
    record: Record, folder: Path, own_checks: Sequence[Check] = (), plan_folder: Path = Path()
) -> list[str]:
    """Write the results, the report and the row-level tables. Returns a sentence for whatever could not be shown.

    Nothing takes the place of an earlier run's files until all is written.
    """
    record.adopt(own_checks)
    files = {RESULTS: to_json(record).encode(), REPORT: render_html(record).encode()}
    for check, result in record.outcome.results.items():
        for name, table in result.row_tables.items():
            files[f"{ROWS}/{check}.{name}.parquet"] = table.to_parquet(index=False)
    write_together(files, folder)
    return []


def write_together(files: dict[str, bytes], folder: Path) -> None:
    """The first file is replaced last."""
    with ExitStack() as pending:
        for name, content in files.items():
            pending.enter_context(replacing(folder / name)).write_bytes(content)


def read_record(path: Path) -> Record:
    """From a result folder, or from its results.json."""
    file = path / RESULTS if path.is_dir() else path
    try:
        return from_json(file.read_bytes(), str(file))
    except OSError as error:
        raise BadInput(f"The results {file} cannot be read: {error.strerror}.") from error
