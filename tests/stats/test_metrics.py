import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import ks_2samp
from sklearn import metrics

from secondline.stats.design import Design
from secondline.stats.metrics import Ranking, measure_all
from secondline.stats.task import Task

TASKS = [Task("binary"), Task("regression"), Task("poisson"), Task("gamma"), Task("tweedie")]
TASKS.append(Task("multiclass", ("a", "b", "c")))


def draw(task, rows=300, seed=0):
    rng = np.random.default_rng(seed)
    margin = rng.normal(size=rows).round(1)  # with ties
    if task.name == "multiclass":
        mean = softmax(rng.normal(size=(rows, 3)), axis=1)
        y = (mean.cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1)
    elif task.name == "binary":
        mean = expit(margin)
        y = rng.random(rows) < mean
    else:
        mean = np.exp(margin)
        y = rng.gamma(2, mean / 2) if task.name in ("gamma", "regression") else rng.poisson(mean)
    return y.astype(float), mean, rng.uniform(0.2, 3, rows)


def scikit_learn(task, y, mean, w):
    weighted = {"sample_weight": w}
    if task.name == "binary":
        return {
            "auc": metrics.roc_auc_score(y, mean, **weighted),
            "gini": 2 * metrics.roc_auc_score(y, mean, **weighted) - 1,
            "average_precision": metrics.average_precision_score(y, mean, **weighted),
            "log_loss": metrics.log_loss(y, mean, **weighted),
            "brier": metrics.brier_score_loss(y, mean, **weighted),
        }
    if task.name == "multiclass":
        return {
            "auc": metrics.roc_auc_score(y, mean, multi_class="ovr", **weighted),
            "accuracy": metrics.accuracy_score(y, mean.argmax(axis=1), **weighted),
            "log_loss": metrics.log_loss(y, mean, **weighted),
        }
    figures = {
        "mse": metrics.mean_squared_error(y, mean, **weighted),
        "mae": metrics.mean_absolute_error(y, mean, **weighted),
        "r2": metrics.r2_score(y, mean, **weighted),
    }
    if task.log_link:
        figures["deviance"] = metrics.mean_tweedie_deviance(y, mean, power=task.power, **weighted)
        figures["d2"] = metrics.d2_tweedie_score(y, mean, power=task.power, **weighted)
    return figures


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_weighted_metrics_equal_scikit_learns(task):
    y, mean, w = draw(task)
    ours = measure_all(task, y, mean, Design(w))
    for key, value in scikit_learn(task, y, mean, w).items():
        assert ours[key].value == pytest.approx(value, rel=1e-10), key


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_an_influence_is_the_derivative_in_the_rows_weight(task):
    y, mean, w = draw(task)
    before = measure_all(task, y, mean, Design(w))
    for row in range(8):
        nudged = w + 1e-5 * (np.arange(len(w)) == row)
        for key, after in measure_all(task, y, mean, Design(nudged)).items():
            slope = (after.value - before[key].value) / 1e-5 * w.sum()
            assert before[key].influence[row] == pytest.approx(slope, abs=1e-4, rel=1e-4), key


def test_ks_equals_scipys():
    y, mean, _ = draw(Task("binary"))
    expected = ks_2samp(mean[y == 1], mean[y == 0]).statistic
    assert Ranking(y, mean, Design.simple(len(y))).ks().value == pytest.approx(expected)


def test_auc_on_one_class_is_undefined():
    assert np.isnan(Ranking(np.zeros(5), np.arange(5.0), Design.simple(5)).auc().value)
