"""Whatever docs/methods.md names exists."""

import ast
import inspect
import re
from pathlib import Path

import secondline as sl
from secondline import models
from secondline.checks.catalogue import built_in_checks

DOCS = Path(__file__).parents[2] / "docs"
TABLE = (DOCS / "methods.md").read_text("utf-8").split("## The methods")[1].split("\n## ")[0]
ROWS = [line.split("|")[1:-1] for line in TABLE.splitlines() if line.startswith("| ") and "**" not in line][1:]


def test_every_method_has_a_way_in_a_source_and_a_test():
    assert len(ROWS) > 80
    for method, check, python, slide, origin, test in ROWS:
        assert python.strip() and (slide + origin).strip() and "[test_" in test, method
        assert check.strip() or "sl.examine" not in python, method


def test_the_checks_exist():
    named = {name for row in ROWS for name in re.findall("`(.+?)`", row[1])}
    assert named and not named - {check.name for check in built_in_checks()}


def test_the_functions_exist_and_take_those_arguments():
    for call in (each for row in ROWS for each in re.findall("`(.+?)`", row[2])):
        module, name, argument = re.fullmatch(r"(sl|models)\.(\w+)(?:\((\w+)=.+\))?", call).groups()
        parameters = inspect.signature(getattr({"sl": sl, "models": models}[module], name)).parameters
        assert argument is None or argument in parameters, call


def test_the_tests_exist():
    for row in ROWS:
        name, path = re.fullmatch(r" \[(\w+)\]\((.+)\) ", row[5]).groups()
        defined = {getattr(node, "name", "") for node in ast.parse((DOCS / path).read_text("utf-8")).body}
        assert name in defined, f"docs/methods.md names {name}, which {path} lacks"
