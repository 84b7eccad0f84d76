"""Missing values and categories: a model gets the levels and types that it was fitted on."""

import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from support.studies import FEATURES, case_of, loans, logistic

from secondline.case.case import Case
from secondline.case.fingerprint import sample_fingerprint
from secondline.core.errors import BadInput

BOOK = loans(300)
X, Y = BOOK[FEATURES], BOOK["bad"]
FITTED_ON = {
    "padded": X["home"].radd(" "),
    "quoted": X["home"].replace({"with parents": "'with parents'"}),
    "two cases": X["home"].replace({"with parents": "Rent"}),
    "NA as a level": X["home"].replace({"rent": "NA", "own": "null"}),
    "None": X["home"].astype(object).where(X["home"] != "rent", None),
    "empty text": X["home"].replace({"rent": ""}),
    "leading zeros": X["home"].map({"rent": "01", "own": "1", "with parents": "007"}),
    "months": X["home"].map({"rent": "2024-01-01", "own": "2024-02-01", "with parents": "2024-03-01"}),
    "truth as text": X["home"].map({"rent": "true", "own": "false", "with parents": "false"}),
    "integer codes": X["home"].map({"rent": 3, "own": 1, "with parents": 2}),
    "codes with gaps": X["home"].map({"own": 1, "with parents": 2}),
}


def opaque(model):
    """A step of unknown effect hides the encoder's levels."""
    return make_pipeline(FunctionTransformer(pd.DataFrame.copy).fit(X), model)


def assert_own_predictions(case, model, frame):
    np.testing.assert_allclose(case.predictions["test"], model.predict_proba(frame)[:, 1])


@pytest.mark.parametrize("how", FITTED_ON)
def test_labels_reach_the_model_as_it_knows_them(how, tmp_path):
    frame = X.assign(home=FITTED_ON[how])
    model = logistic(frame, Y, handle_unknown="ignore")
    case = case_of(tmp_path, model, test=frame.assign(bad=Y))
    assert_own_predictions(case, model, frame)
    assert case.schema["home"].categorical


@pytest.mark.parametrize("unknown", ["ignore", "error"])
@pytest.mark.parametrize("how", ["padded", "quoted", "two cases", "NA as a level"])
def test_spellings_are_found_by_asking_an_opaque_model(how, unknown, tmp_path):
    frame = X.assign(home=FITTED_ON[how])
    model = logistic(frame, Y, handle_unknown=unknown)
    assert_own_predictions(case_of(tmp_path, opaque(model), test=frame.assign(bad=Y)), model, frame)


@pytest.mark.parametrize("wrap", [lambda model: model, opaque], ids=["plain", "opaque"])
@pytest.mark.parametrize("unknown", ["ignore", "error"])
def test_untidy_file_reaches_a_tidy_model(wrap, unknown, tmp_path):
    frame = X.assign(home=X["home"].mask(X.index % 7 == 0))
    model = logistic(frame, Y, handle_unknown=unknown)
    untidy = frame["home"].where(X.index % 3 == 0, frame["home"].str.upper() + " ").fillna("NA")
    case = case_of(tmp_path, wrap(model), test=frame.assign(bad=Y, home=untidy))
    assert_own_predictions(case, model, frame)
    assert case.schema["home"].levels == ("own", "rent", "with parents")


def test_padded_model_is_shown_with_plain_labels(tmp_path):
    model = logistic(X.assign(home=FITTED_ON["padded"]), Y)
    home = case_of(tmp_path, model, test=BOOK).schema["home"]
    assert home.levels[0] == " own" and home.spell(0) == "own" and home.code_of("OWN") == 0


@pytest.mark.parametrize("how", ["padded", "two cases"])
def test_booster_behind_a_function_gets_categories(how, tmp_path):
    frame = X.assign(home=FITTED_ON[how]).astype({"home": "category"})
    model = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1, min_data_per_group=5).fit(frame, Y)
    # This model treats 'Rent' as it treats an unknown label, so only the plan can say that it is no misspelling.
    format = {"as_text": "home"} if how == "two cases" else {}
    assert_own_predictions(case_of(tmp_path, opaque(model), test=frame.assign(bad=Y), format=format), model, frame)


def test_padded_label_that_matters_only_in_late_rows(tmp_path):
    (tmp_path / "f.py").write_text("def p(f):\n    return 0.1 + 0.5 * ((f['home'] == ' own') & (f['income'] > 1e6))\n")
    book = pd.concat([BOOK, BOOK.assign(income=2e6)]).assign(home=lambda frame: " " + frame["home"])
    assert case_of(tmp_path, {"function": "f.py:p"}, test=book).predictions["test"].max() == 0.6


