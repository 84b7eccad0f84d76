"""What the explanation and adverse-action stages do above their limits on rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import secondline as sl


def case_of(penalty=np.inf, **roles):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(30_000, 3)), columns=list("abc"))
    rows = X.assign(bad=(rng.random(len(X)) < expit(X["a"] - X["b"] / 2)).astype(int))
    if roles:
        rows = rows[:6000].assign(customer=np.arange(6000)).loc[np.repeat(np.arange(6000), 5)].reset_index(drop=True)
    train, test = rows[:28_000], rows[28_000:]
    model = LogisticRegression(C=penalty, tol=1e-8).fit(train[list(X)], train["bad"])
    return sl.Case(model, train=train, test=test, target="bad", threshold=0.6, **roles)


def result(case, check, settings):
    return sl.examine(case, check, checks=settings).stages[check.partition(".")[0]].checks[check].result


@pytest.mark.parametrize("roles", [{}, {"group": "customer"}])
def test_errors_of_weights_from_a_sample_are_those_of_all_rows(roles):
    case, name = case_of(**roles), "explanation.weights"
    whole, sampled = (result(case, name, settings) for settings in ({}, {name: {"rows": 9000}}))
    assert "of the 28,000 rows" in sampled.notes[0]
    assert np.allclose(sampled.tables["weights"]["se"], whole.tables["weights"]["se"], rtol=0.07)


def test_a_penalty_is_still_noticed_from_a_sample():
    found = result(case_of(0.005), "explanation.weights", {"explanation.weights": {"rows": 1000}})
    assert "penalised" in found.notes[0]


def test_reasons_against_sampled_references_say_so_and_hardly_differ():
    case, name = case_of(), "adverse_action.frequency"
    whole, sampled = (
        result(case, name, settings) for settings in ({}, {"adverse_action.reasons": {"references": 5000}})
    )
    assert any("a random 5,000 of 28,000 rows" in note for note in sampled.notes)
    assert np.allclose(*(each.tables["frequency"]["share_first"] for each in (whole, sampled)), atol=0.03)
