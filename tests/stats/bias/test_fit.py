import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

from secondline.stats.bias.fit import Fit, Problem, log_tail
from secondline.stats.bias.products import Tabled
from secondline.stats.design import Design
from secondline.stats.task import Task

FAMILIES = {
    "regression": (sm.families.Gaussian(), lambda rng, margin: rng.normal(margin)),
    "binary": (sm.families.Binomial(), lambda rng, margin: 1.0 * (rng.logistic(size=len(margin)) < margin)),
    "poisson": (sm.families.Poisson(), lambda rng, margin: 1.0 * rng.poisson(np.exp(margin))),
    "gamma": (sm.families.Gamma(sm.families.links.Log()), lambda rng, margin: rng.gamma(2, np.exp(margin) / 2)),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_a_correction_is_the_weighted_glm_with_an_offset(name):
    rng, (family, draw) = np.random.default_rng(0), FAMILIES[name]
    X, offset, weights = rng.normal(size=(4000, 2)), rng.normal(0, 0.5, 4000), rng.uniform(1, 3, 4000)
    y = draw(rng, offset + 0.2 + X @ [0.4, -0.3])
    theirs = sm.GLM(y, sm.add_constant(X), family, offset=offset, var_weights=weights).fit().params
    assert Fit(Problem(Task(name), y, offset, Design(weights)), [X]).coefficients == pytest.approx(theirs, abs=2e-3)


def test_held_out_corrections_are_those_of_a_refit_without_the_fold():
    rng = np.random.default_rng(1)
    X, folds = rng.normal(size=(600, 3)), np.arange(600) % 5
    y, full = X[:, 0] + rng.normal(size=600), sm.add_constant(X)
    held_out = Fit(Problem(Task("regression"), y, np.zeros(600), Design.simple(600)), [X]).held_out(folds)
    refit = np.linalg.lstsq(full[folds != 2], y[folds != 2])[0]
    assert held_out[folds == 2] == pytest.approx(full[folds == 2] @ refit, abs=1e-3)


@pytest.mark.parametrize("setting", ["skewed", "rare", "copies", "thinned"])
def test_the_score_test_keeps_its_level_in_a_small_region(setting):
    """A plain t-test on these rows is below 0.01 three to forty times too often."""
    rng, rows = np.random.default_rng(2), 1200
    region, log_p = (np.arange(rows) < 80).astype(float)[:, None], []
    for _ in range(500):
        task, design, mean = Task("binary"), Design.simple(rows), 0.02
        y = 1.0 * (rng.random(rows) < mean)
        if setting == "skewed":
            task, y, mean = Task("regression"), rng.lognormal(0, 1.2, rows), 0.0
        elif setting == "copies":
            y, design = np.repeat(1.0 * (rng.random(rows // 8) < 0.1), 8), Design(np.ones(rows), np.arange(rows) // 8)
        elif setting == "thinned":
            y = 1.0 * (rng.random(rows) < 0.2)
            design = Design(np.where(y == 1, 1.0, 12.0))
        log_p.append(Fit(Problem(task, y, task.link(np.full(rows, mean)), design)).test(region).log_p)
    assert np.mean(np.exp(log_p) < 0.01) <= 0.02
    assert np.mean(np.exp(log_p) < 0.3) >= 0.15


def test_the_tail_goes_on_where_a_float_ends():
    assert log_tail(30, 4) == pytest.approx(stats.chi2.logsf(30, 4))
    assert log_tail(5000, 2) == pytest.approx(-2500)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("name", FAMILIES)
def test_columns_given_by_cell_are_tested_as_those_given_by_row(name, grouped):
    rng = np.random.default_rng(3)
    X, cells, table = rng.normal(size=(900, 2)), rng.integers(11, size=900), rng.normal(size=(12, 4))
    design = Design(rng.uniform(1, 3, 900), np.arange(900) // 3 if grouped else None)
    y = FAMILIES[name][1](rng, 0.3 * X[:, 0] + 0.2 * table[cells, 0])
    fit = Fit(Problem(Task(name), y, np.zeros(900), design, lever=rng.uniform(-1, 1, 900)), [X])
    for tabled in (Tabled(cells, table), Tabled.of_bins(cells)):
        by_cell, by_row = fit.test(tabled), fit.test(tabled.table[cells])
        assert (by_cell.statistic, by_cell.df) == pytest.approx((by_row.statistic, by_row.df))
        assert by_cell.direction == pytest.approx(by_row.direction)
