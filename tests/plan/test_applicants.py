import numpy as np
import pandas as pd
import pytest
from support.studies import FEATURES, case_of, loans, logistic

from secondline.case.applicants import code_applicants
from secondline.case.case import Case
from secondline.core.errors import BadInput
from secondline.plan.applicants import read_applicants
from secondline.plan.reading import read_plan

BOOK = loans(200)
FILE = """\
Applications of March
ref;home;rate;income;children;owner
007;RENT ;12,5%;3.000,00 €;1;true
NA;boat;10%;2.500,00 €;0;false
1234567890123456789;own;10%;lots;0;false
;;;;;
5;own;10%;;2;false
6;own;10%;inf;2;false
"""


def applicants_for(model, folder):
    case = case_of(folder, model, {"decision": {"identifier": "ref"}}, train=BOOK, test=BOOK)
    (folder / "new.csv").write_text(FILE, encoding="utf-8")
    return case, read_applicants(folder / "new.csv", read_plan(folder / "plan.yaml"), case)


def test_each_row_is_scored_or_has_its_cause(tmp_path):
    model = logistic(BOOK[FEATURES], BOOK["bad"])
    _, found = applicants_for(model, tmp_path)
    assert found.causes.tolist() == [
        "",
        "'home' has a level that the model does not accept.",
        "'income' is no number.",
        "The row is empty.",
        "'income' is missing, which the model does not accept.",
        "'income' is infinite.",
    ]
    clean = pd.DataFrame([[3000.0, 0.125, 1, True, "rent"]], columns=FEATURES)
    assert (
        found.predictions[0] == pytest.approx(model.predict_proba(clean)[0, 1])
        and np.isnan(found.predictions[1:]).all()
    )
    assert found.frame["ref"][:3].tolist() == ["007", "NA", "1234567890123456789"]


@pytest.mark.parametrize("trained_here", [False, True])
def test_new_level_is_scored_where_the_model_accepts_it(trained_here, tmp_path):
    model = {"train": "lightgbm"} if trained_here else logistic(BOOK[FEATURES], BOOK["bad"], handle_unknown="ignore")
    case, found = applicants_for(model, tmp_path)
    assert found.causes[1] == "" and found.case.schema["home"].levels == (*case.schema["home"].levels, "boat")
    np.testing.assert_array_equal(found.case.model.score(found.case.test), case.predictions["test"])


def test_rows_that_a_model_refuses_for_its_own_reasons():
    def picky(frame):
        if (frame["income"] > 1e6).any():
            raise ValueError
        return frame["rate"]

    case = Case(picky, test=BOOK, target="bad")
    found = code_applicants(
        BOOK.assign(income=BOOK["income"].mask(BOOK.index == 77, 2e6), rate=BOOK["rate"].mask(BOOK.index == 3, 7)), case
    )
    assert np.flatnonzero(found.causes != "").tolist() == [3, 77] and "outside" in found.causes[3]
    with pytest.raises(BadInput, match="applicants lack: home"):
        code_applicants(BOOK.drop(columns="home"), case)
