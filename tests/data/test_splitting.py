import numpy as np
import pandas as pd
import pytest
from support.studies import case_of, loans

from secondline.core.errors import BadInput

BOOK = loans(400).assign(
    customer=np.arange(400) // 4 + 10**18,
    month=pd.Timestamp("2022-01-01") + pd.to_timedelta(np.arange(400) % 8 * 31, "D"),
    score=0.3,
)
SCORES = {"scores": "score"}


def test_random_split_is_stratified_and_seeded(tmp_path):
    case = case_of(tmp_path, path=BOOK, test_share=0.3)
    assert len(case.test) == 120 and abs(case.test.y.sum() - 0.3 * BOOK["bad"].sum()) <= 1
    assert sorted([*case.train.positions, *case.test.positions]) == list(range(400))
    np.testing.assert_array_equal(case.test.column("income"), BOOK["income"][case.test.positions])
    assert set(case_of(tmp_path, None, {"seed": 1}, path=BOOK, test_share=0.3).test.positions) != set(
        case.test.positions
    )


def test_a_group_stays_on_one_side(tmp_path):
    case = case_of(tmp_path, path=BOOK, group="customer")
    assert len(case.test) == 100 and len(set(case.test.design.groups)) == 25
    assert not set(case.test.design.groups) & set(case.train.design.groups)


def test_rows_without_a_group_are_each_their_own(tmp_path):
    book = BOOK.assign(customer=BOOK["customer"].astype(str).mask(BOOK.index < 40))
    case = case_of(tmp_path, path=book, group="customer")
    assert len({*case.train.design.groups, *case.test.design.groups}) == 90 + 40


@pytest.mark.parametrize(("split", "rows"), [("time", 100), ({"by": "time", "test_from": "2022-06-01"}, 150)])
def test_split_by_time_holds_out_the_latest(split, rows, tmp_path):
    case = case_of(tmp_path, path=BOOK, time="month", split=split)
    assert len(case.test) == rows and case.train.time.max() < case.test.time.min()


def test_quarters_are_ordered_in_time(tmp_path):
    book = BOOK.assign(month=np.resize(["Q4 2021", "Q1 2022", "Q2 2021", "Q3 2021"], 400))
    case = case_of(tmp_path, path=book, time="month", split="time")
    assert set(book["month"][case.test.positions]) == {"Q1 2022"} and case.train.time.max() < case.test.time.min()


def test_split_column_gives_further_samples(tmp_path):
    book = BOOK.assign(part=np.resize(["Train", "TRAIN ", "test", "OOT"], 400))
    case = case_of(tmp_path, SCORES, path=book, split="part")
    assert case.describe()["rows"] == {"train": 200, "test": 100, "oot": 100} and "part" not in case.schema
    book = BOOK.assign(part=np.arange(400) % 4)
    with pytest.raises(BadInput, match=r"holds 0, 1, 2 and 3: set `split.test`"):
        case_of(tmp_path, SCORES, path=book, split="part")
    case = case_of(tmp_path, SCORES, path=book, split={"column": "part", "train": [0, 1, 2], "test": 3})
    assert case.describe()["rows"] == {"train": 300, "test": 100}


def test_one_file_of_a_fitted_model_is_all_hold_out(tmp_path):
    case = case_of(tmp_path, SCORES, path=BOOK)
    assert not case.has_train and "every row is taken as hold-out" in case.notes[0]
    with pytest.raises(BadInput, match="cannot tell which rows a fitted model has seen"):
        case_of(tmp_path, SCORES, path=BOOK, split="random")
