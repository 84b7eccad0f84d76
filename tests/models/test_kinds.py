"""Every kind of model gives, through a plan and CSV files, the predictions that its own library gives."""

import subprocess
import sys
from functools import partial

import cloudpickle
import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support.studies import FEATURES, NUMBERS, case_of, loans, logistic

from secondline.case import case as cases
from secondline.core.errors import BadInput, NotApplicable
from secondline.models.wrappers import unwrap

Case = partial(cases.Case, target="bad")
TRAIN, TEST = loans(400), loans(200, seed=1)
X, Y = TRAIN[FEATURES], TRAIN["bad"]
HOMES = pd.CategoricalDtype(["with parents", "rent", "own"])
SMALL = {"n_estimators": 15, "max_depth": 3, "random_state": 0}


def typed(frame):
    return frame[FEATURES].astype({"home": HOMES})


def proba(model, prepare=lambda frame: frame[FEATURES]):
    return model, model.predict_proba(prepare(TEST))[:, 1]


def nested():
    levels = make_pipeline(SimpleImputer(strategy="most_frequent"), OneHotEncoder())
    prepare = make_pipeline(make_column_transformer((levels, ["home"]), remainder="passthrough"))
    return proba(make_pipeline(prepare, make_pipeline(StandardScaler(), LogisticRegression())).fit(X, Y))


def stopped_lightgbm():
    model = lightgbm.LGBMClassifier(n_estimators=300, num_leaves=6, early_stopping_round=4, verbose=-1, random_state=0)
    return proba(model.fit(typed(TRAIN), Y, eval_set=[(typed(TEST), TEST["bad"])]), typed)


def stopped_xgboost():
    model = xgboost.XGBClassifier(n_estimators=300, max_depth=2, early_stopping_rounds=4, enable_categorical=True)
    return proba(model.fit(typed(TRAIN), Y, eval_set=[(typed(TEST), TEST["bad"])], verbose=False), typed)


def lightgbm_booster():
    settings = {"objective": "binary", "num_leaves": 5, "learning_rate": 0.2, "verbose": -1, "min_data_per_group": 5}
    booster = lightgbm.train(settings, lightgbm.Dataset(typed(TRAIN), Y), 15)
    return booster, booster.predict(typed(TEST))


def xgboost_booster():
    train, test = (xgboost.DMatrix(typed(each), each["bad"], enable_categorical=True) for each in (TRAIN, TEST))
    settings = {"objective": "binary:logistic", "eta": 0.15, "max_depth": 3, "lambda": 2}
    booster = xgboost.train(settings, train, 200, evals=[(test, "test")], early_stopping_rounds=4, verbose_eval=False)
    assert booster.best_iteration + 1 < booster.num_boosted_rounds()
    return booster, booster.predict(test, iteration_range=(0, booster.best_iteration + 1))


def with_formula(fit):
    results = fit("bad ~ np.log(income) + rate + C(children > 1) + owner + home", TRAIN)
    return results, results.predict(TEST)


def with_constant():
    results = sm.Logit(Y, sm.add_constant(TRAIN[NUMBERS])).fit(disp=0)
    return results, results.predict(sm.add_constant(TEST[NUMBERS]))


def numbers(frame):
    return frame[NUMBERS]


KINDS = {
    "pipeline": lambda: proba(logistic(X, Y)),
    "nested pipelines": nested,
    "search": lambda: proba(GridSearchCV(logistic(X, Y), {"logisticregression__C": [1e-4, 0.3]}, cv=2).fit(X, Y)),
    "calibrated": lambda: proba(CalibratedClassifierCV(logistic(X, Y), cv=2).fit(X, Y)),
    "voting": lambda: proba(VotingClassifier([("a", logistic(X, Y)), ("b", logistic(X, Y))], voting="soft").fit(X, Y)),
    "forest": lambda: proba(RandomForestClassifier(**SMALL).fit(numbers(TRAIN), Y), numbers),
    "histogram boosting": lambda: proba(HistGradientBoostingClassifier(max_iter=8).fit(typed(TRAIN), Y), typed),
    "early-stopped LightGBM": stopped_lightgbm,
    "early-stopped XGBoost": stopped_xgboost,
    "LightGBM booster": lightgbm_booster,
    "XGBoost booster": xgboost_booster,
    "logit": lambda: with_formula(lambda *given: smf.logit(*given).fit(disp=0)),
    "probit": lambda: with_formula(lambda *given: smf.probit(*given).fit(disp=0)),
    "GLM": lambda: with_formula(lambda *given: smf.glm(*given, family=sm.families.Binomial()).fit()),
    "logit with a constant": with_constant,
}


