import pickle
from dataclasses import replace
from html import escape
from importlib.metadata import version

import pytest
from support.records import OWN_CHECKS, SCRIPT, study
from support.studies import loans

import secondline as sl
from secondline.core.result import Result
from secondline.report.folder import read_record
from secondline.report.notebook import present


def test_outcomes_results_and_findings_display_and_plot():
    outcome = present(study(), OWN_CHECKS)
    for shown in (outcome, outcome.results["residuals.team"], outcome.findings[0], outcome.findings):
        assert escape(f"along {SCRIPT} is 0.3") in shown._repr_html_() and "<script" not in shown._repr_html_()
    for shown in (outcome, outcome.results["residuals.team"], outcome.findings[0]):
        assert [chart.table for chart in shown.plot()] == ["effects"]
    assert outcome.plot("residuals")._repr_html_().count("data:image/svg+xml") == 1
    assert "no chart" in outcome.plot("drift")._repr_html_()
    with pytest.raises(sl.BadInput, match="Did you mean 'residuals'"):
        outcome.plot("residual")


def test_an_outcome_pickles_and_still_plots_a_teams_check():
    unpicklable = replace(OWN_CHECKS[0], measure=lambda context: None)
    outcome = pickle.loads(pickle.dumps(present(study(), [unpicklable])))
    assert len(outcome.findings[0].plot()) == 1


def test_a_bare_result_falls_back_to_text():
    assert Result()._repr_html_() is None
    with pytest.raises(sl.NotApplicable, match="examine"):
        Result().plot()


def test_what_examine_returns_plots_saves_and_opens_again(tmp_path):
    outcome = sl.examine(sl.Case(lambda rows: rows["rate"], test=loans(), target="bad"), "performance.metrics")
    assert [chart.title for chart in outcome.results["performance.metrics"].plot("roc")] == ["ROC curve"]
    outcome.save(tmp_path / "loans.html", name="Loan book")
    assert "<h1>Loan book</h1>" in (tmp_path / "loans.html").read_text("utf-8")
    outcome.save(tmp_path / "run")
    again = sl.read_results(tmp_path / "run")
    assert again.metrics == outcome.metrics and again.plot() == outcome.plot()


def test_saved_results_tell_which_data_and_which_predictions_they_are_of(tmp_path):
    def fingerprints(rows, power):
        case = sl.Case(lambda frame: frame["rate"] ** power, test=rows, target="bad")
        pickle.loads(pickle.dumps(sl.examine(case, "performance.metrics"))).save(tmp_path)
        return read_record(tmp_path).fingerprints

    first, other_model, other_rows = fingerprints(loans(), 1), fingerprints(loans(), 2), fingerprints(loans()[1:], 1)
    assert first["data.test"] == other_model["data.test"] != other_rows["data.test"]
    assert first["predictions"] != other_model["predictions"]
    assert other_rows["data.test"] in (tmp_path / "report.html").read_text("utf-8")


def test_a_saved_report_on_scores_claims_no_inputs_and_lists_versions(tmp_path):
    book = loans(4000)
    case = sl.Case(scores="pd", test=book.assign(pd=book["rate"] ** 3), target="bad")
    sl.examine(case, "performance", "explanation").save(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    summary = page[page.index('<section id="summary"') : page.index("What was examined")]
    assert "<h1>Model of bad</h1>" in summary and " inputs" not in summary
    assert "recalibrating them would cut log loss by" in summary
    assert "Columns examined" in page and "not a single decision tree" not in page
    assert f"numpy {version('numpy')}" in page


def test_a_multiclass_report_says_which_sample_has_no_outcomes_yet(tmp_path):
    rows = loans().assign(grade=lambda frame: frame.index % 3)[["income", "grade"]]
    later = {"later": rows.drop(columns="grade")}
    case = sl.Case(lambda X: [[0.2, 0.3, 0.5]] * len(X), test=rows, samples=later, target="grade", task="multiclass")
    sl.examine(case, "data.repeats").save(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "later rows (no outcomes yet)" in page and "test rows (no outcomes yet)" not in page
