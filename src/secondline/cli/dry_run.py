"""`secondline run --dry-run`: check the plan, the data and the model, and say what a run would do."""

from datetime import date
from pathlib import Path

from rich.table import Table

from secondline.case.case import Case
from secondline.checks.agenda import Agenda
from secondline.checks.schedule import Schedule
from secondline.checks.stages import STAGES
from secondline.cli.terminal import plain_console
from secondline.core.words import counted, listed, number, percent
from secondline.data.sample import Sample
from secondline.plan.building import build_agenda, build_case
from secondline.plan.plan import Plan
from secondline.plan.reach import remote_services
from secondline.plan.reading import read_plan


def dry_run(
    plan_path: Path, as_of: date | None = None, tracking_uri: str | None = None, plan: Plan | None = None
) -> None:
    """Trains nothing, starts no server and writes no file. `plan` takes the place of the one in the file."""
    plan, console = plan or read_plan(plan_path), plain_console()
    agenda = build_agenda(plan, plan_path.parent)
    for service in remote_services(plan):
        console.print(f"Reading from {service}")
    case = build_case(plan, plan_path.parent, as_of=as_of, tracking_uri=tracking_uri, skip_training=True)
    skipped = {name: receipt.reason for name, receipt in Schedule(case, agenda, {}).receipts.items()}
    console.print(_grid(_case_lines(case)), "", _grid(_stage_lines(agenda, skipped)), "")
    count = sum(check.name not in skipped for check in agenda.checks)
    console.print(
        f"The plan, the data and the model fit together. {counted(count, 'check')} would start, and "
        f"{len(agenda.checks) - count} would be skipped. "
        "A check that starts may still find that it has nothing to test, or too few rows."
    )


def _case_lines(case: Case) -> list[tuple[str, str]]:
    task = case.task
    event = f", event '{task.classes[1]}'" if task.name == "binary" else ""
    classes = f", classes {listed(task.classes)}" if task.name == "multiclass" else ""
    inputs = case.model.schema.names
    return [
        ("Model", case.model.description),
        ("Inputs", f"{len(inputs):,}: {listed(inputs, 30)}"),
        ("Target", f"{case.target.name} ({task.name}{event}{classes})"),
        *((f"Sample {name}", _sample_line(case, sample)) for name, sample in case.samples.items()),
        ("Benchmarks", listed(case.benchmarks) or "none"),
        *(("Note", note) for note in case.notes),
    ]


def _sample_line(case: Case, sample: Sample) -> str:
    line = f"{counted(len(sample), 'row')} from {case.origin.sources[sample.name]}"
    if case.task.name == "multiclass":
        return line
    spell = percent if case.task.classifies else number
    means = {"observed": sample.y} if sample.has_outcomes else {}
    means |= {} if case.trained_here else {"predicted": case.predictions[sample.name]}
    return "; ".join([line, *(f"{name} {spell(sample.design.shares @ values)}" for name, values in means.items())])


def _stage_lines(agenda: Agenda, skipped: dict[str, str]) -> list[tuple[str, str]]:
    lines = []
    for stage in STAGES:
        by_reason: dict[str, list[str]] = {"": []}
        for check in (each for each in agenda.checks if each.stage == stage):
            by_reason.setdefault(skipped.get(check.name, ""), []).append(check.name.partition(".")[2])
        texts = [
            f"skip {', '.join(names)}: {reason}" if reason else f"run {', '.join(names)}"
            for reason, names in by_reason.items()
            if names
        ]
        lines += [("" if position else stage, text) for position, text in enumerate(texts or ["not asked for"])]
    return lines


def _grid(lines: list[tuple[str, str]]) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="bold", no_wrap=True)
    grid.add_column(overflow="fold")
    for label, text in lines:
        grid.add_row(label, text, style="dim" if text.startswith(("skip ", "not asked")) else None)
    return grid
