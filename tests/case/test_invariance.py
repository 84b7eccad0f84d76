"""Column order, the index, label spelling and unit weights change no figure."""

import weakref
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.running import examine
from support.studies import FEATURES, case_of, loans, logistic

from secondline.case.case import Case

TRAIN, TEST = (
    loans(240, seed).assign(spare=np.sin(np.arange(240)), shop=np.resize(["a", "b"], 240)) for seed in (0, 1)
)
STAGES = ("performance", "residuals", "drift")
LABELS = [(0, 1), (1, 0), (False, True), (1, 2), ("good", "bad"), ("no", "yes"), ("Ja ", "Nein")]
CHANGES = st.fixed_dictionaries(
    {
        "order": st.permutations(list(TRAIN.columns)),
        "index": st.sampled_from(["plain", "shuffled", "repeated", "text"]),
        "labels": st.sampled_from(LABELS),
        "weight": st.sampled_from([None, 1, 1.0, 0.25, 40]),
    }
)
PLAIN = {"order": list(TRAIN.columns), "index": "plain", "labels": (0, 1), "weight": None}


def changed(frame, order, index, labels, weight):
    rows = len(frame)
    indexes = {
        "plain": range(rows),
        "shuffled": np.arange(rows)[::-1],
        "repeated": [7] * rows,
        "text": map(str, range(rows)),
    }
    frame = frame.assign(bad=frame["bad"].map(dict(enumerate(labels))))[list(order)].set_axis(list(indexes[index]))
    return frame if weight is None else frame.assign(w=weight)


def figures(case, stages=STAGES):
    outcome = examine(case, *stages)
    return pd.Series(outcome.metrics, dtype=float).sort_index(), sorted(each.identity for each in outcome.findings)


def figures_after(kind, changes):
    train, test = changed(TRAIN, **changes), changed(TEST, **changes)
    model = logistic(train[FEATURES], train["bad"]) if kind == "fitted" else kind
    roles = {"positive": changes["labels"][1], "weight": changes["weight"] and "w"}
    return figures(Case(model, train=train, test=test, target="bad", **roles))


@cache
def plain_figures(kind):
    return figures_after(kind, PLAIN)


def assert_same(found, expected):
    pd.testing.assert_series_equal(found[0], expected[0], rtol=1e-6, atol=1e-9)
    assert found[1] == expected[1] and len(found[0]) > 10


@pytest.mark.parametrize("kind", ["fitted", "lightgbm"])
@settings(max_examples=6)
@given(changes=CHANGES)
def test_frames(kind, changes):
    assert_same(figures_after(kind, changes), plain_figures(kind))


@settings(max_examples=8)
@given(
    changes=CHANGES,
    spell=st.sampled_from([str.upper, str.title, " {} ".format, "'{}'".format]),
    every=st.integers(1, 4),
)
def test_one_file_split_here(tmp_path_factory, changes, spell, every):
    def figures_of(frame, **roles):
        case = case_of(tmp_path_factory.mktemp("plan"), {"train": "linear"}, path=frame, **roles)
        return figures(case, ["performance.metrics"])

    respelled = TRAIN.assign(home=TRAIN["home"].where(TRAIN.index % every != 0, TRAIN["home"].map(spell)))
    found = figures_of(changed(respelled, **changes), positive=changes["labels"][1], weight=changes["weight"] and "w")
    assert_same(found, figures_of(TRAIN))


def test_a_case_keeps_nothing_of_its_frames():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3)), columns=["a", "w", "y"]).abs()
    case, alive = Case(lambda X: X["a"], test=frame, target="y", weight="w"), weakref.ref(frame)
    kept = (case.test.values, case.test.y, case.test.weights, case.predictions["test"])
    assert not any(np.shares_memory(array, frame.to_numpy()) for array in kept)
    del frame
    assert alive() is None
