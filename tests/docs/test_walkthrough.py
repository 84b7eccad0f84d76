"""The README and the tutorial, through the real command, Prefect, Dask and MLflow."""

from pathlib import Path

import pytest
from support.manual import README, ROOT, TUTORIAL
from support.walkthrough import Reader, not_printed

import secondline
from secondline.plan.building import build_agenda, build_case
from secondline.plan.reading import read_plan
from secondline.report.folder import read_record

MENDED = {("overfit", ()), ("miscalibration", ()), ("non_monotone", ("Income",)), ("non_monotone", ("Amount",))}


@pytest.fixture
def reader(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(secondline.__file__).parents[1]))
    return Reader(tmp_path / "workspace")


def alleged(folder):
    return {finding.identity for finding in read_record(folder).outcome.findings if finding.alleges}


@pytest.mark.servers
def test_the_readme_leads_to_a_report(reader):
    reader.follow(README)

    results = reader.folder / "results/credit"
    assert alleged(results) >= MENDED and "overfitted" in (results / "report.html").read_text("utf-8")
    # `make demo` and the other plan in configs/ read the same example.
    (reader.folder / "configs").mkdir()
    for path in (ROOT / "configs/credit.yaml", ROOT / "configs/monitoring.yaml"):
        plan = read_plan(path)
        build_agenda(plan, path.parent).validate(build_case(plan, reader.folder / "configs"))


@pytest.mark.servers
def test_the_tutorial_goes_as_it_says(reader):
    reader.follow(TUTORIAL)

    results = reader.folder / "results"
    assert alleged(results / "loans") >= MENDED and alleged(results / "loans-2") == set()
    assert not {"leakage", "overlap"} & set(dict(alleged(results / "loans")))
    report = (results / "loans/report.html").read_text("utf-8")
    assert "Not fit for use" in report and "1 is accepted" in report and (results / "loans/report.docx").exists()
    assert alleged(results / "january") == set() and "Amount" in dict(alleged(results / "february"))["covariate_drift"]


def test_an_excerpt_that_is_out_of_date_is_noticed():
    shown = "high  overfit  A gap of 87%\n               and more\n...\nlow   proxy    Age\nReused 120 tasks"
    assert not_printed(shown, "high overfit A gap of 80%\nReused 7 tasks") == ["low proxy"]
