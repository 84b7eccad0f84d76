"""Render stored results again. The run's own results.json is evidence, and is never rewritten."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from secondline.core.errors import BadInput
from secondline.plan.reading import read_plan, read_policy
from secondline.report.folder import CHARTS, RESULTS, publish, read_record
from secondline.report.forms import FORMS, Report, known_forms
from secondline.report.outline.whole import Outline
from secondline.report.stored.charts import packed_charts
from secondline.report.stored.writing import to_json


@dataclass(frozen=True)
class Rendered:
    outline: Outline
    written: list[Path]
    problems: list[str]


def render_again(
    results: Path,
    formats: Sequence[str] = (),
    *,
    policy: Path | None = None,
    plan: Path | None = None,
    template: Path | None = None,
    out: Path | None = None,
) -> Rendered:
    asked = [name.strip().lower() for given in formats for name in given.split(",")]
    forms = known_forms(FORMS if "all" in asked else asked)
    record, home = read_record(results), results if results.is_dir() else results.parent
    if policy:
        record = record.under(read_policy(policy), policy.name)
    if plan:
        record = record.reviewed(read_plan(plan))
    wanted = record.review.report
    forms = forms or known_forms(["html", *(wanted.formats if plan else ()), *(["docx"] if template else ())])
    if "docx" in forms and wanted.template and not template:
        if not plan:
            raise BadInput(f"The run's plan names the template {wanted.template}: give --plan or --template.")
        template = plan.parent / wanted.template
    folder = out or home
    elsewhere = folder.resolve() != home.resolve()
    if elsewhere and (folder / RESULTS).exists():
        _require_same_run(folder, record.created, record.name)
    report = Report(record, template)
    files = {RESULTS: to_json(record).encode(), CHARTS: packed_charts(report.outline)} if elsewhere else {}
    files |= {f"report.{form}": report.render(form) for form in forms}
    try:
        kept = publish(files, folder)
    except OSError as error:
        raise BadInput(f"The report cannot be written to {folder}: {error.strerror}.") from error
    return Rendered(report.outline, [folder / name for name in files if name != CHARTS], report.outline.problems + kept)


def _require_same_run(folder: Path, created: str, name: str) -> None:
    there = read_record(folder)
    if (there.created, there.name) != (created, name):
        raise BadInput(f"{folder} holds the results of another run. Choose another folder for --out.")
