"""Scores, pending outcomes, bad input, and small or degenerate samples."""

import numpy as np
import pandas as pd
import pytest
from support.running import examine
from support.studies import FEATURES, case_of, loans, logistic

from secondline.case.case import Case
from secondline.core.errors import BadInput

BOOK = loans(200)
MODEL = logistic(BOOK[FEATURES], BOOK["bad"])
SCORED = BOOK.assign(pd=MODEL.predict_proba(BOOK[FEATURES])[:, 1])


def test_scores_give_the_models_figures_and_skip_the_rest(tmp_path):
    case = case_of(tmp_path, {"scores": "pd"}, train=SCORED, test=SCORED)
    own = examine(Case(MODEL, train=BOOK, test=BOOK, target="bad"), "performance.metrics").metrics
    assert examine(case, "performance.metrics").metrics == pytest.approx(own)
    assert "pd" not in case.features and case.model.cannot_predict and case.model.cannot_refit


@pytest.mark.parametrize("later", [BOOK.drop(columns="bad"), BOOK.assign(bad=np.nan)], ids=["absent", "empty"])
def test_outcomes_that_have_not_arrived(later, tmp_path):
    case = case_of(tmp_path, MODEL, train=BOOK, test=later)
    assert case.train.has_outcomes and not case.test.has_outcomes and "no outcomes" in str(case.notes)
    assert "not arrived" in examine(case, "performance.metrics").stages["performance"].reason
    with pytest.raises(BadInput, match="missing_outcomes: allow"):
        case_of(tmp_path, MODEL, test=later)
    assert case_of(tmp_path, MODEL, test=later, missing_outcomes="allow").task.classes == ("0", "1")
    with pytest.raises(BadInput, match="train data"):
        case_of(tmp_path, MODEL, train=later, test=BOOK, missing_outcomes="allow")


def test_partly_missing_outcomes_are_never_dropped_silently(tmp_path):
    partly = BOOK.assign(bad=BOOK["bad"].mask(BOOK.index < 7))
    with pytest.raises(BadInput, match="missing in 7 rows of the test data"):
        case_of(tmp_path, MODEL, test=partly)
    case = case_of(tmp_path, MODEL, test=partly, missing_outcomes="allow")
    assert case.test.positions[0] == 7 and "Left out of the test data: 7 rows without an outcome." in case.notes


@pytest.mark.parametrize(
    ("predict", "cause"),
    [
        (
            lambda f: f["rate"].mask(f.index.isin([4, 9, 11])),
            r"NaN\) or infinite in 3 rows of the test data, first in row 5",
        ),
        (lambda f: f["rate"].mask(f.index < 2, 1.2), r"outside \[0, 1\].* in 2 rows"),
        (lambda f: f["rate"][:5], "5 predictions for 200 rows"),
        (lambda f: np.ones((len(f), 3)), "3 values a row"),
        (lambda f: f["age"], "looks for 'age'"),
        (lambda f: f["home"], "cannot score"),
    ],
)
def test_impossible_predictions_stop_the_run(predict, cause):
    with pytest.raises(BadInput, match=cause):
        Case(predict, test=BOOK, target="bad")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"test": SCORED[:0]}, "no rows"),
        ({"test": SCORED.assign(bad=1)}, "constant"),
        ({"target": "Bads"}, "no column 'Bads'.*Did you mean 'bad'"),
        ({"protected": ["hom"]}, "Did you mean 'home'"),
        ({"weight": "bad"}, "cannot also be `weight`"),
        ({"monotone": {"rate": "up"}}, "increasing or decreasing"),
        ({"wieght": "rate"}, "Did you mean 'weight'"),
        ({"test": pd.concat([SCORED, SCORED["rate"]], axis=1)}, "more than one column called 'rate'"),
        ({"test": SCORED.to_numpy()}, "must be a pandas DataFrame"),
        ({"target": "children", "task": "gamma"}, "must be above zero"),
        ({"target": "home", "task": "regression"}, "needs numbers"),
        ({"target": "home", "task": "binary"}, "needs two labels"),
        ({"exposure": "rate", "task": "binary"}, "no meaning for a binary task"),
        ({"scores": "home"}, "must be numbers"),
        ({"scores": ()}, "either a model"),
        ({"time": "home"}, "numbers, quarters or dates"),
    ],
)
def test_bad_input_names_its_cause(changes, cause):
    with pytest.raises(BadInput, match=cause):
        Case(**{"test": SCORED, "target": "bad", "scores": "pd"} | changes)


def test_unused_column_may_be_absent_or_of_another_type():
    train, test = BOOK.assign(a=1.5, b=1.5, c=pd.Timestamp("2020")), BOOK.assign(b="x", c=2)
    case = Case(MODEL, train=train, test=test, target="bad")
    assert "a" not in case.schema and "some samples lack them: a" in str(case.notes)
    assert (case.layouts["train"]["b"], case.layouts["test"]["b"]) == ("number", "text")
    with pytest.raises(BadInput, match="that the test data lacks: rate"):
        Case(MODEL, train=train, test=test.drop(columns="rate"), target="bad")


def test_constant_and_empty_columns_one_class_and_one_row(tmp_path):
    book = SCORED.assign(constant=1, empty=np.nan, same="a")
    case = case_of(tmp_path, MODEL, train=book, test=book[book["bad"] == 0][:1])
    assert len(case.test) == 1 and np.isnan(case.train.column("empty")).all()
    assert examine(case, "performance.metrics").metrics["performance.train.auc"] > 0.7


def test_ten_events_in_all_are_shared_out(tmp_path):
    case = case_of(tmp_path, {"train": "linear"}, path=BOOK.assign(bad=(BOOK.index % 20 == 0) * 1), test_share=0.3)
    assert (case.train.y.sum(), case.test.y.sum()) == (7, 3)


def test_large_file_is_never_sampled_and_memory_follows_its_size(tmp_path):
    import tracemalloc

    rows = 200_000
    book = loans(rows).assign(pd=0.3)
    book.to_parquet(tmp_path / "book.parquet")
    tracemalloc.start()
    case = case_of(tmp_path, {"scores": "pd"}, test="book.parquet")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(case.test) == rows and peak < 5 * case.test.values.nbytes
