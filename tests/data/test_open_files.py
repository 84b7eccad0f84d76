"""The twelve open files validate as they are, with a few lines of plan."""

import numpy as np
import pytest
from support.running import examine
from support.studies import case_of

ADULT = [
    "age",
    "workclass",
    "fnlwgt",
    "education",
    "education-num",
    "marital-status",
    "occupation",
    "relationship",
    "race",
    "sex",
]
ADULT += ["capital-gain", "capital-loss", "hours-per-week", "native-country", "income"]

# The plan's lines, then the published rows, features, categorical features and sum of the target.
FILES = {
    "bike_sharing_hour.csv.gz": ({"target": "cnt", "time": "dteday"}, 17_379, 14, 0, 3_292_679),
    "taiwan_credit.csv.gz": ({"target": "default.payment.next.month"}, 30_000, 23, 0, 6_636),
    "taiwan_credit_two_headers.csv.gz": ({"target": "default payment next month"}, 30_000, 23, 0, 6_636),
    "simucredit.csv": ({"target": "Approved"}, 20_000, 9, 0, 10_142),
    "german_credit.csv": ({"target": "class", "positive": "bad"}, 1_000, 20, 13, 300),
    "german.data": ({"target": "column_21", "positive": 2, "format": {"header": False}}, 1_000, 20, 13, 300),
    "hmeq.csv": ({"target": "BAD"}, 5_960, 12, 2, 1_189),
    "california_housing.csv.gz": ({"target": "median_house_value"}, 20_640, 9, 1, 4_269_504_061),
    "bank-full.csv.gz": ({"target": "y", "positive": "yes"}, 45_211, 16, 9, 5_289),
    "bank-additional-full.csv.gz": ({"target": "y", "positive": "yes"}, 41_188, 20, 10, 4_640),
    "adult.data.gz": ({"target": "income", "positive": ">50K", "format": {"columns": ADULT}}, 32_561, 14, 8, 7_841),
    "adult.test.gz": ({"target": "income", "positive": ">50K", "format": {"columns": ADULT}}, 16_281, 14, 8, 3_846),
}


@pytest.mark.parametrize("name", FILES)
def test_file_is_read_whole_and_typed(name, open_data, tmp_path):
    lines, rows, features, categories, total = FILES[name]
    case = case_of(tmp_path, path=str(open_data / name), **lines)
    assert len(case.train) + len(case.test) == rows
    assert (len(case.features), len(case.features.categorical)) == (features, categories)
    assert case.train.y.sum() + case.test.y.sum() == total


def test_two_header_rows_give_the_values_of_one(open_data, tmp_path):
    one, two = (case_of(tmp_path, path=str(open_data / name), **FILES[name][0]) for name in FILES if "taiwan" in name)
    assert one.schema.names == two.schema.names
    np.testing.assert_array_equal(one.test.values, two.test.values)


def test_adult_files_share_their_labels(open_data, tmp_path):
    files = {"train": str(open_data / "adult.data.gz"), "test": str(open_data / "adult.test.gz")}
    case = case_of(tmp_path, **files, **FILES["adult.data.gz"][0])
    assert case.task.classes == ("<=50K", ">50K")
    assert (case.train.y.sum(), case.test.y.sum()) == (7_841, 3_846)


def test_quoted_labels_train_a_sound_model(open_data, tmp_path):
    case = case_of(
        tmp_path, {"train": "linear"}, path=str(open_data / "german_credit.csv"), target="class", positive="bad"
    )
    assert "male single" in case.schema["personal_status"].levels
    assert examine(case, "performance.metrics").metrics["performance.test.auc"] > 0.65
