"""When the engine must stand aside, and what must not change its figures."""

import subprocess
import sys

import cloudpickle
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    PowerTransformer,
    QuantileTransformer,
    RobustScaler,
    SplineTransformer,
    StandardScaler,
)
from sklearn.tree import DecisionTreeRegressor
from support.tree_models import awkward_data, both_paths, encoded, fitted

from secondline.api import attribution, effects
from secondline.api.inputs import as_model
from secondline.explain.predictor import Predictor
from secondline.explain.shapley import baseline_shap
from secondline.trees.shapley import TreeGame


class Shifted(lightgbm.LGBMRegressor):
    """Differs from its trees only on missing values, which the rows do not have."""

    def predict(self, X, **more):
        return super().predict(X, **more) + X["a"].isna()


@pytest.mark.parametrize(
    ("estimator", "reason"),
    [
        (make_pipeline(PCA(), DecisionTreeRegressor(max_depth=3)), "mixes columns"),
        (lightgbm.LGBMRegressor(n_estimators=3, linear_tree=True, verbose=-1), "linear models"),
        (lightgbm.LGBMRegressor(n_estimators=3, reg_sqrt=True, verbose=-1), "differ from the model's own"),
        (Shifted(n_estimators=3, verbose=-1), "differ from the model's own"),
        (make_pipeline(FunctionTransformer(lambda X: np.sin(200 * X)), DecisionTreeRegressor(max_depth=3)), "differ"),
        (xgboost.XGBRegressor(n_estimators=3, booster="gblinear"), "no trees"),
    ],
)
def test_a_model_that_the_engine_would_misread_takes_the_general_path(estimator, reason):
    X, y = awkward_data(0)
    X = X[["a", "single"]]
    model, matrix, _ = as_model(estimator.fit(X, y), X)
    predictor = Predictor(model, matrix)
    assert predictor.ensemble is None
    assert reason in predictor.note
    assert np.allclose(predictor.predict(matrix), estimator.predict(X))


@pytest.mark.parametrize("name", ["xgboost binary", "lightgbm binary", "xgboost early", "lightgbm early"])
def test_native_boosters_and_levels_in_another_order(name):
    estimator, X, _ = fitted(name)
    booster = estimator.get_booster() if "xgboost" in name else estimator.booster_
    reordered = X.assign(job=X["job"].cat.reorder_categories(list("abcdefg")))
    engine, _, matrix = both_paths(booster, reordered)
    expected = estimator.predict_proba(X)[:, 1] if "binary" in name else estimator.predict(X)
    assert np.allclose(engine.predict(matrix), expected, atol=1e-5)


@pytest.mark.filterwarnings("ignore:Stochastic Optimizer")
@pytest.mark.parametrize(
    "kind", ["bare", "amount", "first class", "classes", "mixed", "logistic", "softmax", "counts", "splines", "capped"]
)
def test_weights_score_altered_rows_as_the_model_does(kind):
    X, y = awkward_data(0)
    settings = {"hidden_layer_sizes": (8, 4), "max_iter": 5, "random_state": 0}
    scaled = TransformedTargetRegressor(MLPRegressor(activation="tanh", **settings), transformer=StandardScaler())
    numbers, classes = X[["a", "count", "single"]].astype(float), np.digitize(y, [0, 2])
    # The cap lies beyond every row, and within reach of the altered ones.
    capped = FunctionTransformer(lambda X: X.clip(upper=numbers.max() + 1, axis=1))
    X, y, estimator = {
        "bare": (numbers, y, MLPRegressor(**settings)),
        "amount": (X, y, make_pipeline(encoded(), scaled)),
        "first class": (X, y > 1, make_pipeline(encoded(), MLPClassifier(**settings))),
        "classes": (X, classes, make_pipeline(encoded(), MLPClassifier(**settings))),
        "mixed": (X, y, make_pipeline(encoded(), PCA(), MLPRegressor(**settings))),
        "logistic": (X, y > 1, make_pipeline(encoded(), LogisticRegression())),
        "softmax": (X, classes, make_pipeline(encoded(), LogisticRegression())),
        "counts": (X, classes.astype(float), make_pipeline(encoded(), PoissonRegressor())),
        "splines": (numbers, y, make_pipeline(SplineTransformer(), Ridge())),
        "capped": (numbers, y, make_pipeline(capped, Ridge())),
    }[kind]
    model, matrix, _ = as_model(estimator.fit(X, y), X, positive=False if kind == "first class" else None)
    fast, general = (
        cloudpickle.loads(cloudpickle.dumps(Predictor(model, matrix))),
        Predictor(model, matrix, engine=False),
    )
    assert (fast.perceptron is None) == (kind == "mixed")
    columns = [X.shape[1] - 1, 1]
    for values in (matrix[:3, None, columns], matrix[None, ::-1, columns]):
        assert np.allclose(*(each.hold(matrix).output(columns, values) for each in (fast, general)), atol=1e-5)
    matrix[:, model.schema.index("a")] *= 3
    assert np.allclose(fast.predict(matrix), general.predict(matrix), atol=1e-5)


