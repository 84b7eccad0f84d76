"""Rewrite the parts of the manual that the code determines. Run by `make docs`, and checked by a test.

A page marks such a part with `<!-- generated: WRITER ARGUMENT... -->` and `<!-- end -->`.
"""

import inspect
import json
import re
import textwrap
from enum import Enum
from pathlib import Path
from typing import Literal, get_args, get_origin, get_type_hints

import typer
from pydantic_core import to_jsonable_python

import secondline
import secondline.models
from secondline.checks.catalogue import built_in_checks, with_resources
from secondline.checks.stages import STAGES
from secondline.cli.app import app
from secondline.core.settings import Settings
from secondline.plan.plan import Plan
from secondline.plan.review import ReviewKeys
from secondline.plan.service import ServiceKeys

DOCS = Path(__file__).parent
PART = re.compile(r"<!-- generated: (?P<call>.*?) -->\n(?P<text>.*?)<!-- end -->", re.DOTALL)
OBSERVATION, UNWRITTEN = "*Observation.*", "WRITE HERE WHAT IT MEANS."
COMMANDS = typer.main.get_command(app).commands


def table(header, lines):
    cells = [[" ".join(str(cell).split()).replace("|", "\\|") for cell in line] for line in lines]
    return "\n".join(f"| {' | '.join(line)} |" for line in [header, ["---"] * len(header), *cells])


def filled(text, indent=""):
    return textwrap.fill(text, 120, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)


def types_in(annotation):
    yield annotation
    for part in get_args(annotation):
        yield from types_in(part)


def plan_sections(section=Plan):
    """Every class of settings that a plan can hold, by name."""
    found = {section.__name__: section}
    for field in section.model_fields.values():
        for part in types_in(field.annotation):
            if isinstance(part, type) and issubclass(part, Settings):
                found |= plan_sections(part)
    return found


def with_choices(meaning, annotation):
    choices = []
    for part in types_in(annotation):
        if get_origin(part) is Literal:
            choices += get_args(part)
        elif isinstance(part, type) and issubclass(part, Enum):
            choices += list(part)
    if all(f"`{each}`" in meaning for each in choices):
        return meaning
    return f"{meaning} Choices: {', '.join(f'`{each}`' for each in choices)}."


def described(field):
    """A setting's default and its meaning."""
    meaning = with_choices(field.description or "", field.annotation)
    if field.is_required():
        return "Required", meaning
    default = field.get_default(call_default_factory=True)
    if isinstance(default, Settings) or default in (None, "", (), [], {}):
        return "", meaning
    default = to_jsonable_python(default)
    return f"`{default if isinstance(default, str) else json.dumps(default)}`", meaning


def keys(_, name):
    """The plan's own keys come in three tables."""
    parts = {"ReviewKeys": ReviewKeys, "ServiceKeys": ServiceKeys}
    fields = (plan_sections() | parts)[name].model_fields
    elsewhere = {key for part in parts.values() for key in part.model_fields} if name == "Plan" else ()
    lines = [(f"`{key}`", *described(field)) for key, field in fields.items() if key not in elsewhere]
    yield table(["Key", "Default", "Meaning"], lines)


def options(_, name):
    command, lines = COMMANDS[name], []
    for each in command.params:
        label = ", ".join(each.opts) if each.param_type_name == "option" else each.metavar or each.name.upper()
        given = "" if each.default in (None, False) else f"`{each.default}`"
        meaning = with_choices(each.help, get_type_hints(command.callback)[each.name])
        lines.append((f"`{label}`", "Required" if each.required else given, meaning))
    yield filled(command.help)
    yield table(["Argument or option", "Default", "Meaning"], lines)


def stages(_):
    lines = [
        (f"[`{stage.name}`](#{stage.name})", stage.title, stage.question, f"{100 * stage.false_alarms:g}%")
        for stage in STAGES.values()
    ]
    yield table(["Stage", "In the report", "Asks", "Share of the false alarms"], lines)


def kinds(before):
    """What each kind means is written by hand under its heading, and is carried over from the page as it was."""
    meanings = dict(re.findall(r"### `(\w+)`\n\n(.*?)\n\n- \*\*Size", before, re.DOTALL))
    for stage in STAGES.values():
        yield f"## `{stage.name}`"
        for kind in {kind.name: kind for check in built_in_checks([stage.name]) for kind in check.kinds}.values():
            meaning = meanings.get(kind.name, UNWRITTEN)
            low, medium, high = (f"{each:f}".rstrip("0").rstrip(".") for each in kind.thresholds)
            grading = f"**Graded:** low from {low}, medium from {medium}, high from {high}."
            if meaning.startswith(OBSERVATION):
                grading = f"**Threshold:** {low}."
            facts = [f"**Size:** {kind.size}.", grading, f"**What to do:** {kind.advice}"]
            yield from (f"### `{kind.name}`", meaning, "\n".join(filled(f"- {fact}", "  ") for fact in facts))


def checks(_):
    seen = set()
    for stage in STAGES.values():
        own = built_in_checks([stage.name])
        yield f"## `{stage.name}`"
        yield table(["Check", "What it asks, and how to read it"], [(f"`{each.name}`", each.about) for each in own])
        settings = [
            (f"`{name}`", f"`{key}`", *described(field))
            for name, step in with_resources(own).items()
            if name not in seen
            for key, field in step.settings.model_fields.items()
        ]
        seen.update(with_resources(own))
        if settings:
            yield table(["Under `checks`", "Setting", "Default", "Meaning"], settings)


def signature(name, function):
    """Without annotations, which would triple its length."""
    given = inspect.signature(function).parameters.values()
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in given])
    return f"```text\n{textwrap.fill(f'{name}{bare}', 110, subsequent_indent='    ')}\n```"


def functions(_, *names):
    for name in names:
        function = getattr(secondline, name)
        yield from (f"### `sl.{name}`", signature(f"sl.{name}", function), inspect.getdoc(function))


def other_functions(before):
    """Those that no other part of the page shows, so that a new one is never left out."""
    shown = {name for part in PART.finditer((DOCS / "python.md").read_text("utf-8")) for name in part["call"].split()}
    yield from functions(before, *(name for name in secondline.__all__ if name.islower() and name not in shown))


def estimators(_):
    for name in secondline.models.__all__:
        if name.endswith(("Classifier", "Regressor")) or name.islower():
            yield signature(name, getattr(secondline.models, name))


WRITERS = {
    each.__name__: each for each in (keys, options, stages, kinds, checks, functions, other_functions, estimators)
}


def rewritten(part):
    writer, *arguments = part["call"].split()
    paragraphs = WRITERS[writer](part["text"], *arguments)
    return "\n\n".join([f"<!-- generated: {part['call']} -->", *paragraphs, "<!-- end -->"])


def pages():
    texts = {path: path.read_text("utf-8") for path in sorted(DOCS.glob("*.md"))}
    return {path: PART.sub(rewritten, text) for path, text in texts.items() if PART.search(text)}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
