"""The result folder."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from secondline.checks.execution import attempt
from secondline.checks.step import Check
from secondline.core.errors import BadInput
from secondline.core.files import replacing
from secondline.report.forms import Report
from secondline.report.record import Record
from secondline.report.stored.reading import from_json
from secondline.report.stored.writing import to_json

RESULTS, REPORT, ROWS = "results.json", "report.html", "rows"


def write_folder(
    record: Record, folder: Path, own_checks: Sequence[Check] = (), plan_folder: Path = Path()
) -> list[str]:
    """Write the results, the reports and the row-level tables. Returns a sentence for whatever could not be shown.

    A form that cannot be made does not cost the results. `plan_folder` is where the plan's paths start.
    """
    record.adopt(own_checks)
    files = {RESULTS: to_json(record).encode()}
    for check, result in record.outcome.results.items():
        files |= {f"{ROWS}/{check}.{name}.parquet": t.to_parquet(index=False) for name, t in result.row_tables.items()}
    wanted = record.review.report
    report = Report(record, wanted.template and plan_folder / wanted.template)
    problems = list(report.outline.problems)

    def add(form: str) -> None:
        files[f"report.{form}"] = report.render(form)

    for form in dict.fromkeys(["html", *wanted.formats]):
        if reason := attempt(lambda form=form: add(form)).reason:  # type: ignore[misc]
            problems.append(f"report.{form} could not be made. {reason.removeprefix('BadInput: ')}")
    earlier = _earlier_files(folder)
    write_together(files, folder)
    for path in earlier - {folder / name for name in files}:
        path.unlink(missing_ok=True)
    return problems


def write_together(files: Mapping[str, bytes], folder: Path) -> None:
    """Nothing takes the place of an earlier file until all are written. The first is replaced last."""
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


def _earlier_files(folder: Path) -> set[Path]:
    """What an earlier run left, and would pass for this one's. A document may have been edited, so it stays."""
    return {folder / REPORT, *(folder / ROWS).glob("*.*.*.parquet")} if (folder / RESULTS).exists() else set()
