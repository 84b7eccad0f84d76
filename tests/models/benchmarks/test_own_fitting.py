import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from secondline.models.benchmarks.averaged_network import AveragedNetworkClassifier, AveragedNetworkRegressor
from secondline.models.benchmarks.binned_forest import BinnedForestClassifier, BinnedForestRegressor


def table(task, rows):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 4))
    margin = X[:, 0] - X[:, 1] / 2
    y = {
        "binary": lambda: (margin + rng.logistic(size=rows) > 0).astype(int),
        "multiclass": lambda: (np.outer(margin, [-1, 0, 1]) + rng.gumbel(size=(rows, 3))).argmax(axis=1),
        "regression": lambda: margin + rng.normal(size=rows),
        "poisson": lambda: rng.poisson(np.exp(margin / 2)).astype(float),
    }[task]()
    # Weights that depend on the outcome move the answer.
    return X, y, rng.uniform(0.5, 1.5, rows) * (1 + (y > 0))


def means(estimator, X):
    return estimator.predict_proba(X) if hasattr(estimator, "classes_") else estimator.predict(X)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression", "poisson"])
def test_a_tree_of_the_forest_is_the_one_that_scikit_learn_grows_on_the_same_bag(task):
    X, y, weights = table(task, 900)
    X[np.random.default_rng(1).random(len(X)) < 0.15, 1] = np.nan
    X[y > 1, 2] = np.nan
    settings = {"min_samples_leaf": 25, "max_features": None} | ({"criterion": task} if task == "poisson" else {})
    classifies = task in ("binary", "multiclass")
    forest = (BinnedForestClassifier if classifies else BinnedForestRegressor)(1, random_state=3, **settings)
    forest.fit(X, y, weights)
    times = np.bincount(np.random.default_rng([3, 0]).integers(len(X), size=len(X)), minlength=len(X))
    tree = (DecisionTreeClassifier if classifies else DecisionTreeRegressor)(random_state=0, **settings)
    tree.fit(X[times > 0], y[times > 0], (times * weights)[times > 0])
    assert tree.get_n_leaves() > 5
    assert means(forest, X[times > 0]) == pytest.approx(means(tree, X[times > 0]))
    assert forest.feature_importances_ == pytest.approx(tree.feature_importances_) or task == "poisson"


def test_a_forest_finds_small_steps_far_from_zero_and_does_not_depend_on_threads(monkeypatch):
    X = np.random.default_rng(0).normal(size=(5000, 3))
    y = 1e9 + (X[:, 0] > 0.5)
    found = []
    for threads in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        found.append(BinnedForestRegressor(20, min_samples_leaf=3, random_state=0).fit(X, y).predict(X))
    assert found[0].tolist() == found[1].tolist()
    assert np.mean((found[0] - y) ** 2) < 0.002


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression", "poisson"])
def test_the_network_reaches_the_weighted_linear_model_where_that_is_true(task):
    X, y, weights = table(task, 6000)
    weights = weights if task == "binary" else weights / (1 + (y > 0))
    settings = {"hidden_layer_sizes": (8, 8), "batch_size": 100, "learning_rate_init": 0.01, "max_iter": 15}
    if task in ("binary", "multiclass"):
        network, linear = AveragedNetworkClassifier(**settings), LogisticRegression()
    else:
        network = AveragedNetworkRegressor(loss="poisson" if task == "poisson" else "squared_error", **settings)
        linear = PoissonRegressor(alpha=0) if task == "poisson" else LinearRegression()
    expected = means(linear.fit(X, y, weights), X)
    found = means(network.set_params(random_state=0).fit(X, y, weights), X)
    # A hundred weights fitted to 6,000 rows add about 2% by chance.
    assert np.mean((found - expected) ** 2) < 0.04 * expected.var()
