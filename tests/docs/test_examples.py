"""Every block of the manual runs or is checked, unless it is marked as one that cannot run."""

import jsonschema
import pytest
import typer
import yaml
from support.manual import PAGES, ROOT, TUTORIAL, blocks, merged

from secondline.checks.agenda import Agenda
from secondline.cli.app import app
from secondline.core.outcome import Outcome
from secondline.plan.reading import read_plan, read_policy

BLOCKS = [block for page in PAGES for block in blocks(page)]
SET_UP = next(block for block in blocks(ROOT / "docs/python.md") if block.language == "python")
SCHEMA = jsonschema.Draft202012Validator(yaml.safe_load((ROOT / "docs/plan.schema.json").read_text("utf-8")))


def written_in(language):
    return [block for block in BLOCKS if block.language == language and block.runs]


def execute(block, names):
    # Blank lines in front make a traceback give the line of the page.
    exec(compile("\n" * (block.line - 1) + block.text, block.page, "exec"), names)


def test_every_block_is_of_a_kind_that_is_checked():
    assert [str(block) for block in BLOCKS if block.language not in ("python", "yaml", "sh", "text")] == []


@pytest.fixture(scope="module")
def set_up():
    names = {}
    execute(SET_UP, names)
    return names


@pytest.mark.parametrize(
    "page", sorted({block.page for block in written_in("python")} - {TUTORIAL}), ids=lambda page: page.name
)
def test_the_python_of_a_page_runs_in_order(page, set_up, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The README is read first, so it must stand alone.
    names = {} if page.parent == ROOT else dict(set_up)
    for block in written_in("python"):
        if block.page == page and block != SET_UP:
            if file := block.file("write"):
                (tmp_path / file).parent.mkdir(exist_ok=True)
                (tmp_path / file).write_text(block.text, "utf-8")
            else:
                execute(block, names)
    assert [each for each in names.values() if isinstance(each, Outcome) and each.crashed] == []


@pytest.mark.parametrize("block", written_in("yaml"), ids=str)
def test_yaml_is_part_of_a_valid_plan_or_policy(block, tmp_path):
    path, given = tmp_path / "given.yaml", yaml.safe_load(block.text)
    if block.mark == "test: policy":
        path.write_text(block.text, "utf-8")
        Agenda(policy=read_policy(path))
        return
    rest = {"name": "example", "data": {"target": "bad"}, "model": {}}
    if not {"path", "test"} & set(given.get("data", ())):
        rest["data"]["test"] = "test.csv"
    if not {"path", "uri", "function", "scores", "train"} & set(given.get("model", ())):
        rest["model"]["path"] = "model.joblib"
    path.write_text(yaml.safe_dump(merged(rest, given)), "utf-8")
    plan = read_plan(path)
    # An editor reads the file as YAML 1.2, in which a date is text.
    SCHEMA.validate(yaml.safe_load(yaml.safe_dump(merged(rest, given)).replace("expires: ", "expires: !!str ")))
    # The settings of a team's own checks are tested where those checks are run.
    if not plan.own_checks:
        Agenda(plan.stages, settings={name: settings or {} for name, settings in plan.checks.items()})


@pytest.mark.parametrize("block", [block for block in BLOCKS if block.language == "sh"], ids=str)
def test_commands_have_the_options_that_are_shown(block):
    """Those of the README and the tutorial also run, in test_walkthrough.py."""
    commands = typer.main.get_command(app).commands
    for _, name, *arguments in (words for words in block.commands() if words[0] == "secondline"):
        with commands[name].make_context(name, arguments) as context:
            assert context.args == []