@pytest.mark.parametrize("kind", KINDS)
def test_predictions_and_refit_are_the_models_own(kind, tmp_path):
    model, expected = KINDS[kind]()
    case = case_of(tmp_path, model, train=TRAIN, test=TEST[TEST.columns[::-1]])
    np.testing.assert_allclose(case.predictions["test"], expected, rtol=1e-6)
    sent = cloudpickle.loads(cloudpickle.dumps(case.model))
    sent.limit_threads()
    np.testing.assert_allclose(sent.refit(case.train).score(case.test), expected, atol=1e-5)
    assert np.abs(sent.refit(case.test).score(case.test) - expected).max() > 0.01


@pytest.mark.parametrize("kind", KINDS)
def test_no_refit_ignores_weights(kind):
    weights = np.where(Y == 1, 6.0, 1.0)
    case = Case(KINDS[kind]()[0], train=TRAIN.assign(w=weights), test=TEST.assign(w=1.0), weight="w")
    if kind == "voting":
        assert "takes no weights" in case.model.cannot_refit
    else:
        assert case.model.refit(case.train).score(case.test).mean() > case.predictions["test"].mean() + 0.15


def test_estimator_without_weights_says_so():
    model = KNeighborsClassifier().fit(numbers(TRAIN), Y)
    case = Case(model, train=TRAIN.assign(w=1 + Y), test=TEST.assign(w=1), weight="w")
    with pytest.raises(NotApplicable, match="takes no weights"):
        case.model.refit(case.train)
    assert not Case(model, train=TRAIN.assign(w=3), test=TEST.assign(w=1), weight="w").model.cannot_refit


@pytest.mark.parametrize("name", ["model.txt", "windows.txt", "model.json", "model.ubj"])
def test_native_files(name, tmp_path):
    booster, expected = (lightgbm_booster if name.endswith("txt") else xgboost_booster)()
    booster.save_model(tmp_path / name)
    if name == "windows.txt":
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes().replace(b"\n", b"\r\n"))
    case = case_of(tmp_path, {"path": name}, train=TRAIN, test=TEST)
    np.testing.assert_allclose(case.predictions["test"], expected, rtol=1e-6)
    # An XGBoost file holds no settings: they are read off its trees.
    np.testing.assert_allclose(case.model.refit(case.train).score(case.test), expected, atol=1e-4)


@pytest.mark.parametrize(
    "settings",
    [
        {"boosting": "dart"},
        {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.6},
        {"linear_tree": True},
        {"zero_as_missing": True},
        {"min_data_in_leaf": 300},
        {"objective": "poisson"},
        {"sigmoid": 2.0},
    ],
    ids=str,
)
def test_lightgbm_modes_survive_their_file(settings, tmp_path):
    settings = {"objective": "binary", "verbose": -1} | settings
    booster = lightgbm.train(settings, lightgbm.Dataset(numbers(TRAIN), Y), 5)
    booster.save_model(tmp_path / "model.txt")
    task = "poisson" if settings["objective"] == "poisson" else None
    case = case_of(tmp_path, {"path": "model.txt"}, train=TRAIN, test=TEST, task=task)
    np.testing.assert_allclose(case.predictions["test"], booster.predict(numbers(TEST)))
    np.testing.assert_allclose(case.model.refit(case.train).score(case.test), case.predictions["test"], atol=1e-6)


def test_xgboost_margins_become_probabilities():
    data = xgboost.DMatrix(numbers(TRAIN), Y)
    booster = xgboost.train({"objective": "binary:logitraw"}, data, 3)
    np.testing.assert_allclose(
        Case(booster, test=TRAIN).predictions["test"], 1 / (1 + np.exp(-booster.predict(data))), 1e-5
    )


def test_calibrated_frozen_model_is_refitted_whole():
    memoriser = RandomForestClassifier(20, random_state=0).fit(numbers(TRAIN), Y)
    model = CalibratedClassifierCV(FrozenEstimator(memoriser)).fit(numbers(TEST), TEST["bad"])
    case = Case(model, train=TRAIN, test=TEST)
    on_other_rows = case.model.refit(case.test).score(case.train)
    assert np.corrcoef(on_other_rows, Y)[0, 1] < 0.6 < 0.85 < np.corrcoef(case.predictions["train"], Y)[0, 1]


def test_refit_on_a_part_still_scores_every_level():
    case = Case(logistic(X, Y), train=TRAIN, test=TEST)
    without_rent = case.train.take((TRAIN["home"] != "rent").to_numpy())
    assert np.isfinite(case.model.refit(without_rent).score(case.test)).all()


def test_transformed_target_predicts_amounts(tmp_path):
    model = TransformedTargetRegressor(LinearRegression(), func=np.log, inverse_func=np.exp)
    model.fit(TRAIN[["rate", "bad"]], TRAIN["income"])
    case = case_of(tmp_path, model, train=TRAIN, test=TEST, target="income")
    np.testing.assert_allclose(case.model.refit(case.train).score(case.test), model.predict(TEST[["rate", "bad"]]))


