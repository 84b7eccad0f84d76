"""`secondline reasons`."""

from pathlib import Path
from typing import Annotated

import typer

from secondline.core.errors import BadInput

_REFERENCE = (
    "What applicants are compared with: all, just_accepted, accepted, boundary, or a training row's position. "
    "Default: the plan's, else all."
)
_IDENTIFIER = "A column of the applicants to copy to their reasons."
_MOST = "The most reasons for each decline. Default: the plan's, else 4."


def command(
    plan: Annotated[Path, typer.Argument(help="The plan's YAML file.")],
    applicants: Annotated[Path, typer.Option(help="A table with the model's inputs. It needs no target.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write.")] = Path("reasons.csv"),
    reference: Annotated[str | None, typer.Option(help=_REFERENCE)] = None,
    identifier: Annotated[str | None, typer.Option("--identifier", "--id", help=_IDENTIFIER)] = None,
    most_reasons: Annotated[int | None, typer.Option(min=1, help=_MOST)] = None,
    by_feature: Annotated[bool, typer.Option("--by-feature", help="Rank single features, not groups.")] = False,
) -> None:
    """Write the principal reasons for each declined applicant. No server is started."""
    from secondline.api.reasons import override
    from secondline.plan.applicants import read_applicants
    from secondline.plan.building import build_case
    from secondline.plan.reach import plan_paths
    from secondline.plan.reading import read_plan
    from secondline.reasons.notices import notices
    from secondline.reasons.principal import require_decisions
    from secondline.reasons.spreadsheet import write_csv

    settings = read_plan(plan)
    _require_fit_to_write(out, [plan, applicants, *plan_paths(settings, plan.parent)])
    case = build_case(settings, plan.parent)
    chosen = int(reference) if reference and reference.isdecimal() else reference
    override(case, {} if by_feature else None, reference=chosen, identifier=identifier, most_reasons=most_reasons)
    require_decisions(case)
    read = read_applicants(applicants, settings.model_copy(update={"decision": case.decision}), case)
    found = notices(read, settings.seed)
    try:
        write_csv(found.table, out)
    except OSError as error:
        raise BadInput(f"{out} cannot be written: {error.strerror}.") from error
    typer.echo("\n".join([*found.summary, f"Reasons  {out}"]))
    for warning in found.warnings:
        typer.echo(f"secondline: {warning}", err=True)


def _require_fit_to_write(out: Path, inputs: list[Path]) -> None:
    if out.is_dir() or out.suffix.lower() in (".xlsx", ".xls", ".parquet"):
        raise BadInput(f"--out must name a CSV file, and {out} is none.")
    if out.resolve() in {path.resolve() for path in inputs}:
        raise BadInput(f"--out would overwrite {out}, which this command reads.")
