"""What reaches a model that does not say what it takes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from support.studies import FEATURES, NUMBERS, case_of, loans, logistic

import secondline as sl
from secondline.core.errors import BadInput

BOOK = loans(1200)


def function(folder, expression):
    (folder / "f.py").write_text(f"def p(f):\n    return {expression}\n")
    return {"function": "f.py:p"}


def test_base_level_that_looks_like_a_misspelling_is_kept(tmp_path):
    book = BOOK.assign(home=BOOK["home"].replace({"with parents": "Rent"}), w=(BOOK.index > 4) * 1)
    book["part"] = np.where(book.index % 4, "train", "test")
    model = function(tmp_path, "0.2 + 0.3 * (f['home'] == 'rent')")
    case = case_of(tmp_path, model, path=book, split="part", weight="w")
    assert set(case.schema["home"].levels) == {"own", "rent", "Rent"}
    np.testing.assert_allclose(case.predictions["test"], 0.2 + 0.3 * (book["home"][8::4] == "rent"))


def test_misspelling_is_merged_even_where_that_makes_a_poor_model_worse(tmp_path):
    book = BOOK.assign(home=BOOK["home"].where(BOOK.index % 3 > 0, BOOK["home"].str.upper()))
    case = case_of(tmp_path, function(tmp_path, "0.5 + 0.49 * (f['home'] == 'rent')"), test=book)
    np.testing.assert_allclose(case.predictions["test"], 0.5 + 0.49 * (BOOK["home"] == "rent"))


@pytest.mark.parametrize("labels", [("02139", "10001"), ("10%", "20%"), ("1", "2")])
def test_labels_in_digits_reach_a_function_as_text(labels, tmp_path):
    book = BOOK.assign(code=np.resize(labels, len(BOOK)))
    case = case_of(tmp_path, function(tmp_path, f"0.1 + 0.3 * (f['code'] == '{labels[0]}')"), test=book)
    np.testing.assert_allclose(case.predictions["test"], 0.1 + 0.3 * (book["code"] == labels[0]))
    assert case.schema["children"].kind == "numeric"


def test_function_that_refuses_a_protected_column_goes_without():
    fitted = LogisticRegression().fit(BOOK[NUMBERS], BOOK["bad"])
    case = sl.Case(
        lambda X: fitted.predict_proba(X), test=BOOK[[*NUMBERS, "owner", "bad"]], target="bad", protected="owner"
    )
    assert case.model.schema.names == NUMBERS


def test_row_number_that_starts_again_in_each_file_is_not_trained_on(tmp_path):
    train, test = (loans(rows).reset_index(names="Unnamed: 0") for rows in (600, 300))
    assert set(case_of(tmp_path, train=train, test=test).model.schema.names) == set(FEATURES)


@pytest.mark.parametrize("name", ["linear", "xgboost"])
def test_models_trained_here_take_infinity_as_missing(name):
    def trained(value):
        book = BOOK[:200].assign(rate=BOOK["rate"].mask(BOOK.index < 5, value))
        return sl.Case(name, train=book, test=book, target="bad")

    case = trained(np.inf)
    np.testing.assert_allclose(case.predictions["test"], trained(np.nan).predictions["test"])
    assert any("'rate' (×10)" in note for note in case.notes)


def test_interpretable_model_trained_here_takes_infinity_too():
    book = BOOK[:60].assign(rate=BOOK["rate"].mask(BOOK.index < 5, np.inf))
    assert np.isfinite(sl.Case("gamitree", train=book, test=book, target="bad").predictions["test"]).all()


def test_reasons_never_guess_the_event_from_the_order_of_labels():
    X = BOOK[FEATURES]
    model = logistic(X, pd.Series(np.where(BOOK["bad"], "bad", "good")))
    with pytest.raises(BadInput, match="set `positive`"):
        sl.adverse_action_reasons(model, X, threshold=0.5, train=X)
    reasons = sl.adverse_action_reasons(model, X, threshold=0.5, train=X, positive="bad")
    assert set(reasons["row"]) == set(np.flatnonzero(model.predict_proba(X)[:, 0] > 0.5))


def test_missing_input_is_not_taken_for_another_input():
    X = BOOK[["rate", "income"]].set_axis(["rate_1", "rate_2"], axis=1)
    with pytest.raises(BadInput, match=r"lack: rate_2\.$"):
        sl.adverse_action_reasons(LogisticRegression().fit(X, BOOK["bad"]), X[["rate_1"]], threshold=0.5, train=X)