def test_formula_of_a_transformed_target_is_refused():
    with pytest.raises(BadInput, match=r"predicts np.log\(income\)"):
        Case(smf.ols("np.log(income) ~ rate", TRAIN).fit(), test=TEST, target="income")


def test_unwrap_reaches_the_final_estimator():
    steps, final = unwrap(GridSearchCV(nested()[0], {}, cv=2).fit(X, Y))
    assert [type(each).__name__ for each in (*steps, final)] == [
        "ColumnTransformer",
        "StandardScaler",
        "LogisticRegression",
    ]


@pytest.mark.parametrize("zipmap", [True, False])
def test_onnx_with_an_input_for_each_column(zipmap, tmp_path):
    from skl2onnx import to_onnx

    frame = TRAIN[[*NUMBERS, "home"]].astype(dict.fromkeys(NUMBERS, "float32") | {"home": object})
    model = logistic(frame, Y.map({0: "good", 1: "bad"}))
    (tmp_path / "model.onnx").write_bytes(to_onnx(model, frame[:1], options={"zipmap": zipmap}).SerializeToString())
    test = TEST.assign(bad=TEST["bad"].map({0: "good", 1: "bad"}), home=TEST["home"] + " ")
    case = case_of(tmp_path, {"path": "model.onnx"}, test=test, positive="bad")
    sent = cloudpickle.loads(cloudpickle.dumps(case))
    np.testing.assert_allclose(sent.model.score(sent.test), model.predict_proba(TEST[frame.columns])[:, 0], atol=1e-5)


def test_onnx_with_one_matrix(tmp_path):
    from skl2onnx import to_onnx

    model = RandomForestClassifier(**SMALL).fit(numbers(TRAIN).to_numpy(), Y)
    (tmp_path / "model.onnx").write_bytes(to_onnx(model, np.zeros((1, 3), "float32")).SerializeToString())
    case = case_of(tmp_path, {"path": "model.onnx", "features": NUMBERS}, test=TEST)
    np.testing.assert_allclose(case.predictions["test"], model.predict_proba(numbers(TEST).to_numpy())[:, 1], atol=1e-5)
    assert "cannot be refitted" in case.model.cannot_refit


def test_bare_array_takes_the_columns_in_order(tmp_path):
    model = LogisticRegression().fit(numbers(TRAIN).to_numpy(), Y)
    case = case_of(tmp_path, model, test=TEST[[*NUMBERS, "bad"]].assign(loan_id=range(len(TEST))))
    np.testing.assert_allclose(case.predictions["test"], model.predict_proba(numbers(TEST).to_numpy())[:, 1])
    assert isinstance(case.model.inputs(case.test.matrix(case.model.schema)), np.ndarray)
    with pytest.raises(BadInput, match=r"3 unnamed columns.*model.features"):
        case_of(tmp_path, model, test=TEST)


def test_columns_that_a_pipeline_drops_may_be_absent():
    keep = make_column_transformer((StandardScaler(), NUMBERS))
    model = make_pipeline(keep, LogisticRegression()).fit(TRAIN.assign(loan_id=1), Y)
    case = Case(model, train=TRAIN, test=TEST, target="bad")
    np.testing.assert_allclose(case.model.refit(case.train).score(case.test), model.predict_proba(TEST)[:, 1])


def test_unusable_models_are_named():
    from sklearn.svm import LinearSVC

    for model, cause in [
        (LinearSVC().fit(numbers(TRAIN), Y), "no probabilities"),
        (clone(logistic(X, Y)), "not been fitted"),
        ({"scaler": 1, "model": 2}, "holds scaler and model"),
        (logistic(X.rename(columns={"income": "incomes"}), Y), "lacks: incomes. Did you mean 'income'"),
        (logistic(TRAIN, Y), "takes the target"),
    ]:
        with pytest.raises(BadInput, match=cause):
            Case(model, test=TEST)


OWN_STEP = """
from sklearn.base import BaseEstimator, TransformerMixin

class Ratio(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return (X["rate"] / X["income"] * 1e4).to_frame()
"""
SAVE = """
import joblib, pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
import steps
from steps import *
rows = pd.read_csv("rows.csv")
exec(open("steps.py").read())
for name, step in {"imported": steps.Ratio, "in_script": Ratio}.items():
    joblib.dump(make_pipeline(step(), LogisticRegression()).fit(rows, rows["bad"]), f"{name}.joblib")
"""
WORKER = """
import pickle, sys, numpy as np
for case in pickle.load(sys.stdin.buffer):
    assert np.allclose(case.model.score(case.test), case.predictions["test"])
    refit = case.model if case.model.cannot_refit else case.model.refit(case.train)
    assert np.allclose(refit.score(case.test), case.predictions["test"])
"""


