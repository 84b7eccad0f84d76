import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score
from support.running import allegations, examine

import secondline as sl


def loans(rows, seed=0, base=-1.0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    return frame.assign(bad=(rng.random(rows) < expit(base + frame["a"] + frame["b"])).astype(int))


def test_a_benchmarks_gain_is_paired_and_alleged_only_when_real():
    train, test = loans(2000), loans(2000, seed=1)
    roles = {"train": train, "test": test, "target": "bad", "benchmarks": ["linear"]}
    weak = examine(sl.Case(lambda X: expit(0.85 * (X["a"] - 1)), **roles), "performance")
    p = expit(0.85 * (test["a"] - 1))
    assert weak.metrics["performance.test.auc"] == pytest.approx(roc_auc_score(test["bad"], p))
    gain = 1 - weak.metrics["performance.benchmark.linear.log_loss"] / log_loss(test["bad"], p)
    assert weak.metrics["performance.benchmark.linear.gain"] == pytest.approx(gain)
    assert allegations(weak) == {("outperformed", ())}
    assert allegations(examine(sl.Case(lambda X: expit(X["a"] + X["b"] - 1), **roles), "performance")) == set()


def test_without_training_rows_a_benchmark_never_scores_rows_that_it_has_seen():
    noise = loans(600).assign(bad=np.random.default_rng(5).integers(0, 2, 600))
    case = sl.Case(lambda X: X["a"] * 0 + 0.5, test=noise, target="bad", benchmarks=["lightgbm"])
    assert examine(case, "performance.comparison").metrics["performance.benchmark.lightgbm.auc"] < 0.56


@pytest.mark.parametrize(
    ("slope", "shift", "words"), [(2, 1, "too extreme"), (0.5, -0.4, "too timid"), (1, 0.7, "too high")]
)
def test_miscalibration_is_named_by_its_direction(slope, shift, words):
    case = sl.Case(lambda X: expit(slope * (X["a"] + X["b"] - 1) + shift), test=loans(5000), target="bad")
    (finding,) = examine(case, "performance.calibration").findings
    assert finding.kind == "miscalibration" and words in finding.sentence


def test_a_gain_whose_interval_includes_zero_is_not_quoted():
    unsure = []
    for seed in range(8):
        case = sl.Case(lambda X: expit(X["a"] + X["b"] - 0.7), test=loans(1200, seed), target="bad")
        findings = examine(case, "performance.calibration").findings
        unsure += [each for each in findings if each.evidence.size.low <= 0]
    assert unsure and all(each.severity == "low" and "would cut" not in each.sentence for each in unsure)


def test_the_calibration_test_keeps_its_level_with_rare_events():
    p_values = []
    for seed in range(150):
        case = sl.Case(lambda X: expit(X["a"] + X["b"] - 5), test=loans(1500, seed, base=-5), target="bad")
        (result,) = examine(case, "performance.calibration").results.values()
        p_values += [each.p_value for each in result.suspicions]
    assert len(p_values) > 140 and np.mean(np.array(p_values) < 0.05) <= 0.05


def test_a_handful_of_events_is_inconclusive():
    case = sl.Case(lambda X: expit(X["a"] + X["b"] - 5), test=loans(200, base=-5), target="bad")
    assert "Too few" in examine(case, "performance.calibration").results["performance.calibration"].inconclusive
