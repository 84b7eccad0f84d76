"""The text of a first plan, with every guess marked as one."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from secondline.core.errors import BadInput, nearest
from secondline.data.options import Format, Wanted
from secondline.data.reading import read_table
from secondline.data.target import infer_target
from secondline.models.adapt import receive
from secondline.models.benchmarks import DEFAULT_BENCHMARKS
from secondline.models.loading import load_file
from secondline.models.signature import Signature
from secondline.plan.guesses import Guess, guess_roles, guess_target

SCHEMA_FILE = "plan.schema.json"
_GUESSING_ROWS = 200_000
_COMMENT_COLUMN = 38


def draft_plan(
    name: str,
    folder: Path,
    data: Path,
    target: str,
    *,
    test: Path | None = None,
    model: Path | None = None,
    scores: str | None = None,
    positive: str | None = None,
    format: Mapping[str, Any] | None = None,
) -> tuple[str, list[Guess]]:
    """The plan for a file in `folder`, and the guesses that it adopts."""
    if model and scores:
        raise BadInput("Give --model or --scores, not both.")
    signature = receive(load_file(model).source).signature if model else Signature()
    named = (target, *filter(None, [scores]))
    frame = read_table(data, Format.parse(dict(format or {}), "--format"), Wanted(named)).frame
    for column in named:
        if column not in frame:
            raise BadInput(f"{data.name} has no column '{column}'.{nearest(column, frame.columns)}")
    if frame[target].nunique() < 2:
        raise BadInput(f"The target '{target}' is constant or empty, so there is nothing to predict.")
    if positive is not None:
        infer_target(target, [frame[target]], None, positive)
    guesses = guess_target(frame[target], signature, positive)
    if missing := int(frame[target].isna().sum()):
        guesses.append(Guess("missing_outcomes", "allow", f"leaves out the {missing:,} rows without an outcome", False))
    features = frame.drop(columns=list(named)).head(_GUESSING_ROWS)
    guesses += guess_roles(features, set(signature.names or ()), can_split=test is None)

    def relative(path: Path) -> str:
        near = path.resolve().is_relative_to(folder.resolve().parent.parent)
        return Path(os.path.relpath(path.resolve(), folder.resolve()) if near else path.resolve()).as_posix()

    files = {"train": data, "test": test} if test else {"path": data}
    given = {key: relative(path) for key, path in files.items()} | ({"format": dict(format)} if format else {})
    source = {"path": relative(model)} if model else {"scores": scores} if scores else {}
    text = _text(name, given | {"target": target}, guesses, source, signature)
    return text, [guess for guess in guesses if guess.adopted and guess.reason]


def blank_plan(name: str) -> str:
    """All commented out, so that `serve` does not take it for a plan until it is filled in."""
    text = _text(
        name, {"path": "../data/FILE.csv", "target": "COLUMN"}, [], {"path": "../data/model.joblib"}, Signature()
    )
    return "".join(line if line.startswith("#") else f"# {line}" for line in text.splitlines(keepends=True))


def _text(
    name: str, given: Mapping[str, Any], guesses: Sequence[Guess], source: Mapping[str, Any], known: Signature
) -> str:
    model = [Guess(key, value, "") for key, value in source.items()]
    if not source:
        model.append(Guess("train", "lightgbm", "no model was given, so this one is trained and reviewed"))
    if known.count is not None:
        model.append(Guess("features", ["COLUMN"], f"its {known.count} inputs in order: it knows no names", False))
    model.append(Guess("monotone", {"COLUMN": "increasing"}, "directions that must hold", False))
    last = [
        Guess("decision", {"threshold": 0.25}, "decline above this prediction", False),
        Guess("benchmarks", list(DEFAULT_BENCHMARKS), "the default", False),
        Guess("stages", ["data", "performance"], "default: all that apply", False),
        Guess("policy", "policy.yaml", "the team's own thresholds", False),
        Guess("own_checks", ["../tasks/own_check.py"], "the team's own checks", False),
        Guess("schedule", "0 6 1 * *", "when `secondline serve` runs it", False),
    ]
    lines = [
        f"# yaml-language-server: $schema={SCHEMA_FILE}",
        "# Paths are relative to this file. Check each line marked as a guess.",
        f"name: {_spelled(name)}",
        "data:",
        *(f"  {key}: {_spelled(value)}" for key, value in given.items()),
        *(_line(guess, "  ") for guess in guesses),
        "model:",
        *(_line(guess, "  ") for guess in model),
        *(_line(guess, "") for guess in last),
    ]
    return "\n".join(lines) + "\n"


def _line(guess: Guess, indent: str) -> str:
    setting = f"{indent}{'' if guess.adopted else '# '}{guess.key}: {_spelled(guess.value)}"
    reason = " ".join(f"{'guess: ' if guess.adopted else ''}{guess.reason}".split())
    return f"{setting:<{_COMMENT_COLUMN}}  # {reason}" if guess.reason else setting


def _spelled(value: Any) -> str:
    """YAML on one line, with quotes around any text that could be read as something else."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_spelled(key)}: {_spelled(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(_spelled, value)) + "]"
    value = value.item() if isinstance(value, np.generic) else value
    plain = isinstance(value, str) and re.fullmatch(r"(\.\./|[A-Za-z_/])[\w./-]*", value, re.ASCII)
    reserved = str(value).lower() in ("true", "false", "null", "yes", "no", "on", "off", "y", "n")
    return str(value) if plain and not reserved else json.dumps(value, ensure_ascii=not str(value).isprintable())
