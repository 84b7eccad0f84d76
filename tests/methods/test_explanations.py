"""Known answers for the explanation methods of the two source texts, beyond those in tests/api."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, ndtr, ndtri
from scipy.stats import rankdata
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor
from support.running import examine

import secondline as sl


def normals(rows, names="abc"):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, len(names))), columns=list(names))


def worst_gap(table, part, truth):
    """Between a curve and the truth, up to a constant and as a share of the truth's range, without the two ends."""
    curve = table[table["part"] == part][1:-1]
    expected = truth(curve["value"].to_numpy())
    return np.ptp(curve["effect"] - expected) / np.ptp(expected)


@pytest.mark.parametrize(
    ("model", "own", "marginal"),
    [
        (lambda X: X["a"] * X["b"], lambda a: 0.4 * a**2, lambda a: 0.8 * a**2),
        (lambda X: X["a"] ** 2 + X["a"] * X["b"], lambda a: 1.4 * a**2, lambda a: 1.8 * a**2),
        (lambda X: X["a"] + 3.0 * (X["b"] > 0), lambda a: a, lambda a: a + 3 * ndtr(0.8 * a / 0.6)),
    ],
)
def test_atdev_is_the_marginal_curve_of_bivariate_normals(model, own, marginal):
    X = normals(20_000, "ab").assign(b=lambda X: 0.8 * X["a"] + 0.6 * X["b"])
    table = sl.total_derivative_effects(model, X, "a")
    assert worst_gap(table, "own (ALE)", own) < 0.05
    assert worst_gap(table, "total (ATDEV)", marginal) < 0.05


@pytest.mark.parametrize("along_b", [np.log, lambda b: 1.0 * (b > 0.5)])
def test_atdev_is_the_marginal_curve_of_skewed_features(along_b):
    noise, a = np.random.default_rng(1).uniform(0, 0.3, 20_000), np.exp(1.2 * normals(20_000, "a")["a"])
    table = sl.total_derivative_effects(lambda X: along_b(X["b"]), pd.DataFrame({"a": a, "b": a + noise}), "a")
    assert worst_gap(table, "total (ATDEV)", lambda at: along_b(at[:, None] + noise).mean(axis=1)) < 0.15


def test_the_curves_of_a_pair_have_the_slopes_of_its_product():
    grid = {"a": [0, 1], "b": np.arange(7.0)}
    table = sl.joint_partial_dependence(lambda X: X["a"] * X["b"], normals(50), ["a", "b"], grid=grid)
    figure = sl.chart(table, curves=True)
    drawn = pd.DataFrame(figure.spec["concat"][0]["layer"][0]["data"]["values"])
    slopes = {name: np.polyfit(each["value"], each["effect"], 1)[0] for name, each in drawn.groupby("where")}
    assert figure.title == "The effect of b by a"
    assert slopes == pytest.approx({"a is 0": 0, "a is 1": 1})


def test_baseline_shap_is_the_mean_over_all_orders():
    def model(X):
        return np.sin(X["a"] * X["b"]) + X["a"] * X["c"] ** 2 * X["d"]

    rows = normals(2, "abcd")
    declined, accepted, expected = rows[:1], rows[1:], pd.Series(0.0, list("abcd"))
    for order in permutations("abcd"):
        point = accepted
        for name in order:
            before, point = model(point).item(), point.assign(**{name: declined[name].item()})
            expected[name] += (model(point).item() - before) / 24
    assert sl.baseline_shap(model, declined, accepted).iloc[0].to_dict() == pytest.approx(expected.to_dict())


def test_gini_importance_of_a_forest_equals_scikit_learns():
    X = normals(400)
    forest = RandomForestClassifier(20, random_state=0).fit(X, X["a"] + X["b"] * X["c"] > 0)
    found = sl.impurity_importance(forest, X).set_index("feature")["importance"]
    assert found[list(X)].to_numpy() == pytest.approx(forest.feature_importances_, abs=0.005)


def test_importances_side_by_side_are_scaled_to_their_largest():
    X = normals(4000) * [1, 100, 0.01]
    rows = X.assign(y=X @ [4, 0.02, 100])
    case = sl.Case(LinearRegression().fit(X, rows["y"]), train=rows, test=rows, target="y")
    table = examine(case, "explanation.importance").results["explanation.importance"].tables["rankings"]
    relative = table.pivot(index="method", columns="feature", values="relative")
    (weights,), (shuffled,) = (relative.filter(regex=f"(?i){word}", axis=0).to_numpy() for word in ("weight", "permut"))
    assert weights == pytest.approx([1, 1 / 2, 1 / 4], abs=0.02)
    assert shuffled == pytest.approx([1, 1 / 4, 1 / 16], abs=0.02)


