"""`secondline init`."""

import re
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from secondline.core.errors import BadInput


def command(
    folder: Annotated[Path, typer.Argument(help="The workspace. Nothing in it is overwritten.")] = Path(),
    data: Annotated[Path | None, typer.Option(help="A table of data. With --test, the training rows.")] = None,
    target: Annotated[str | None, typer.Option(help="The column of outcomes.")] = None,
    model: Annotated[Path | None, typer.Option(help="A fitted model. Without one, the plan trains its own.")] = None,
    scores: Annotated[str | None, typer.Option(help="The column of a model's predictions.")] = None,
    test: Annotated[Path | None, typer.Option(help="The table of hold-out rows.")] = None,
    positive: Annotated[str | None, typer.Option(help="The label of the event, such as `bad`.")] = None,
    name: Annotated[str | None, typer.Option(help="The name of the plan. Default: that of the table.")] = None,
    format: Annotated[list[str] | None, typer.Option(help="A key of `data.format`, as in header=false.")] = None,
) -> None:
    """Make a workspace, with a commented plan whose guesses are shown."""
    from secondline.plan.draft import blank_plan, draft_plan
    from secondline.plan.workspace import require_free, write_workspace

    if (data is None) != (target is None) or (data is None and (model or scores or test or positive or format)):
        raise BadInput("A plan needs both --data and --target.")
    title = name or (data.resolve().name.partition(".")[0] if data else "") or "plan"
    path = folder / "configs" / (re.sub(r"[^\w-]+", "-", title)[:100] + ".yaml")
    require_free(path)
    if data is None or target is None:
        write_workspace(folder, path, blank_plan(title))
        typer.echo(f"Wrote the workspace. Fill in {path}, or run init again with --data and --target.")
        return
    text, guesses = draft_plan(
        title,
        path.parent,
        data,
        target,
        test=test,
        model=model,
        scores=scores,
        positive=positive,
        format=_parsed(format),
    )
    write_workspace(folder, path, text)
    typer.echo(f"Wrote {path}. Please check its guesses:")
    for guess in guesses:
        value = ", ".join(map(str, guess.value)) if isinstance(guess.value, list | dict) else guess.value
        typer.echo(f"  {guess.key}: {value} ({guess.reason})")
    _try_out(path, folder)


def _parsed(settings: list[str] | None) -> dict[str, Any]:
    parsed: dict[str, Any] = {}
    for setting in settings or ():
        key, equals, value = setting.partition("=")
        if not equals:
            raise BadInput(f"--format takes KEY=VALUE, and was given '{setting}'.")
        listed = key in ("columns", "na_values", "as_text")
        parsed[key] = value.split(",") if listed else {"true": True, "false": False}.get(value, value)
    return parsed


def _try_out(path: Path, folder: Path) -> None:
    from secondline.plan.building import build_case
    from secondline.plan.reading import read_plan

    try:
        case = build_case(read_plan(path), path.parent, skip_training=True)
    except BadInput as problem:
        typer.echo(f"\nThe plan needs an edit before it runs. {problem}")
    else:
        if not case.has_train:
            typer.echo("\nEvery row is taken as hold-out. If the model has seen some, give `train` and `test`.")
    move = "" if folder == Path() else f"cd {shlex.quote(str(folder))} && "
    typer.echo(f"\nNext: {move}secondline run {path.relative_to(folder)} --dry-run")
