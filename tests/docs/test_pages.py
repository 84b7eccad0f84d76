"""The manual is whole, and its references agree with the code."""

import dataclasses
import re
import runpy

import pytest
from support.manual import FENCED, PAGES, ROOT

import secondline as sl
from secondline.checks.step import Check
from secondline.examples import example_names

GENERATOR = runpy.run_path(str(ROOT / "docs/generate.py"))


def text_of(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_generated_parts_are_current():
    for path, text in GENERATOR["pages"]().items():
        assert path.read_text("utf-8") == text, f"{path.name} is out of date: run `make docs`"


def test_every_kind_of_finding_is_explained():
    assert GENERATOR["UNWRITTEN"] not in text_of("findings.md")


@pytest.mark.parametrize("name", ["plan.md", "checks.md", "commands.md"])
def test_every_key_setting_and_option_has_a_meaning(name):
    assert re.findall(r"(?m)^.*\| (?:None|Choices: [^|]*)? \|$", text_of(name)) == []


def test_every_section_of_the_plan_and_every_command_has_its_table():
    assert set(re.findall(r"generated: keys (\w+)", text_of("plan.md"))) >= set(GENERATOR["plan_sections"]())
    assert set(re.findall(r"generated: options (\w+)", text_of("commands.md"))) == set(GENERATOR["COMMANDS"])


def first_column(page, heading):
    section = text_of(page).partition(f"{heading}\n")[2].partition("\n#")[0]
    return set(re.findall(r"(?m)^\| `([\w-]+)` \|", section))


def test_every_example_is_listed():
    assert first_column("commands.md", "## `example`") - {"NAME", "--out"} == set(example_names())


@pytest.mark.parametrize("record", [sl.Outcome, sl.Finding, sl.Result], ids=lambda record: record.__name__)
def test_every_attribute_of_a_record_is_listed(record):
    public = {name for name in [*dir(record), *(each.name for each in dataclasses.fields(record))] if name[0] != "_"}
    assert first_column("python.md", f"### `sl.{record.__name__}`") == public


def test_every_public_name_is_in_the_reference():
    assert [name for name in sl.__all__ if f"`sl.{name}`" not in text_of("python.md")] == []


def test_every_environment_variable_is_listed():
    source = "".join(path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py"))
    assert set(re.findall(r'"(SECONDLINE_\w+)"', source)) == set(re.findall(r"SECONDLINE_\w+", text_of("commands.md")))


def test_the_index_leads_to_every_page():
    pages = {page.name for page in (ROOT / "docs").glob("*.md")} - {"README.md"}
    assert pages - set(re.findall(r"\]\(([\w.-]+)", text_of("README.md"))) == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    broken = []
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def test_the_check_that_is_explained_is_the_one_in_tasks():
    assert f"```python\n{(ROOT / 'tasks/riskiest_tenth.py').read_text('utf-8')}```" in text_of("writing-a-check.md")


def test_every_field_of_a_check_is_explained():
    assert [
        each.name for each in dataclasses.fields(Check) if f"`{each.name}`" not in text_of("writing-a-check.md")
    ] == []
