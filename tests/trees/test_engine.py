"""The engine against the models' own predictions, the general path and brute force."""

import pickle
from itertools import combinations
from math import factorial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.tree_models import MODELS, both_paths, fitted

from secondline.explain import dependence, interactions, shapley

CLOSE = {"rtol": 1e-4, "atol": 2e-5}
FAST_MODELS = [name for name in MODELS if "multiclass" not in name]


@pytest.mark.parametrize("name", MODELS)
def test_engine_predicts_as_the_model_on_ties_gaps_and_new_values(name):
    estimator, X, y = fitted(name)
    engine, general, matrix = both_paths(estimator, X, y)
    rng = np.random.default_rng(1)
    rows = rng.permuted(np.tile(matrix, (3, 1)), axis=0)
    for column in (0, 1, 3) if "column by" in name else range(4):
        cuts = engine.forest.grid.thresholds[column]
        edges = np.concatenate([cuts, np.nextafter(cuts, np.inf), np.nextafter(cuts, -np.inf), rng.exponential(2, 20)])
        edges = edges[edges >= 0] if "column by" in name and column == 1 else edges
        rows[:, column] = np.where(rng.random(len(rows)) < 0.5, rng.choice(edges, len(rows)), rows[:, column])
    np.testing.assert_allclose(pickle.loads(pickle.dumps(engine)).predict(rows), general.predict(rows), **CLOSE)
    values = rows[:, [1, 4]].reshape(3, len(matrix), 2)
    np.testing.assert_allclose(*(each.hold(matrix).predict([1, 4], values) for each in (engine, general)), **CLOSE)


@pytest.mark.parametrize("name", MODELS)
def test_each_row_is_in_one_box_of_each_tree(name):
    engine, _, matrix = both_paths(*fitted(name))
    ensemble = engine.ensemble
    leaves, bins = ensemble.leaves, ensemble.grid.assign(matrix)
    inside = np.ones((len(leaves), len(matrix)), bool)
    for column in range(matrix.shape[1]):
        testing, passing = leaves.allowed(column)
        inside[testing] &= passing[:, bins[column]]
    assert (inside.sum(axis=0) == len(ensemble)).all()
    np.testing.assert_allclose(ensemble.base + leaves.value @ inside, engine.output(matrix), atol=1e-9)


def _weights(kind, rows, seed):
    rng = np.random.default_rng(seed)
    return {"even": None, "whole": rng.integers(0, 4, rows) * 1.0, "skewed": rng.lognormal(0, 2, rows)}[kind]


def random_models(test):
    kinds = st.sampled_from(["even", "whole", "skewed"])
    return settings(max_examples=15)(given(st.sampled_from(FAST_MODELS), st.integers(0, 99), kinds)(test))


@random_models
def test_partial_dependence_equals_the_general_path(name, seed, kind):
    engine, general, matrix = both_paths(*fitted(name, seed))
    X, weights = matrix[:150], _weights(kind, 150, seed)
    grids = {j: dependence.grid_of(column, X[:, j], 6) for j, column in enumerate(engine.schema)}
    ours, theirs = (dependence.partial_dependence(each, X, grids, weights).curves for each in (engine, general))
    for j in grids:
        np.testing.assert_allclose(ours[j], theirs[j], **CLOSE)
    surfaces = (
        dependence.joint_dependence(each, X, (4, 1), (grids[4], grids[1]), weights) for each in (engine, general)
    )
    np.testing.assert_allclose(*(each.values for each in surfaces), **CLOSE)


@random_models
def test_h_equals_the_general_path(name, seed, kind):
    engine, general, matrix = both_paths(*fitted(name, seed))
    X, weights = matrix[:40], _weights(kind, 40, seed)
    for measure in (
        lambda predictor: interactions.h_statistics(predictor, X, weights),
        lambda predictor: interactions.h_triples(predictor, X, [0, 1, 2, 4], weights),
    ):
        ours, theirs = (
            table.set_index(list(table.filter(like="feature"))) for table in map(measure, (engine, general))
        )
        theirs = theirs.loc[ours.index]
        np.testing.assert_allclose(ours["h_unscaled"], theirs["h_unscaled"], **CLOSE)
        clear = ours["h_unscaled"] > 1e-3
        np.testing.assert_allclose(ours["h"][clear], theirs["h"][clear], rtol=1e-2)


def shapley_by_definition(output, row, reference, players):
    count, values = len(players), np.zeros(len(players))
    subsets = [subset for size in range(count + 1) for subset in combinations(range(count), size)]
    mixed = np.tile(reference, (len(subsets), 1))
    for line, subset in zip(mixed, subsets, strict=True):
        columns = [column for player in subset for column in players[player]]
        line[columns] = row[columns]
    worth = dict(zip(subsets, output(mixed), strict=True))
    for subset in subsets:
        for player in set(range(count)) - set(subset):
            weight = factorial(len(subset)) * factorial(count - len(subset) - 1) / factorial(count)
            values[player] += weight * (worth[tuple(sorted((*subset, player)))] - worth[subset])
    return values


@random_models
def test_shapley_values_equal_the_definition(name, seed, kind):
    engine, general, matrix = both_paths(*fitted(name, seed))
    players = [[0], [1], [2], [3], [4]] if seed % 2 else [[0, 4], [1], [2, 3]]
    named = {"players": dict(enumerate(players))}
    X, reference = matrix[:3], matrix[3:6]
    paired = [shapley_by_definition(general.output, *pair, players) for pair in zip(X, reference, strict=True)]
    for predictor in (engine, general):
        found = shapley.baseline_shap(predictor, X, reference, paired=True, **named)
        assert found.exact
        np.testing.assert_allclose(found.values, paired, **CLOSE)
    # Many rows and references take the method of patterns, and few of either go pair by pair.
    for rows, references in ((200, 100), (3, 2), (1, 4)):
        X, reference = matrix[:rows], matrix[-references:]
        weights = None if kind == "even" else _weights(kind, references, seed) + (np.arange(references) == 0)
        ours = shapley.baseline_shap(engine, X, reference, weights=weights, **named)
        theirs = shapley.baseline_shap(general, X[:3], reference, weights=weights, **named)
        np.testing.assert_allclose(ours.values[:3], theirs.values, **CLOSE)
        np.testing.assert_allclose(ours.values.sum(axis=1), ours.output - ours.baseline, atol=1e-9)