def test_correlations_of_normals_survive_a_change_of_scale():
    X = normals(5000).assign(b=lambda X: np.exp(-0.8 * X["a"] + 0.6 * X["b"]))
    found = sl.correlations(X).set_index(["feature_a", "feature_b"])["correlation"]
    assert [found["a", "b"], found["a", "c"]] == pytest.approx([-0.8, 0], abs=0.04)


def test_a_born_again_tree_is_as_faithful_as_cart_on_far_more_rows():
    def model(X):
        return expit(2 * X["a"] + X["b"] * X["c"])

    X = normals(24_000)
    unseen = X[20_000:]

    def cart(rows):
        return DecisionTreeRegressor(max_depth=3, random_state=0).fit(rows, model(rows)).score(unseen, model(unseen))

    def born_again(rows):
        return sl.surrogate_tree(model, rows, unseen).fidelity.value

    assert born_again(X[:1000]) == pytest.approx(cart(X[:20_000]), abs=0.015)
    assert np.mean([born_again(X[k : k + 60]) - cart(X[k : k + 60]) for k in range(0, 360, 60)]) > 0.02


def test_a_locally_additive_tree_takes_the_split_of_an_exhaustive_search():
    def model(X):
        return np.sin(X["a"]) * (X["b"] - 0.3) ** 2 + X["a"] * X["c"] + 5 * X["c"] ** 2

    # With three values a feature, the spline of a leaf is a dummy for each.
    X = pd.DataFrame(np.random.default_rng(0).integers(3, size=(3000, 3)), columns=list("abc"))
    dummies, y = pd.get_dummies(X.astype(str)), model(X)

    def left_over(side):
        parts = ((dummies[rows], y[rows]) for rows in (side, ~side))
        return sum(((own - LinearRegression().fit(rows, own).predict(rows)) ** 2).sum() for rows, own in parts)

    errors = {f"{name} ≤ {cut}": left_over(X[name] <= cut) for name in X for cut in range(2)}
    found = sl.surrogate_tree(model, X, X, kind="locally_additive", depth=1)
    assert min(errors, key=errors.get) in set(found.rules["rule"])
    assert ((y - found.predict(X)) ** 2).sum() == pytest.approx(min(errors.values()), rel=1e-3)


def test_the_pca_map_equals_scikit_learns_on_normal_scores():
    X = normals(300, "abcd").assign(b=lambda X: X["a"] + X["b"] / 3, d=lambda X: np.exp(X["c"] + X["d"]))
    theirs = PCA(2).fit_transform(ndtri((rankdata(X, axis=0) - 0.5) / len(X)))
    ours = sl.prediction_map(lambda X: X["a"], X).sort_values("row")[["x", "y"]].to_numpy()
    assert np.abs(np.corrcoef(ours.T, theirs.T)[[0, 1], [2, 3]]) == pytest.approx([1, 1], abs=1e-3)


def test_the_tsne_map_keeps_neighbours_that_pca_mixes():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(30, 8)).repeat(4, axis=0) + rng.normal(0, 0.1, (120, 8))).add_prefix("x")
    flat, bent = (
        trustworthiness(X, sl.prediction_map(lambda X: X["x0"], X, method=each).sort_values("row")[["x", "y"]])
        for each in ("pca", "tsne")
    )
    assert flat < 0.95 < bent


def test_the_autoencoder_unfolds_a_sheet_that_pca_cannot():
    u, v = np.random.default_rng(0).uniform(-1, 1, (2, 400))
    X = pd.DataFrame({"a": u, "b": v, "c": u * v, "d": u**2, "e": u + v**2, "f": np.sin(2 * u - v)})

    def recovered(method):
        plane = sl.prediction_map(lambda X: X["a"], X, method=method).sort_values("row")[["x", "y"]]
        return KNeighborsRegressor(3).fit(plane[::2], X.rank()[::2]).score(plane[1::2], X.rank()[1::2])

    assert recovered("pca") < 0.9 < 0.93 < recovered("autoencoder")
