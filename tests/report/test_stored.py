import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.records import BIAS, SCRIPT, study, suspicion

from secondline.checks.policy import Policy
from secondline.core.errors import BadInput
from secondline.core.estimate import Estimate
from secondline.report.folder import read_record
from secondline.report.forms import Report
from secondline.report.stored.reading import from_json
from secondline.report.stored.values import read_table, stored_table
from secondline.report.stored.writing import to_json


def through_json(table):
    return read_table(json.loads(json.dumps(stored_table(table), allow_nan=False)))


def test_a_table_comes_back_with_its_types():
    table = pd.DataFrame(
        {
            "number": [0.1 + 0.2, np.nan, -np.inf, 1e-300],
            "whole_numbers": [1.0, 2.0, 3.0, 4.0],
            "count": [1, 2, 3, 2**60],
            "count_with_gaps": pd.array([1, None, 3, 4], dtype="Int64"),
            "flag": [True, False, True, True],
            "text": ["007", "inf", None, "NaN"],
            "grade": pd.Categorical(["B", "A", "B", None], categories=["C", "B", "A"]),
            "day": pd.to_datetime(["2026-01-31", None, "2026-03-01", "2026-03-02"]),
            "mixed": pd.Series([1, "1", None, True], dtype=object),
        }
    )
    pd.testing.assert_frame_equal(through_json(table), table, check_exact=True)
    assert through_json(table.iloc[:0]).dtypes["number"] == "float64"


@given(st.lists(st.tuples(st.floats(), st.text()), min_size=1))
def test_any_numbers_and_text_come_back_exactly(lines):
    table = pd.DataFrame(lines, columns=["number", "text"])
    pd.testing.assert_frame_equal(through_json(table), table, check_exact=True)


def test_a_record_comes_back_whole_but_for_its_rows():
    record = study(purpose="Loans")
    text = to_json(record)
    again = from_json(text)
    assert to_json(again) == text and "123456.789" not in text
    assert again.outcome.metrics == record.outcome.metrics
    assert [each.identity for each in again.outcome.findings] == [each.identity for each in record.outcome.findings]
    assert again.kinds == record.kinds and again.drawings() == record.drawings()


def test_the_fixed_keys_are_there():
    content = json.loads(to_json(study()))
    assert content["format"] == 1 and content["metrics"]["residuals.bias"] == 0.3
    assert (
        content["stages"]["fairness"] | {"status": "skipped", "reason": "No column is protected."}
        == (content["stages"]["fairness"])
    )
    assert [content["findings"][0][key] for key in ("kind", "severity", "features")] == ["bias", "high", [SCRIPT]]


def test_stored_suspicions_are_judged_as_they_were():
    record = study()
    record.outcome.results["residuals.team"].suspicions += [
        suspicion(BIAS, "untestable", 0.9, p_value=float("nan")),
        replace(suspicion(BIAS, "endless", 1.0), size=Estimate(float("inf"))),
    ]
    direct, stored = (each.under(Policy(), "default").outcome.findings for each in (record, from_json(to_json(record))))
    assert [str(each) for each in stored] == [str(each) for each in direct]
    assert ("endless",) in [each.features for each in stored]


def test_results_of_format_1_still_open():
    """The file is frozen: it stands for what users have stored."""
    record = read_record(Path(__file__).with_name("format_1.json"))
    assert [each.severity for each in record.outcome.findings] == ["high", "medium", "low", "info"]
    assert record.outcome.results["drift.team"].tables["shifts"]["psi"].max() == 0.34
    assert len(record.under(Policy(), "default").outcome.findings) == 4
    assert len(Report(record).outline.checks[0].figures) == 1


def test_keys_of_a_later_release_are_passed_over():
    content = json.loads(to_json(study()))
    content["new"] = content["findings"][0]["new"] = content["stages"]["drift"]["checks"]["drift.team"]["new"] = 1
    assert len(from_json(json.dumps(content)).outcome.findings) == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [('{"format": 2}', "later release"), ('{"format": 1', "does not hold"), ("[]", "does not hold"), ("{}", "format")],
)
def test_other_files_are_refused_clearly(text, message):
    with pytest.raises(BadInput, match=message):
        from_json(text)