def test_a_gap_that_the_preprocessing_refuses_is_not_scored():
    X, y = awkward_data(0)
    X = X[["a", "single"]].astype(float)
    model, matrix, _ = as_model(make_pipeline(StandardScaler(), Ridge()).fit(X, y), X)
    predictor, matrix[0, 0] = Predictor(model, matrix), np.nan
    assert predictor.perceptron
    with pytest.raises(ValueError, match="NaN"):
        predictor.predict(matrix)


@pytest.mark.parametrize(("rows", "references"), [(2, 40), (400, 400)])
def test_many_references_give_the_mean_of_single_ones(rows, references, monkeypatch):
    """Few patterns are solved pair by pair, and many by sums over subsets."""
    X = np.random.default_rng(0).normal(size=(800, 10))
    model, matrix, _ = as_model(DecisionTreeRegressor(random_state=0).fit(X, X.sum(axis=1)), pd.DataFrame(X))
    game = TreeGame(Predictor(model, matrix).ensemble, X[:rows], np.arange(10))
    shares = np.random.default_rng(1).dirichlet(np.ones(references))
    singly = [game.against_own(np.tile(each, (rows, 1))) for each in X[-references:]]
    monkeypatch.setattr(game, "_steps_by_patterns", lambda references: 0)
    assert np.allclose(game.against(X[-references:], shares), np.tensordot(shares, singly, 1))


@pytest.mark.parametrize("budget", [1, 200])
def test_sampled_references_err_as_their_standard_errors_say(budget):
    X = np.random.default_rng(0).normal(size=(8000, 6))
    tree = DecisionTreeRegressor(max_depth=7, random_state=0).fit(X, X[:, 0] * X[:, 1] + X.sum(axis=1))
    predictor = Predictor(*as_model(tree, pd.DataFrame(X))[:2])
    exact = baseline_shap(predictor, X[:40], X).values
    drawn = [baseline_shap(predictor, X[:40], X, budget=budget, rng=np.random.default_rng(seed)) for seed in range(20)]
    assert not drawn[0].exact
    ratio = np.mean([(each.values - exact) ** 2 for each in drawn]) / np.mean([each.se**2 for each in drawn])
    assert 0.4 < ratio < 1.5


def test_a_code_for_missing_that_the_rows_lack_is_still_read():
    X, y = awkward_data(0)
    X = X[["a", "gaps"]]
    imputed = make_pipeline(SimpleImputer(missing_values=-999), DecisionTreeRegressor(max_depth=5))
    for estimator in (xgboost.XGBRegressor(n_estimators=5, missing=-999), imputed):
        engine, general, _ = both_paths(estimator.fit(X.fillna(-999), y), X.dropna())
        rows = X.fillna(-999).to_numpy()
        assert np.allclose(engine.predict(rows), general.predict(rows), atol=1e-5)


def test_a_text_column_may_be_wholly_missing():
    X, y = awkward_data(0)
    X = X.astype({"job": "str"})
    estimator, empty = make_pipeline(encoded(), DecisionTreeRegressor(max_depth=6)).fit(X, y), X[X["job"].isna()]
    engine, _, matrix = both_paths(estimator, empty)
    assert np.allclose(engine.predict(matrix), estimator.predict(empty))


