"""Labels and index: the event is fixed once, and matched to the right output everywhere."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import xgboost
from sklearn.linear_model import LogisticRegression
from support.studies import FEATURES, NUMBERS, case_of, loans, logistic

from secondline.api.inputs import as_model
from secondline.case.case import Case
from secondline.core.errors import BadInput, NotApplicable

BOOK = loans(400)
X, Y = BOOK[FEATURES], BOOK["bad"]
RISK = logistic(X, Y).predict_proba(X)[:, 1]
WORDS = Y.map({0: "good", 1: "bad"})
GRADES = pd.cut(BOOK["rate"], 3, labels=["low", "mid", "high"]).astype(str)


@pytest.mark.parametrize(
    ("other", "event"), [("good", "bad"), ("no", "yes"), (1, 2), (2, 1), (1, 0), (False, True), (-1, 1)]
)
def test_event_column_is_found_and_refitted(other, event, tmp_path):
    y = Y.map({0: other, 1: event})
    case = case_of(tmp_path, logistic(X, y), train=BOOK.assign(bad=y), test=BOOK.assign(bad=y), positive=event)
    np.testing.assert_array_equal(case.test.y, Y)
    np.testing.assert_allclose(case.predictions["test"], RISK, atol=1e-6)
    np.testing.assert_allclose(case.model.refit(case.train).score(case.test), RISK, atol=1e-6)
    assert case.model.class_positions == ((0, 1) if event > other else (1, 0))


def test_labels_other_than_zero_and_one_need_positive():
    with pytest.raises(BadInput, match="'bad' and 'good': set `positive`"):
        Case(logistic(X, WORDS), test=BOOK.assign(bad=WORDS), target="bad")
    with pytest.raises(BadInput, match="`positive` is 'default'"):
        Case(logistic(X, WORDS), test=BOOK.assign(bad=WORDS), target="bad", positive="default")


def test_yes_in_a_plan_is_a_label(tmp_path):
    from secondline.plan.reading import read_plan

    (tmp_path / "p.yaml").write_text(
        "name: x\nmodel: {train: linear}\ndata: {path: a, target: no, positive: yes, group: 007}"
    )
    data = read_plan(tmp_path / "p.yaml").data
    assert (data.target, data.positive, data.group) == ("no", "yes", "007")


def test_numbered_model_is_matched_or_stopped():
    book = BOOK.assign(bad=WORDS)
    assumed = Case(logistic(X, Y), test=book, target="bad", positive="bad")
    np.testing.assert_allclose(assumed.predictions["test"], RISK)
    assert any("taken as good and bad" in note for note in assumed.notes)
    encoded = logistic(X, 1 - Y)
    with pytest.raises(BadInput, match=r"model.classes"):
        Case(encoded, test=book, target="bad", positive="bad")
    case = Case(encoded, train=book, test=book, target="bad", positive="bad", classes=["bad", "good"])
    np.testing.assert_allclose(case.model.refit(case.train).score(case.test), RISK, atol=1e-6)


@pytest.mark.parametrize("library", ["lightgbm", "xgboost", "statsmodels"])
def test_zero_as_the_event_flips_a_single_output(library):
    model = {
        "lightgbm": lambda: lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(X[NUMBERS], Y), 3),
        "xgboost": lambda: xgboost.train({"objective": "binary:logistic"}, xgboost.DMatrix(X[NUMBERS], Y), 3),
        "statsmodels": lambda: smf.logit("bad ~ rate", BOOK).fit(disp=0),
    }[library]()
    one, zero = (Case(model, train=BOOK, test=BOOK, target="bad", positive=event) for event in (1, 0))
    np.testing.assert_allclose(zero.predictions["test"], 1 - one.predictions["test"])
    np.testing.assert_allclose(zero.model.refit(zero.train).score(zero.test), zero.predictions["test"], atol=1e-5)


def test_function_that_gives_both_probabilities():
    model = logistic(X, WORDS)
    named = lambda frame: pd.DataFrame(model.predict_proba(frame)[:, ::-1], columns=["good", "bad"])  # noqa: E731
    for function in (lambda frame: model.predict_proba(frame), model.predict_proba, named):
        case = Case(function, test=BOOK.assign(bad=WORDS), target="bad", positive="bad")
        np.testing.assert_allclose(case.predictions["test"], RISK, atol=1e-6)


def test_model_of_other_classes_is_refused():
    with pytest.raises(BadInput, match=r"classes \(bad and good\) are not the target's \(0 and 1\)"):
        Case(logistic(X, WORDS), test=BOOK, target="bad")
    case = Case(logistic(X, WORDS), test=BOOK, target="bad", classes=[1, 0])
    np.testing.assert_allclose(case.predictions["test"], RISK, atol=1e-6)


def test_multiclass_outputs_follow_the_labels():
    book, model = BOOK.assign(bad=GRADES), logistic(X, GRADES)
    expected = model.predict_proba(X)
    case = Case(model, test=book[GRADES != "mid"], target="bad")
    assert case.task.classes == ("high", "low", "mid")
    np.testing.assert_allclose(case.predictions["test"], expected[GRADES != "mid"])
    scored = book.assign(a=expected[:, 2], b=expected[:, 0], c=expected[:, 1])
    with pytest.raises(BadInput, match="do not follow the sorted ones"):
        Case(test=scored, target="bad", scores=["a", "b", "c"])
    case = Case(test=scored, target="bad", scores=["a", "b", "c"], classes=["mid", "high", "low"])
    np.testing.assert_allclose(case.predictions["test"], expected)
    with pytest.raises(NotApplicable, match="no meaning for a multiclass"):
        case.task.require("binary")


def test_odd_column_names(tmp_path):
    names = {"income": "Income (€) a month", "rate": "2024", "children": "enfants à charge"}
    frame = X[NUMBERS].rename(columns=names)
    model = lightgbm.LGBMClassifier(n_estimators=3, verbose=-1).fit(frame, Y)
    case = case_of(tmp_path, model, test=frame.assign(bad=Y))
    assert case.model.schema.names == list(names.values())
    np.testing.assert_allclose(case.predictions["test"], model.predict_proba(frame)[:, 1])

    padded = X[NUMBERS].rename(columns=" {}".format)
    model = LogisticRegression().fit(padded, Y)
    case = case_of(tmp_path, model, test=padded.assign(bad=Y))
    assert case.model.schema.names == NUMBERS
    np.testing.assert_allclose(case.predictions["test"], model.predict_proba(padded)[:, 1])


def test_columns_labelled_by_numbers():
    frame = pd.DataFrame(BOOK[[*NUMBERS, "bad"]].to_numpy())
    model = LogisticRegression().fit(frame[[0, 1, 2]], frame[3])
    for source in (model, lambda given: model.predict_proba(given[[0, 1, 2]])[:, 1]):
        case = Case(source, test=frame, target=3, monotone={1: "increasing"})
        np.testing.assert_allclose(case.predictions["test"], model.predict_proba(frame[[0, 1, 2]])[:, 1])


def test_public_functions_code_their_arguments():
    model, matrix, y = as_model(logistic(X, WORDS), BOOK[BOOK.columns[::-1]], WORDS, positive="bad")
    np.testing.assert_allclose(model.predict(matrix), RISK, atol=1e-6)
    np.testing.assert_array_equal(y, Y)
    assert as_model(logistic(X, WORDS), X)[0].task.classes == ("bad", "good")
    with pytest.raises(BadInput, match="y has 3"):
        as_model(logistic(X, Y), X, [0, 1, 0])
