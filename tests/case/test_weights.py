"""Weights, exposure and offsets reach every figure."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_tweedie_deviance
from support.running import examine
from support.studies import FEATURES, loans, logistic

from secondline.case.case import Case
from secondline.core.errors import BadInput

BOOK = loans(300).assign(w=np.arange(300) % 4)
MODEL = logistic(BOOK[FEATURES], BOOK["bad"])
RNG = np.random.default_rng(0)
POLICIES = pd.DataFrame({"x": RNG.normal(size=2000), "years": RNG.uniform(0.05, 0.6, 2000)})
RATE = np.exp(0.5 + 0.6 * POLICIES["x"])
POLICIES["claims"] = RNG.poisson(RATE * POLICIES["years"])


def figures(case):
    result = examine(case, "performance.metrics").stages["performance"].checks["performance.metrics"].result
    return pd.DataFrame({key: (each.value, each.se) for key, each in result.metrics.items()}, ["value", "se"]).T


def test_counts_give_the_figures_and_the_refit_of_repeated_rows():
    repeated = BOOK.loc[BOOK.index.repeat(BOOK["w"])]
    plain = Case(MODEL, train=repeated, test=repeated, target="bad")
    counted = Case(MODEL, train=BOOK, test=BOOK, target="bad", weight="w", weight_kind="counts")
    sampled = Case(MODEL, train=BOOK, test=BOOK, target="bad", weight="w")
    pd.testing.assert_frame_equal(figures(counted), figures(plain), rtol=1e-6)
    np.testing.assert_allclose(figures(sampled)["value"], figures(plain)["value"])
    assert figures(sampled)["se"]["test.auc"] > 1.3 * figures(plain)["se"]["test.auc"]
    np.testing.assert_allclose(
        *(case.model.refit(case.train).score(plain.test) for case in (plain, counted)), atol=5e-3
    )


def test_rows_of_zero_weight_are_left_out_and_counted():
    case = Case(MODEL, test=BOOK, target="bad", weight="w")
    assert case.test.positions.tolist() == BOOK.index[BOOK["w"] > 0].tolist()
    assert "Left out of the test data: 75 rows of zero weight." in case.notes


@pytest.mark.parametrize(
    ("weights", "cause"),
    [(-1, "negative or no number in 300"), (np.nan, "missing"), (0, "no rows that count"), ("a", "no number")],
)
def test_impossible_weights(weights, cause):
    with pytest.raises(BadInput, match=cause):
        Case(MODEL, test=BOOK.assign(w=weights), target="bad", weight="w")


def test_every_way_to_give_exposure_agrees():
    rate = lambda frame: np.exp(0.5 + 0.6 * frame["x"])  # noqa: E731
    logged, scored = POLICIES.assign(years=np.log(POLICIES["years"])), POLICIES.assign(p=RATE * POLICIES["years"])
    cases = [
        Case(rate, test=POLICIES, target="claims", exposure="years"),
        Case(rate, test=logged, target="claims", offset="years", task="poisson"),
        Case(lambda f: rate(f) * f["years"], test=POLICIES, target="claims", exposure="years", features=["x", "years"]),
        Case(test=scored, scores="p", target="claims", exposure="years"),
        Case(test=POLICIES.assign(p=RATE), scores="p", target="claims", exposure="years", predicts="rate"),
    ]
    total = len(POLICIES) * mean_tweedie_deviance(POLICIES["claims"], scored["p"], power=1)
    for case in cases:
        assert case.task.name == "poisson"
        np.testing.assert_allclose(case.predictions["test"], RATE)
        assert case.test.weights @ case.task.loss(case.test.y, case.predictions["test"]) == pytest.approx(total)


def test_tweedie_offset_keeps_the_deviance_of_the_totals():
    book = POLICIES.assign(p=RATE * POLICIES["years"], years=np.log(POLICIES["years"]))
    case = Case(test=book, scores="p", target="claims", offset="years", task="tweedie", tweedie_power=1.3)
    total = len(book) * mean_tweedie_deviance(book["claims"], book["p"], power=1.3)
    assert case.test.weights @ case.task.loss(case.test.y, case.predictions["test"]) == pytest.approx(total)


def test_rate_taken_for_a_total_is_stopped():
    with pytest.raises(BadInput, match=r"model.predicts"):
        Case(test=POLICIES.assign(p=RATE), scores="p", target="claims", exposure="years")


def test_refits_under_exposure():
    glm = smf.glm("claims ~ x", POLICIES, family=sm.families.Poisson(), exposure=POLICIES["years"]).fit()
    on_totals = PoissonRegressor(alpha=1e-3).fit(POLICIES[["x", "years"]], POLICIES["claims"])
    for model, totals in [(glm, glm.fittedvalues), (on_totals, on_totals.predict(POLICIES[["x", "years"]]))]:
        case = Case(model, train=POLICIES, test=POLICIES, target="claims", exposure="years")
        np.testing.assert_allclose(case.predictions["test"] * POLICIES["years"], totals)
        np.testing.assert_allclose(case.model.refit(case.train).score(case.test), case.predictions["test"], 1e-5)


def test_model_trained_here_learns_the_rate():
    case = Case("linear", train=POLICIES, test=POLICIES, target="claims", exposure="years")
    assert case.model.schema.names == ["x"] and np.abs(np.log(case.predictions["test"] / RATE)).mean() < 0.1


def test_offset_of_a_classifier_and_of_a_regression():
    book = BOOK.assign(prior=RNG.normal(size=300))
    book["bad"] = (RNG.random(300) < expit(5 * book["rate"] + 2 * book["prior"])).astype(int)
    glm = smf.glm("bad ~ rate", book, family=sm.families.Binomial(), offset=book["prior"]).fit()
    case = Case(glm, test=book, target="bad", offset="prior", task="binary")
    np.testing.assert_allclose(case.predictions["test"], glm.fittedvalues)
    case = Case(
        lambda f: f["rate"],
        test=book.assign(y=book["rate"] + book["prior"]),
        target="y",
        offset="prior",
        task="regression",
    )
    np.testing.assert_allclose(case.test.y, case.predictions["test"], atol=1e-12)


def test_zero_exposure():
    idle = POLICIES.assign(years=POLICIES["years"].where(POLICIES["claims"] > 0, 0), p=1.0)
    case = Case(test=idle, scores="p", target="claims", exposure="years", predicts="rate")
    assert len(case.test) == (POLICIES["claims"] > 0).sum() and "of zero exposure" in str(case.notes)
    with pytest.raises(BadInput, match="exposure is zero and the target is not"):
        Case(test=idle.assign(years=0), scores="p", target="claims", exposure="years")
