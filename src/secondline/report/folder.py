"""The result folder."""

import json
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from datetime import datetime
from functools import partial
from hashlib import sha256
from pathlib import Path

from secondline.checks.execution import attempt
from secondline.checks.step import Check
from secondline.core.errors import BadInput
from secondline.core.files import file_digest, replacing
from secondline.report.forms import FORMS, Report
from secondline.report.record import Record
from secondline.report.stored.charts import packed_charts, unpacked_charts
from secondline.report.stored.reading import from_json
from secondline.report.stored.writing import to_json

RESULTS, REPORT, ROWS = "results.json", "report.html", "rows"
CHARTS = "charts.json.gz"
_LEDGER = ".written.json"
"""The fingerprint of each file as it was written here, to tell whether someone has edited it since."""
_EDITABLE = [f"report.{form}" for form in FORMS if form != "html"]


def write_folder(
    record: Record, folder: Path, own_checks: Sequence[Check] = (), plan_folder: Path = Path()
) -> list[str]:
    """Write the results, the reports and the row-level tables. Returns a sentence for whatever a user should know.

    A form that cannot be made does not cost the results. `plan_folder` is where the plan's paths start.
    """
    record.adopt(own_checks)
    files = {RESULTS: to_json(record).encode()}
    for check, result in record.outcome.results.items():
        files |= {f"{ROWS}/{check}.{name}.parquet": t.to_parquet(index=False) for name, t in result.row_tables.items()}
    wanted = record.review.report
    report = Report(record, wanted.template and plan_folder / wanted.template)
    problems = []

    def add(form: str) -> None:
        files[f"report.{form}"] = report.render(form)

    for form in dict.fromkeys(["html", *wanted.formats]):
        if reason := attempt(partial(add, form)).reason:
            problems.append(f"report.{form} could not be made. {reason.removeprefix('BadInput: ')}")
    if REPORT in files:
        problems += report.outline.problems
        files[CHARTS] = packed_charts(report.outline)
    return problems + publish(files, folder, new_run=True)


def publish(files: Mapping[str, bytes], folder: Path, *, new_run: bool = False) -> list[str]:
    """Put files in the folder. None takes an earlier one's place until all are written, and the first does so last.

    A new run removes what the last one wrote and it does not. A document that someone has edited or signed
    is kept under another name, and a sentence says so.
    """
    ledger = _read_ledger(folder)
    earlier = [*ledger, REPORT, *_EDITABLE] if new_run and (folder / RESULTS).exists() else []
    leaving = [name for name in dict.fromkeys([*files, *earlier]) if (folder / name).is_file()]
    edited = [name for name in leaving if name in _EDITABLE and file_digest(folder / name) != ledger.get(name)]
    ledger = ({} if new_run else ledger) | {name: sha256(content).hexdigest() for name, content in files.items()}
    with ExitStack() as pending:
        for name, content in {**files, _LEDGER: json.dumps(ledger).encode()}.items():
            pending.enter_context(replacing(folder / name)).write_bytes(content)
        kept = [_set_aside(folder / name) for name in edited]
    for name in set(leaving) - set(files):
        (folder / name).unlink(missing_ok=True)
    return kept


def read_record(path: Path) -> Record:
    """From a result folder, or from its results.json."""
    file = path / RESULTS if path.is_dir() else path
    try:
        record = from_json(file.read_bytes(), str(file))
    except OSError as error:
        raise BadInput(f"The results {file} cannot be read: {error.strerror}.") from error
    record.first_drawings = unpacked_charts(file.with_name(CHARTS), record)
    return record


def _read_ledger(folder: Path) -> dict[str, str]:
    """Only names of the folder's own files, since a folder may come from anyone."""
    own = {REPORT, CHARTS, *_EDITABLE, *(f"{ROWS}/{path.name}" for path in (folder / ROWS).glob("*.parquet"))}
    with suppress(OSError, ValueError):
        return {name: digest for name, digest in json.loads((folder / _LEDGER).read_bytes()).items() if name in own}
    return {}


def _set_aside(path: Path) -> str:
    stamp = f"{datetime.fromtimestamp(path.stat().st_mtime):%Y%m%d}-{file_digest(path)[:6]}"
    kept = path.replace(path.with_name(f"{path.stem}.edited-{stamp}{path.suffix}"))
    return f"{path.name} had been edited, and is kept as {kept.name}."
