import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import r2_score
from sklearn.utils.estimator_checks import check_dataframe_column_names_consistency, check_estimator
from support.challengers import QUICK, mixed, quick

from secondline.core.errors import BadInput

each_family = pytest.mark.parametrize("family", QUICK)


@each_family
@pytest.mark.parametrize("kind", ["Regressor", "Classifier"])
def test_passes_scikit_learns_checks(family, kind):
    check_estimator(quick(family, kind), on_skip=None)
    check_dataframe_column_names_consistency(family, quick(family, kind))


@each_family
def test_learns_text_and_gaps_in_the_targets_own_unit(family):
    (X, truth), (new, new_truth) = mixed(), mixed(seed=1)
    y = 5e6 + 1e4 * (truth + np.random.default_rng(2).normal(0, 0.2, len(X)))
    assert r2_score(5e6 + 1e4 * new_truth, quick(family).fit(X, y).predict(new)) > 0.9


@each_family
def test_weights_decide_between_conflicting_rows_and_their_scale_does_not_matter(family):
    x = np.random.default_rng(0).uniform(-1, 1, (1200, 1))
    heavy = np.arange(len(x)) % 2 == 0
    y, weights = np.where(heavy, x[:, 0], -x[:, 0]), np.where(heavy, 9.0, 1.0)
    first, second = (quick(family).fit(x, y, weights * scale).predict([[-0.7], [0.7]]) for scale in (1, 1024))
    assert first == pytest.approx([-0.56, 0.56], abs=0.15)
    assert second == pytest.approx(first)


@each_family
@pytest.mark.parametrize("loss", ["poisson", "gamma", 1.5])
def test_log_link_losses_recover_the_mean(family, loss):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (2000, 1))
    mean = 4 * np.exp(x[:, 0])
    y = rng.gamma(4, mean / 4) if loss == "gamma" else rng.poisson(mean)
    assert quick(family, loss=loss).fit(x, y).predict([[-0.5], [0.5]]) == pytest.approx(
        4 * np.exp([-0.5, 0.5]), rel=0.15
    )


@each_family
def test_many_repeats_of_a_few_rows_give_their_rates(family):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2, (4000, 1))
    y = rng.random(len(x)) < np.where(x[:, 0], 0.7, 0.2)
    assert quick(family, "Classifier").fit(x, y).predict_proba([[0], [1]])[:, 1] == pytest.approx([0.2, 0.7], abs=0.05)


@each_family
def test_degenerate_tables_give_the_mean(family):
    y = np.random.default_rng(0).normal(3, 1, 200)
    blank = pd.DataFrame({"same": 1.0, "empty": np.nan, "no_text": pd.Series([None] * 200, dtype="str")})
    assert quick(family).fit(blank, y).predict(blank[:1]) == pytest.approx(3, abs=0.3)
    assert quick(family).fit(y[:, None], np.full(200, 5.0)).predict([[0.0]]) == pytest.approx(5, abs=0.05)


@each_family
def test_a_very_rare_event_keeps_its_rate(family):
    X = np.random.default_rng(0).normal(size=(300, 3))
    assert quick(family, "Classifier").fit(X, np.arange(300) == 3).predict_proba(X)[:, 1].mean() == pytest.approx(
        1 / 300, rel=0.7
    )


@pytest.fixture(scope="module")
def fitted():
    X, truth = mixed(600)
    y = np.where(np.random.default_rng(1).random(len(X)) < expit(2 * truth), "bad", "good")
    return X, [quick(family, "Classifier").fit(X, y) for family in QUICK]


def test_unseen_levels_count_as_missing_and_far_values_as_the_edge(fitted):
    X, estimators = fitted
    for each in estimators:
        assert each.predict_proba(X.assign(job="pilot")) == pytest.approx(each.predict_proba(X.assign(job=None)))
        assert each.predict_proba(X.assign(a=1e300)) == pytest.approx(each.predict_proba(X.assign(a=1.0)))
        assert np.isfinite(each.predict_proba(X.assign(a=np.nan))).all()


def test_pickles_predict_without_the_training_libraries(fitted, tmp_path):
    X, estimators = fitted
    (tmp_path / "models").write_bytes(pickle.dumps((X, [(each, each.predict_proba(X)) for each in estimators])))
    script = (
        "import pickle, sys; sys.modules.update(numba=None, interpret=None, jax=None);"
        "X, pairs = pickle.load(open(sys.argv[1], 'rb'));"
        "assert all((model.predict_proba(X) == expected).all() for model, expected in pairs)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "models"], check=True)


@pytest.mark.parametrize("form", ["cloudpickle", "skops"])
def test_survives_mlflow(form, fitted, tmp_path):
    import mlflow.sklearn
    import skops.io

    X, estimators = fitted
    for position, each in enumerate(estimators):
        path = tmp_path / str(position)
        trusted = skops.io.get_untrusted_types(data=skops.io.dumps(each)) if form == "skops" else None
        mlflow.sklearn.save_model(
            each, path, serialization_format=form, skops_trusted_types=trusted, pip_requirements=["secondline"]
        )
        assert (mlflow.pyfunc.load_model(path).predict(X) == each.predict(X)).all()


def test_groups_keep_early_stopping_from_rewarding_memory():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 10)
    X, y = rng.normal(size=(60, 5))[groups], rng.normal(size=60)[groups]
    spread = [quick("MonotoneNet").fit(X, y, groups=g).predict(X).std() for g in (None, groups)]
    assert spread[1] < spread[0] / 2


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotone": {"dept": "increasing"}}, "Did you mean 'debt'"),
        ({"monotone": {"debt": "up"}}, "'increasing' or 'decreasing'"),
        ({"monotone": {"job": "increasing"}}, "categorical"),
        ({"categorical": ["jobs"]}, "Did you mean 'job'"),
        ({"pairs": -1}, "pairs=-1"),
        ({"pairs": "3"}, "not text"),
        ({"loss": "gamma"}, "must be positive"),
        ({"loss": "huber"}, "loss must be one of"),
    ],
)
def test_bad_settings_name_their_cause(settings, message):
    with pytest.raises(BadInput, match=message):
        quick("GAMINet", **settings).fit(*mixed(100))


def test_infinity_and_text_in_a_numeric_column_are_refused(fitted):
    X, (first, *_) = fitted
    for value, message in [(np.inf, "infinity"), ("high", "held numbers")]:
        with pytest.raises(BadInput, match=message):
            first.predict(X.assign(a=value))


def test_a_duration_is_a_number_in_any_unit():
    days = np.arange(400)
    X = pd.DataFrame({"tenure": pd.to_timedelta(days, "D")})
    model = quick("GAMITree").fit(X[::2], days[::2])
    assert model.score(X[1::2].astype("timedelta64[ms]"), days[1::2]) > 0.99
