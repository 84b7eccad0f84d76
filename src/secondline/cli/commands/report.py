"""`secondline report`."""

from pathlib import Path
from typing import Annotated

import typer

from secondline.cli import ending
from secondline.core.finding import Severity


def command(
    results: Annotated[Path, typer.Argument(metavar="DIR", help="A result folder, or its results.json.")],
    formats: Annotated[
        list[str] | None, typer.Option("--format", help="html (the default), docx, pdf, xlsx or all. Repeatable.")
    ] = None,
    policy: Annotated[Path | None, typer.Option(help="Judge the stored measurements under this policy.")] = None,
    plan: Annotated[
        Path | None, typer.Option(help="Take the purpose, comments and accepted findings from this plan.")
    ] = None,
    template: Annotated[Path | None, typer.Option(help="The team's Word template, for the docx form.")] = None,
    out: Annotated[Path | None, typer.Option(help="Another folder, which also gets a results.json.")] = None,
    fail_on: Annotated[Severity | None, typer.Option(help="Exit with 1 on a finding this severe or worse.")] = None,
) -> None:
    """Render the report again from stored results, without recomputing them."""
    from secondline.report.again import render_again

    again = render_again(results, formats or (), policy=policy, plan=plan, template=template, out=out)
    typer.echo(again.outline.headline)
    for path in again.written:
        typer.echo(f"Wrote {path}")
    for problem in again.problems:
        typer.echo(f"secondline: {problem}", err=True)
    if fail_on and again.outline.record.outcome.crashed:
        raise typer.Exit(ending.STAGE_CRASHED)
    if fail_on and again.outline.record.counting(fail_on):
        raise typer.Exit(ending.FINDING)
