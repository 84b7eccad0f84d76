import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from secondline.core.schema import Column, Schema
from secondline.stats.region_tree import grow_tree
from secondline.stats.regions import Condition, Region

SCHEMA = Schema(
    (
        Column("age", "numeric", integer=True),
        Column("job", "categorical", levels=("a", "b", "c", "d", "e")),
        Column("debt", "numeric", special=(-9.0,)),
    )
)


@pytest.fixture
def X():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(20, 40, 3000), rng.integers(0, 5, 3000), rng.normal(size=3000)])
    X[rng.random(3000) < 0.1, 2] = np.nan
    X[rng.random(3000) < 0.1, 2] = -9
    return X


@pytest.mark.parametrize(
    ("inside", "rule"),
    [
        (lambda X: (X[:, 0] > 30) & np.isin(X[:, 1], [1, 3]), "age > 30 and job is b or d"),
        (lambda X: (X[:, 0] > 25) & (X[:, 0] <= 30), "25 < age ≤ 30"),
        (lambda X: X[:, 0] == 24, "age = 24"),
        (lambda X: X[:, 1] != 2, "job is not c"),
        (lambda X: np.isnan(X[:, 2]), "debt is missing"),
        (lambda X: ~np.isnan(X[:, 2]), "debt is not missing"),
        (lambda X: X[:, 2] == -9, "debt is −9"),
    ],
)
def test_a_planted_region_comes_back_as_its_rule(X, inside, rule):
    best = max(grow_tree(X, SCHEMA, inside(X).astype(float)).leaves, key=lambda leaf: leaf.value)
    assert best.region.rule == rule
    assert (best.region.mask(X) == inside(X)).all()


def test_leaves_part_any_rows_even_with_gaps_not_seen_before(X):
    rng = np.random.default_rng(1)
    tree = grow_tree(X, SCHEMA, rng.normal(size=len(X)), depth=5)
    assert [leaf.rows for leaf in tree.leaves] == np.bincount(tree.assign(X)).tolist()
    altered = np.where(rng.random(X.shape) < 0.3, np.nan, X)
    altered[:5, 2], altered[5:9, 2] = np.inf, -np.inf
    assert (sum(leaf.region.mask(altered) for leaf in tree.leaves) == 1).all()


def test_it_grows_the_weighted_tree_that_scikit_learn_grows():
    rng = np.random.default_rng(2)
    X = rng.integers(0, 12, (2000, 3)).astype(float)
    y, weights = X[:, 0] * X[:, 1] + rng.normal(size=2000), rng.lognormal(size=2000)
    schema = Schema(tuple(Column(name, "numeric") for name in "abc"))
    theirs = DecisionTreeRegressor(max_depth=3, min_samples_leaf=40).fit(X, y, sample_weight=weights)
    assert grow_tree(X, schema, y, weights).predict(X) == pytest.approx(theirs.predict(X))


def test_conditions_on_one_column_merge():
    at_most = Condition(SCHEMA[0], 0, high=30, missing=True)
    region = Region().narrowed(at_most).narrowed(Condition(SCHEMA[0], 0, high=22).opposite())
    assert (region.rule, region.features) == ("22 < age ≤ 30 or is missing", ("age",))