def test_columns_with_more_bins_than_a_byte_holds():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "x": np.where(rng.random(6000) < 0.1, np.nan, rng.random(6000)),
            "code": pd.Categorical(rng.integers(600, size=6000)),
        }
    )
    settings = {"max_bin": 2000, "min_child_samples": 2, "min_data_per_group": 2, "cat_smooth": 1, "verbose": -1}
    y = np.sin(300 * X["x"].fillna(0)) * 3 + X["code"].astype(int) // 7 % 2
    engine, general, matrix = both_paths(
        lightgbm.LGBMRegressor(n_estimators=40, num_leaves=60, **settings).fit(X, y), X
    )
    assert engine.ensemble.grid.sizes.min() > 300
    assert np.allclose(engine.predict(matrix), general.predict(matrix))


def test_figures_do_not_depend_on_threads_or_on_blocks_of_rows(monkeypatch):
    estimator, X, _ = fitted("lightgbm")
    many = pd.concat([X] * 90)

    def figures():
        values = [attribution.baseline_shap(estimator, many, reference) for reference in (X[:1], X)]
        return [*values, effects.h_statistics(estimator, many)[["h"]]]

    alone = figures()
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    monkeypatch.setattr("secondline.trees.threads.STEPS_WORTH_A_THREAD", 100)
    assert all(first.equals(second) for first, second in zip(alone, figures(), strict=True))
    assert np.allclose(alone[1][-len(X) :], attribution.baseline_shap(estimator, X, X))
    assert np.allclose(alone[2], effects.h_statistics(estimator, X)[["h"]])


@pytest.mark.parametrize(
    "scaler", [StandardScaler(), RobustScaler(), PowerTransformer(), QuantileTransformer(n_quantiles=50)]
)
def test_thresholds_behind_a_scaler_are_found_to_the_last_bit_in_few_calls(scaler):
    rng, calls = np.random.default_rng(0), []
    X = pd.DataFrame({"a": rng.normal(size=500), "b": rng.lognormal(9, 1, 500)})
    counted = FunctionTransformer(lambda X: calls.append(1) or X)
    estimator = make_pipeline(counted, scaler, DecisionTreeRegressor()).fit(X, rng.normal(size=500))
    model, matrix, _ = as_model(estimator, X)
    calls.clear()
    thresholds = Predictor(model, matrix).ensemble.grid.thresholds
    assert len(calls) <= (9 if isinstance(scaler, StandardScaler | RobustScaler) else 25)
    tree = estimator[-1].tree_
    for j, (name, found) in enumerate(zip(X, thresholds, strict=True)):
        rows = (X[:1].loc[[0] * len(found)].assign(**{name: each}) for each in (found, np.nextafter(found, np.inf)))
        at, above = (scaler.transform(each)[:, j].astype(np.float32) for each in rows)
        own = np.unique(tree.threshold[tree.feature == j])
        assert (at <= own).all() and (own < above).all()


@pytest.mark.parametrize("cells", [100, 3000, 10**6])
def test_changes_asked_for_together_share_calls_and_score_as_each_alone(cells, monkeypatch):
    monkeypatch.setattr("secondline.explain.held.STACK_CELLS", cells)
    rng, calls = np.random.default_rng(0), []
    X = pd.DataFrame(rng.normal(size=(50, 3)), columns=list("abc"))
    model, matrix, _ = as_model(lambda X: calls.append(1) or X["a"] * X["b"] + X["c"] ** 2, X)
    changes = [([0], rng.normal(size=(7, 1, 1))), ([2, 1], rng.normal(size=(30, 50, 2))), ([1], matrix[::-1, 1:2])]
    held = Predictor(model, matrix).hold(matrix)
    calls.clear()
    for (columns, values), found in zip(changes, held.outputs(changes), strict=True):
        altered = np.tile(matrix, (len(found), 1, 1))
        altered[..., columns] = values
        assert np.allclose(found, altered[..., 0] * altered[..., 1] + altered[..., 2] ** 2)
    assert len(calls) == {100: 38, 3000: 2, 10**6: 1}[cells]


def test_the_checks_load_without_numba():
    code = "import sys, secondline.checks.catalogue as c; c.built_in_checks(); sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