def test_category_of_numbers_and_a_level_unseen_in_training(tmp_path):
    frame = X.astype({"home": "category", "children": pd.CategoricalDtype([6, 5, 4, 3, 2, 1, 0])})
    model = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1, min_data_per_group=5).fit(frame, Y)
    test = BOOK.assign(home=BOOK["home"].replace({"own": "boat"}))
    case = case_of(tmp_path, model, train=BOOK, test=test)
    assert_own_predictions(case, model, test[FEATURES].astype({"home": "category", "children": "category"}))
    assert "boat" in case.schema["home"].levels and case.schema["children"].categorical


def test_ordered_category_of_a_booster(tmp_path):
    frame = X.assign(size=pd.Categorical(np.where(X["rate"] > 0.15, "high", "low"), ["low", "high"], ordered=True))
    frame = frame.drop(columns="rate").astype({"home": "category"})
    model = lightgbm.LGBMClassifier(n_estimators=5, verbose=-1, min_data_per_group=5).fit(frame, Y)
    case = case_of(tmp_path, model, train=frame.assign(bad=Y), test=frame.assign(bad=Y))
    assert_own_predictions(case, model, frame)
    np.testing.assert_allclose(case.model.refit(case.train).score(case.test), case.predictions["test"])


def test_level_that_the_model_refuses_stops_the_run(tmp_path):
    with pytest.raises(BadInput, match=r"cannot score the test data.*boat"):
        case_of(tmp_path, logistic(X, Y), test=BOOK.assign(home=BOOK["home"].replace({"own": "boat"})))


def test_function_gets_the_types_of_a_plain_read(tmp_path):
    (tmp_path / "f.py").write_text(
        "def p(frame):\n    p.seen = frame.dtypes.astype(str).tolist()\n    return frame['rate']\n"
    )
    case = case_of(tmp_path, {"function": "f.py:p"}, test=BOOK)
    case.model.score(case.test)
    assert case.model.source.seen == ["float64", "float64", "int64", "bool", "str"]


def test_model_that_parses_text_itself_gets_the_text(tmp_path):
    (tmp_path / "f.py").write_text("def p(frame):\n    return frame['rate'].str.rstrip('%').astype(float) / 100\n")
    book = BOOK.assign(rate=(BOOK["rate"] * 100).round().astype(int).astype(str) + "%")
    case = case_of(tmp_path, {"function": "f.py:p"}, test=book)
    np.testing.assert_allclose(case.predictions["test"], (BOOK["rate"] * 100).round() / 100)


def test_model_fitted_on_percentage_points_is_not_fed_fractions(tmp_path):
    frame = X.assign(rate=(X["rate"] * 100).round(2))
    model, book = logistic(frame, Y), frame.assign(bad=Y, rate=frame["rate"].astype(str) + "%")
    with pytest.raises(BadInput, match=r"format.percent"):
        case_of(tmp_path, model, test=book)
    assert_own_predictions(case_of(tmp_path, model, test=book, format={"percent": "points"}), model, frame)
    case_of(tmp_path, logistic(X, Y), test=book)


TYPES = {
    "Int64": [1, None, 3], "Float32": [0.5, None, 2], "boolean": [True, None, False], "string": ["a", None, "b"],
    "int64[pyarrow]": [1, None, 3], "double[pyarrow]": [0.5, None, 2], "bool[pyarrow]": [True, None, False],
    "string[pyarrow]": ["a", None, "b"], "object": ["a", None, "b"], "category": [3, None, 1], "uint8": [1, 2, 255],
    "float32": [0.1, None, 2], "bool": [True, False, True], "str": ["a", None, "A"],
    "datetime64[ns]": ["2020-01-01 10:00:01", None, "1960-05-01 00:00:00"],
    "datetime64[us, Europe/Paris]": ["2020-01-01", None, "2020-07-01"],
}  # fmt: skip


@pytest.mark.parametrize("dtype", TYPES)
def test_a_frames_own_types_come_back(dtype):
    given, seen = pd.Series(TYPES[dtype], dtype=dtype, name="x"), []
    Case(
        lambda frame: seen.append(frame["x"]) or np.full(len(frame), 0.5),
        test=given.to_frame().assign(y=[0, 1, 0]),
        target="y",
    )
    pd.testing.assert_series_equal(seen[-1], given)