def test_a_teams_own_code_travels_to_a_worker_in_another_folder(tmp_path):
    team = tmp_path / "team"
    team.mkdir()
    (team / "steps.py").write_text(OWN_STEP)
    (team / "helper.py").write_text("def squash(x):\n    return x / (1 + x)\n")
    (team / "score.py").write_text("import helper\ndef pd(frame):\n    return helper.squash(frame['rate'])\n")
    (team / "locked.py").write_text(
        "import threading\nL = threading.Lock()\ndef pd(f):\n    with L: return f['rate']\n"
    )
    TRAIN.to_csv(team / "rows.csv", index=False)
    subprocess.run([sys.executable, "-c", SAVE], cwd=team, check=True)
    with pytest.raises(BadInput, match=r"uses 'Ratio' from the script that saved it.*model.code"):
        case_of(team, {"path": "in_script.joblib"}, test=TEST)
    models = [{"path": "imported.joblib"}, {"path": "in_script.joblib", "code": "steps.py"}]
    models += [{"function": "score.py:pd"}, {"function": "score:pd"}, {"function": "locked.py:pd"}]
    built = [case_of(team, model, train=TRAIN, test=TEST) for model in models]
    assert not {"steps", "helper", "score"} & set(sys.modules)
    subprocess.run([sys.executable, "-c", WORKER], input=cloudpickle.dumps(built), cwd=tmp_path, check=True)

    (team / "helper.py").write_text("def squash(x):\n    return x / (2 + x)\n")
    assert case_of(team, models[2], test=TEST).model_fingerprint != built[2].model_fingerprint
    (team / "steps.py").unlink()
    with pytest.raises(BadInput, match="needs the package 'steps'"):
        case_of(team, models[0], test=TEST)


def test_version_clash_is_named(tmp_path):
    import pickle

    import sklearn

    old = "0" + sklearn.__version__[1:]
    content = pickle.dumps(logistic(X, Y)).replace(sklearn.__version__.encode(), old.encode())
    (tmp_path / "old.pkl").write_bytes(content)
    assert any(f"scikit-learn {old}" in note for note in case_of(tmp_path, {"path": "old.pkl"}, test=TEST).notes)
    (tmp_path / "old.pkl").write_bytes(content.replace(b"_logistic", b"_logistix"))
    with pytest.raises(BadInput, match=f"another version.*saved with scikit-learn {old}"):
        case_of(tmp_path, {"path": "old.pkl"}, test=TEST)


@pytest.mark.parametrize(
    ("name", "content"),
    [("m.pkl", b"a,b\n1,2\n"), ("m.txt", b"tree\nversion=v4\n"), ("m.json", b"{}"), ("m.onnx", b"x")],
)
def test_damaged_model_files(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(BadInput, match="cannot be loaded"):
        case_of(tmp_path, {"path": name}, test=TEST)


def test_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    (tmp_path / "m.onnx").write_bytes(b"x")
    with pytest.raises(BadInput, match="'onnx' extra"):
        case_of(tmp_path, {"path": "m.onnx"}, test=TEST)


def test_xgboost_file_keeps_its_base_score_link_and_thresholds(tmp_path):
    rows = TRAIN.assign(rate=np.float32(TRAIN["rate"]).round(2), income=TRAIN["income"].mask(TRAIN.index < 40))
    data = xgboost.DMatrix(rows[["rate", "income"]], rows["children"])
    booster = xgboost.train({"objective": "count:poisson", "base_score": 3.0, "max_depth": 3}, data, 5)
    booster.save_model(tmp_path / "model.json")
    case = case_of(tmp_path, {"path": "model.json"}, test=rows, target="children", task="poisson")
    np.testing.assert_array_equal(case.predictions["test"], booster.predict(data))


def test_multiclass_boosters_and_statsmodels():
    kinds = TRAIN.assign(bad=TRAIN["children"].clip(upper=2))
    data = xgboost.DMatrix(numbers(kinds), kinds["bad"])
    settings = {"objective": "multiclass", "num_class": 3, "verbose": -1}
    models = [
        xgboost.train({"objective": "multi:softmax", "num_class": 3, "eta": 0.5}, data, 5),
        lightgbm.train(settings, lightgbm.Dataset(numbers(kinds), kinds["bad"]), 20),
    ]
    for model in models:
        case = Case(model, train=kinds, test=kinds)
        np.testing.assert_array_equal(case.predictions["test"].argmax(axis=1), kinds["bad"])
        np.testing.assert_allclose(case.model.refit(case.train).score(case.test), case.predictions["test"], atol=1e-5)
    results = smf.mnlogit("bad ~ rate + home", kinds).fit(disp=0)
    np.testing.assert_allclose(Case(results, test=kinds).predictions["test"], results.predict(kinds))
