"""Tables with too many pairs to score, and categories with too many levels for a square matrix."""

import numpy as np
import pytest
from support.challengers import quick

from secondline.models.interpretable.axes import Axis
from secondline.models.interpretable.effects import Additive, Effect
from secondline.models.interpretable.products import strongest_products


@pytest.fixture(scope="module")
def wide():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (3000, 120))
    return X, 2 * X[:, 0] + 3 * X[:, 101] * X[:, 117], rng.normal(0, 0.3, len(X))


def test_only_a_real_product_stands_out(wide):
    X, truth, noise = wide
    X = np.column_stack([np.where(noise[:, None] > 0.5, np.nan, X), np.ones(len(X)), np.full(len(X), np.nan)])
    assert strongest_products(X, np.arange(len(X)), truth + noise[::-1], 10) == [(101, 117)]


@pytest.mark.parametrize("family", ["EBM", "GAMITree"])
def test_a_pair_with_no_main_effects_is_found_among_many_columns(family, wide):
    X, truth, noise = wide
    model = quick(family).fit(X[:2000], (10 + truth + noise)[:2000])
    assert ("x101", "x117") in model.terms()
    assert model.score(X[2000:], 10 + truth[2000:]) > 0.85


def test_a_pair_with_thousands_of_levels_is_purified():
    rng = np.random.default_rng(0)
    axes = Axis("levels", np.arange(3)), Axis("levels", np.arange(20_000))
    table, mass = rng.normal(size=(4, 20_001)), rng.poisson(1, (4, 20_001)) * 1.0
    model = Additive.of(0, [Effect((0, 1), axes, table)])
    pure = model.purified(lambda effect: {(0, 1): mass, (0,): mass.sum(axis=1), (1,): mass.sum(axis=0)}[effect.term])
    left = pure.effects[0, 1].table
    assert max(np.abs((mass * left).sum(axis=side)).max() for side in (0, 1)) < 1e-5
    assert pure.intercept + left + pure.effects[0,].table[:, None] + pure.effects[1,].table == pytest.approx(table)