def test_integers_with_gaps_in_one_sample_only():
    test = BOOK.assign(children=BOOK["children"].mask(BOOK.index < 9), owner=BOOK["owner"].mask(BOOK.index < 9))
    encode = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["children", "owner"]))
    model = make_pipeline(encode, LogisticRegression()).fit(X, Y)
    assert_own_predictions(Case(model, train=BOOK, test=test, target="bad"), model, test[FEATURES])


def test_model_that_writes_to_its_input_changes_no_data():
    def doubling(frame):
        frame["rate"] *= 2
        frame.iloc[:, 0] = 0.0
        return frame["rate"]

    case = Case(doubling, test=BOOK[["income", "rate", "bad"]], target="bad")
    matrix = case.test.matrix(case.model.schema)
    case.model.predict(matrix)
    np.testing.assert_array_equal(matrix, BOOK[["income", "rate"]])


def test_special_codes_reach_the_model_and_measure_nothing(tmp_path):
    frame = X.assign(income=X["income"].mask(X.index < 20, -9))
    model = HistGradientBoostingClassifier(max_iter=5, categorical_features=["home"]).fit(frame, Y)
    case = case_of(tmp_path, model, test=frame.assign(bad=Y), missing={"income": -9, "home": ["With Parents"]})
    assert_own_predictions(case, model, frame)
    unmeasured = {name: (~case.schema[name].measured(case.test.column(name))).sum() for name in ("income", "home")}
    assert unmeasured == {"income": 20, "home": (X["home"] == "with parents").sum()}


def test_thousands_of_levels_pass_and_the_limit_is_refused():
    def shops(count):
        labels = np.tile([f"shop {n}" for n in range(count)], 3)
        return pd.DataFrame({"shop": labels, "y": np.arange(3 * count) % 2, "p": 0.5})

    case = Case(test=shops(6_000), target="y", scores="p")
    assert case.schema["shop"].spell(case.test.column("shop")[4321]) == "shop 4321"
    with pytest.raises(BadInput, match="100,001 levels, and the limit is 100,000"):
        Case(test=shops(100_001), target="y", scores="p")
    assert len(set(Case(test=shops(100_001), target="y", scores="p", group="shop").test.design.groups)) == 100_001


def test_next_months_levels_change_no_training_code():
    book = BOOK.assign(p=0.5)
    plain = Case(train=book, test=book, target="bad", scores="p")
    later = Case(train=book, test=book, samples={"now": book.assign(home="boat")}, target="bad", scores="p")
    np.testing.assert_array_equal(later.train.values, plain.train.values)
    assert (
        sample_fingerprint(later.train) == sample_fingerprint(plain.train) != sample_fingerprint(later.samples["now"])
    )


def test_an_ignored_value_stays_out_of_a_models_error():
    book = BOOK.assign(ssn=[f"ssn-{n}" for n in range(300)])
    with pytest.raises(BadInput, match="cannot score") as refusal:
        Case(lambda frame: frame["ssn"].astype(float), test=book, target="bad")
    assert "ssn-0" not in str(refusal.value)


def test_very_many_names_are_packed_and_still_reach_the_model():
    names = pd.Series(np.arange(150_000)).astype(str).radd("é-").mask(lambda each: each == "é-7")
    frame = pd.DataFrame({"loan": names, "y": np.arange(150_000.0)})

    def case(test, later):
        def number(X):
            return X["loan"].str[2:].astype(float).fillna(7)

        return Case(number, train=frame[:110_000], test=test, samples={"later": later}, target="y")

    first, second = case(frame[110_000:130_000], frame[130_000:]), case(frame[130_000:], frame[110_000:130_000])
    assert first.identifiers == ("loan",) and np.array_equal(first.predictions["train"], first.train.y)
    assert len(pickle.dumps(first.schema)) < 20 * len(frame)
    column = pickle.loads(pickle.dumps(first.schema))["loan"]
    assert list(column.levels) == names.dropna().tolist() and column.spell(column.code_of("é-9")) == "é-9"
    assert sample_fingerprint(first.test) == sample_fingerprint(second.samples["later"])
    unpacked = Case(lambda X: np.zeros(len(X)), train=frame[:50], test=frame[110_000:130_000], target="y")
    assert sample_fingerprint(first.test) == sample_fingerprint(unpacked.test)
    renamed = case(frame[110_000:130_000].replace("é-110001", "e-110001"), frame[130_000:])
    assert sample_fingerprint(first.test) != sample_fingerprint(renamed.test)
