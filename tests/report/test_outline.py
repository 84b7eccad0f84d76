from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.records import ARABIC, SCRIPT, ran, stage, study

from secondline.core.outcome import CheckOutcome, Status
from secondline.core.result import Result
from secondline.report.outline.related import themes_of
from secondline.report.outline.sheets import sheet
from secondline.report.outline.whole import outline_of
from secondline.report.spreadsheet import as_csv


def test_findings_are_numbered_by_severity_with_their_size_and_certainty():
    outline = outline_of(study())
    assert outline.headline == "3 findings: 1 high, 1 medium, 1 low."
    assert [entry.label for entry in outline.entries] == ["F1", "F2", "F3", "O1"]
    assert outline.entries[0].size == (
        "Share of the loss: 30% (95% interval 24% to 36%). "
        "The policy grades it low from 1%, medium from 5% and high from 20%."
    )
    assert outline.entries[0].certainty.startswith("p < 0.001") and "no test" in outline.entries[1].certainty


def test_findings_of_different_stages_are_grouped_and_left_as_they_are():
    record = study()
    outline = outline_of(record)
    assert [(theme.title, [each.label for each in theme.entries]) for theme in outline.themes] == [
        (f"About {SCRIPT}", ["F1", "F2"])
    ]
    assert [entry.finding for entry in outline.entries] == record.outcome.findings


def test_kinds_that_come_together_are_grouped_only_with_their_cause():
    def titles(*kinds):
        pairs = zip(outline_of(study()).entries, kinds, strict=False)
        entries = [replace(each, finding=replace(each.finding, kind=kind, features=())) for each, kind in pairs]
        return [theme.title for theme in themes_of(entries)]

    assert titles("overfit", "instability") == ["Signs of fitted noise"]
    assert titles("miscalibration", "instability") == []


def test_what_was_not_settled_never_reads_as_a_pass():
    record = study()
    crash = CheckOutcome("robustness.team", "Noise", "", Status.FAILED, "KeyError: 3")
    record.outcome.stages |= {
        "data": stage("data", ran("data.team", Result())),
        "uncertainty": stage("uncertainty", ran("uncertainty.team", Result(inconclusive="Only 9 rows."))),
        "robustness": stage("robustness", crash, status=Status.FAILED, reason="robustness.team failed"),
    }
    outline = outline_of(record)
    verdicts = {each.name: each.verdict for each in outline.stages}
    assert [verdicts[name] for name in ("data", "uncertainty", "robustness", "fairness", "gdf")] == [
        *("No defect found", "Too few rows to tell", "Crashed", "Not tested", "Not tested")
    ]
    assert "incomplete: Robustness crashed" in outline.cautions[0]
    assert {"Only 9 rows.", "No column is protected.", "It was not asked for."} < {gap.reason for gap in outline.gaps}
    assert [gap.state for gap in outline.gaps][:3] == ["Crashed", "Inconclusive", "Not tested"]


@pytest.mark.parametrize(
    ("gist", "rest"),
    [
        ("AUC is 0.83 against 0.86.", " It is worst where x > 2."),
        ("It misses x1. Adding it would cut the loss by 9%.", " It is worst where x > 2."),
        ("For 9% of rows it falls along No. Of Loans.", ""),
        ("It has no figure. None at all.", ""),
    ],
)
def test_the_summary_gives_a_finding_up_to_its_size(gist, rest):
    entry = outline_of(study()).entries[0]
    finding = replace(entry.finding, sentence=gist + rest, features=("No. Of Loans",) if "Loans" in gist else ("x1",))
    assert replace(entry, finding=finding).gist == gist


def test_figures_stay_after_a_name_that_is_written_from_the_right():
    entry = outline_of(study()).entries[0]
    entry = replace(entry, finding=replace(entry.finding, sentence=f"Worst where {ARABIC} > 5, as {ARABIC} is."))
    assert entry.sentence == f"Worst where {ARABIC}\u200e > 5, as {ARABIC} is."


def test_a_table_is_spelled_for_a_reader():
    table = pd.DataFrame(
        {
            "bin": ["a", None, "c"],
            "rows": [12000, 30, 7],
            "event_rate": [0.12345, 0.5, np.nan],
            "test_auc": [0.81234, 0.7, 0.6],
            "low": [0.79, 0.68, np.nan],
            "high": [0.83, 0.72, np.nan],
            "p_value": [1e-9, 0.04321, 1.0],
            "scale": "log-odds",
            "unused": np.nan,
        }
    )
    shown = sheet(table)
    assert shown.headings == ["Bin", "Rows", "Event rate", "Test AUC (95% interval)", "p-value"]
    assert shown.lines == [
        ["a", "12,000", "12.3%", "0.812 (0.790 to 0.830)", "< 0.001"],
        ["", "30", "50.0%", "0.700 (0.680 to 0.720)", "0.043"],
        ["c", "7", "", "0.600", "1.000"],
    ]
    assert shown.common == "Scale: log-odds."


def test_csv_holds_no_formula_and_keeps_negative_numbers():
    table = pd.DataFrame({"label": ["=SUM(A1)", "@x", "-2+3", "-2", "plain"], "value": -1.5, "rows": 3})
    assert as_csv(table).split()[1:] == [f"{label},-1.5,3" for label in ("'=SUM(A1)", "'@x", "'-2+3", "-2", "plain")]


@pytest.mark.parametrize("names", [("0", "3"), ("Feature 1", "Feature 12"), ("days > 30", "9")])
def test_a_figure_in_a_name_is_not_taken_for_the_size(names):
    entry = outline_of(study()).entries[0]
    gist = "It misses an interaction of {} and {}. Adding it would cut the loss by 9%.".format(*names)
    finding = replace(entry.finding, sentence=f"{gist} It is worst for 5% of rows.", features=names)
    assert replace(entry, finding=finding).gist == gist
