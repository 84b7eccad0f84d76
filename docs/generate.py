"""Rewrite the parts of the manual that the code determines. Run by `make docs`, and checked by a test."""

import inspect
import json
from pathlib import Path

from pydantic_core import to_jsonable_python

import secondline
from secondline.checks.catalogue import built_in_checks, with_resources
from secondline.checks.stages import STAGES

DOCS = Path(__file__).parent
MARK = "<!-- `make docs` writes the rest of this page. -->\n"


def table(header, lines):
    cells = [[" ".join(str(cell).split()).replace("|", "\\|") for cell in line] for line in lines]
    return "".join(f"| {' | '.join(line)} |\n" for line in [header, ["---"] * len(header), *cells])


def kinds():
    text = ""
    for stage in STAGES.values():
        found = {kind.name: kind for check in built_in_checks([stage.name]) for kind in check.kinds}
        lines = [
            (f"`{kind.name}`", kind.size, ", ".join(f"{each:g}" for each in kind.thresholds), kind.advice)
            for kind in found.values()
        ]
        if lines:
            text += f"\n### `{stage.name}`\n\nShare of the false alarms: {100 * stage.false_alarms:g}%.\n\n"
            text += table(["Kind", "Its size is", "Low, medium, high from", "What to do"], lines)
    return text


def checks():
    text, seen = "", set()
    for stage in STAGES.values():
        own = built_in_checks([stage.name])
        text += f"\n## `{stage.name}`\n\n{stage.question}\n\n"
        text += table(["Check", "Title"], [(f"`{check.name}`", check.title) for check in own])
        settings = [
            (f"`{name}`", f"`{key}`", f"`{default(field)}`", field.description or "")
            for name, step in with_resources(own).items()
            if name not in seen
            for key, field in step.settings.model_fields.items()
        ]
        seen.update(with_resources(own))
        text += "\n" + table(["Under `checks`", "Setting", "Default", "Meaning"], settings) if settings else ""
    return text


def functions():
    public = [(name, getattr(secondline, name)) for name in secondline.__all__]
    lines = [(f"`sl.{name}`", inspect.getdoc(each).partition("\n\n")[0]) for name, each in public if name.islower()]
    return "\n" + table(["Function", "Gives"], lines)


def default(field):
    return json.dumps(to_jsonable_python(field.get_default(call_default_factory=True)))


def pages():
    parts = {DOCS / "findings.md": kinds(), DOCS / "checks.md": checks(), DOCS / "python.md": functions()}
    return {path: path.read_text("utf-8").partition(MARK)[0] + MARK + text for path, text in parts.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
