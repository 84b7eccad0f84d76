import json
import sys

import pytest
import yaml
from support.records import OWN_CHECKS, SCRIPT, check, study
from support.studies import loans
from typer.testing import CliRunner

import secondline as sl
from secondline.cli.app import app
from secondline.core.errors import BadInput
from secondline.report.folder import read_record, write_folder


def names(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("[!.]*.*")}


def report(*arguments):
    return CliRunner().invoke(app, ["report", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def folder(tmp_path):
    assert write_folder(study(), tmp_path / "run", OWN_CHECKS) == []
    return tmp_path / "run"


def test_row_level_tables_stay_out_of_what_is_circulated(folder):
    assert names(folder) == {"results.json", "report.html", "charts.json.gz", "rows/residuals.team.residuals.parquet"}
    assert all("123456.789" not in (folder / name).read_text("utf-8") for name in ("results.json", "report.html"))


def test_a_check_that_cannot_draw_loses_only_its_charts_and_says_so(tmp_path):
    broken = check("drift.team", draw=lambda result: result.tables["absent"])
    (problem,) = write_folder(study(), tmp_path, [broken])
    assert "drift.team could not be drawn (KeyError" in problem
    assert len(read_record(tmp_path).outcome.findings) == 4
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "drift.team could not be drawn" in page and 'data-exhibit="figure-1"' in page


def test_a_missing_extra_costs_only_its_form(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "typst", None)
    (problem,) = write_folder(study(report={"formats": ["pdf", "xlsx"]}), tmp_path)
    assert "'documents' extra" in problem and {"results.json", "report.html", "report.xlsx"} < names(tmp_path)


def test_a_new_run_leaves_nothing_of_the_last_but_what_people_made(folder):
    report(folder, "--format", "xlsx,pdf")
    (folder / "report.pdf").write_bytes(b"signed")
    (folder / "notes.txt").write_text("mine")
    record = study()
    record.outcome.results["residuals.team"].row_tables = {}
    (told,) = write_folder(record, folder)
    (kept,) = folder.glob("report.edited-*.pdf")
    assert kept.read_bytes() == b"signed" and kept.name in told
    assert names(folder) == {"results.json", "report.html", "charts.json.gz", "notes.txt", kept.name}


def test_rendering_again_keeps_an_edited_document(folder):
    for _ in range(2):
        report(folder, "--format", "xlsx")
    assert not list(folder.glob("*edited*"))
    (folder / "report.xlsx").write_bytes(b"my opinion")
    assert "had been edited" in report(folder, "--format", "xlsx").output
    assert [path.read_bytes() for path in folder.glob("*edited*")] == [b"my opinion"]


def test_the_page_comes_out_the_same_without_the_teams_code(folder):
    page = (folder / "report.html").read_bytes()
    (folder / "report.html").unlink()
    assert report(folder).exit_code == 0
    assert (folder / "report.html").read_bytes() == page


def test_a_check_whose_tables_have_changed_since_keeps_the_charts_that_the_run_drew(tmp_path):
    sl.examine(sl.Case(lambda rows: rows["rate"], test=loans(), target="bad"), "performance.metrics").save(tmp_path)
    drawn = sl.read_results(tmp_path).plot()
    stored = tmp_path / "results.json"
    stored.write_bytes(stored.read_bytes().replace(b'"events_flagged"', b'"an_older_name"'))
    assert len(drawn) > 1 and sl.read_results(tmp_path).plot() == drawn
    (tmp_path / "charts.json.gz").unlink()
    assert "could not be drawn" in report(tmp_path).output


def test_another_policy_regrades_without_touching_the_evidence(folder, tmp_path):
    policy, stored = tmp_path / "strict.yaml", (folder / "results.json").read_bytes()
    policy.write_text("thresholds: {bias: {low: 0.001, medium: 0.015, high: 0.9}}")
    assert report(folder, "--fail-on", "high").exit_code == 1
    done = report(folder, "--policy", policy, "--fail-on", "high")
    assert done.exit_code == 0 and "4 findings: 3 medium, 1 low." in done.output
    assert "judged again under strict.yaml" in (folder / "report.html").read_text("utf-8")
    assert (folder / "results.json").read_bytes() == stored
    report(folder / "results.json", "--policy", policy, "--out", tmp_path / "strict")
    assert json.loads((tmp_path / "strict/results.json").read_bytes())["metrics"]["findings.medium"] == 3


def test_a_plan_adds_the_review_afterwards(folder, tmp_path):
    accepted = {"kind": "bias", "features": SCRIPT, "reason": "A refit is due.", "expires": "2999-01-01"}
    plan = {"name": "x", "data": {"path": "x.csv", "target": "y"}, "model": {"train": "linear"}}
    (tmp_path / "plan.yaml").write_text(yaml.safe_dump(plan | {"comments": "Seen.", "accepted": [accepted]}))
    assert report(folder, "--plan", tmp_path / "plan.yaml", "--fail-on", "high").exit_code == 0
    page = (folder / "report.html").read_text("utf-8")
    assert "Seen." in page and "A refit is due." in page and "x.csv" not in page


def test_bad_input_is_named_and_writes_nothing(folder, tmp_path):
    other = study()
    other.created = "2026-04-01T06:00:00+00:00"
    write_folder(other, tmp_path / "other")
    (tmp_path / "policy.yaml").write_text("thresholds: {bais: {low: 1, medium: 2, high: 3}}")
    before = names(tmp_path)
    for arguments, message in [
        ([tmp_path], "cannot be read"),
        ([folder, "--format", "word"], "Choose from html, docx"),
        ([folder, "--policy", tmp_path / "policy.yaml"], "Did you mean 'bias'"),
        ([folder, "--template", tmp_path / "policy.yaml"], "not a Word file"),
        ([folder, "--out", tmp_path / "other"], "another run"),
    ]:
        with pytest.raises(BadInput, match=message):
            report(*arguments)
    assert names(tmp_path) == before
