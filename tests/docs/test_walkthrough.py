"""The README and the tutorial, through the real command, Prefect, Dask and MLflow."""

from pathlib import Path

import pytest
from support.manual import ROOT
from support.walkthrough import follow_both, not_printed

import secondline
from secondline.plan.building import build_agenda, build_case
from secondline.plan.reading import read_plan
from secondline.report.folder import read_record


def alleged(folder):
    return {finding.identity for finding in read_record(folder).outcome.findings if finding.alleges}


@pytest.mark.servers
def test_a_reader_gets_what_the_pages_promise(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(secondline.__file__).parents[1]))
    readme, tutorial = follow_both(tmp_path)

    first, second = (tutorial / "results/loans", tutorial / "results/loans-2")
    assert (readme / "results/credit/report.html").exists() and alleged(readme / "results/credit") == alleged(first)
    assert (first / "report.docx").exists()
    assert "Not fit for use" in (first / "report.html").read_text("utf-8")
    mended = {("overfit", ()), ("miscalibration", ()), ("non_monotone", ("Income",)), ("non_monotone", ("Amount",))}
    assert mended <= alleged(first) - alleged(second)
    months = [dict(alleged(tutorial / "results" / month)) for month in ("january", "february")]
    assert "covariate_drift" not in months[0] and "Amount" in months[1]["covariate_drift"]

    # `make demo` and the other plan in configs/ read the same example.
    for path in (ROOT / "configs/credit.yaml", ROOT / "configs/monitoring.yaml"):
        plan = read_plan(path)
        build_agenda(plan, path.parent).validate(build_case(plan, tutorial / "configs"))


def test_an_excerpt_that_is_out_of_date_is_noticed():
    shown = "high  overfit  A gap of 87%\n               and more\n...\nlow   proxy    Age\nReused 120 tasks"
    assert not_printed(shown, "high overfit A gap of 80%\nReused 7 tasks") == ["low proxy"]
