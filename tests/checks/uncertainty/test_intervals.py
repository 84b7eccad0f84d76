import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.neighbors import KNeighborsRegressor
from support.running import allegations, examine

import secondline as sl


def rows(count=6000, seed=0, noise=lambda frame: 1):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(count, 2)), columns=["a", "b"])
    return frame.assign(y=frame["a"] + noise(frame) * rng.normal(size=count))


def truth(frame):
    return frame["a"]


def noisy_corner(frame):
    return np.where(frame["b"] > 1, 4, 1)


def test_width_is_the_normal_quantile_and_the_level_can_be_set():
    case = sl.Case(truth, test=rows(), target="y")
    for level, width in ((0.9, 3.29), (0.5, 1.349)):
        metrics = examine(case, "uncertainty.coverage", **{"uncertainty.calibration": {"level": level}}).metrics
        assert metrics["uncertainty.width"] == pytest.approx(width, rel=0.06)
        assert metrics["uncertainty.coverage"] == pytest.approx(level, abs=0.035)


def test_uneven_noise_is_observed_and_cqr_adapts_to_it():
    outcome = examine(
        sl.Case(truth, train=rows(seed=1, noise=noisy_corner), test=rows(noise=noisy_corner), target="y"), "uncertainty"
    )
    assert not allegations(outcome)
    assert {finding.kind for finding in outcome.findings} >= {"wide_intervals"}
    settings = {"uncertainty.segments": {"features": "b"}}
    outcome = examine(sl.Case(truth, test=rows(noise=noisy_corner), target="y"), "uncertainty.segments", **settings)
    assert [each.identity for each in outcome.findings] == [("uneven_coverage", ("b",))]
    split, cqr = outcome.results["uncertainty.segments"].tables["by_segment"]["coverage"].iloc[-2:]
    assert split < 0.65 < 0.8 < cqr


@pytest.mark.parametrize("reason", ["noise", "misfit", "sparse data"])
def test_the_reason_for_wide_intervals(reason):
    train, test = (rows(seed=seed, noise=noisy_corner if reason == "noise" else lambda _: 0.5) for seed in (1, 2))
    for frame in (train, test) if reason != "noise" else ():
        frame["b"] = np.where(frame.index % 5, frame["b"], frame["b"] + 8)
        frame["y"] += 4 * np.sin(3 * frame["a"]) * (frame["b"] > 4)
    if reason == "sparse data":
        train = train[(train["b"] < 4) | (train.index < 100)]
    model = (
        KNeighborsRegressor(15).fit(train[["a", "b"]], train["y"])
        if reason == "sparse data"
        else lambda f: f["a"] + 0.03 * f["b"]
    )
    (finding,) = examine(sl.Case(model, train=train, test=test, target="y"), "uncertainty.widest").findings
    assert "b" in finding.features
    assert finding.sentence.endswith(f"The likely reason is {reason}.")


def test_a_noisier_later_sample_is_undercovered_and_one_without_outcomes_gets_widths():
    samples = {"same": rows(seed=1), "worse": rows(seed=2, noise=lambda _: 1.5), "new": rows(seed=3).drop(columns="y")}
    outcome = examine(sl.Case(truth, test=rows(), samples=samples, target="y"), "uncertainty")
    (finding,) = [each for each in outcome.findings if each.alleges]
    assert (finding.kind, finding.severity, finding.evidence.also) == ("undercoverage", "high", ())
    assert outcome.metrics["uncertainty.sample.worse.coverage"] == pytest.approx(0.727, abs=0.025)
    assert "uncertainty.sample.new.width" in outcome.metrics
    assert "uncertainty.sample.new.coverage" not in outcome.metrics


def test_coverage_over_time_finds_the_bad_period():
    frame = rows(noise=lambda frame: np.where(frame.index % 12 == 7, 3, 1)).assign(month=lambda f: f.index % 12)
    (finding,) = examine(sl.Case(truth, test=frame, target="y", time="month"), "uncertainty.segments").findings
    assert (finding.severity, finding.features) == ("info", ("month",))
    assert "month is 7" in finding.sentence


def test_training_rows_that_recur_in_the_test_file_do_not_calibrate():
    train, fresh = rows(2000), rows(4000, seed=1)
    model = KNeighborsRegressor(1).fit(train[["a", "b"]], train["y"])
    clean, mixed = (
        examine(sl.Case(model, train=train, test=test, target="y"), "uncertainty.coverage")
        for test in (fresh, pd.concat([train, fresh]))
    )
    assert mixed.metrics["uncertainty.width"] == pytest.approx(clean.metrics["uncertainty.width"], rel=0.05)
    assert mixed.results["uncertainty.coverage"].rows == 2000


def test_sets_by_class_cover_the_rare_class():
    frame = rows(20_000).assign(y=lambda f: np.random.default_rng(1).binomial(1, expit(f["a"] - 3)))
    outcome = examine(sl.Case(lambda f: expit(f["a"] - 3), test=frame, target="y"), "uncertainty.coverage")
    overall, by_class = outcome.results["uncertainty.coverage"].tables["by_class"]["coverage"].iloc[-2:]
    assert overall < 0.2
    assert by_class == pytest.approx(0.9, abs=0.05)
    assert [(each.kind, each.severity) for each in outcome.findings] == [("uneven_coverage", "info")]


def test_too_few_rows_for_the_level_say_so():
    stage = examine(sl.Case(truth, test=rows(14), target="y"), "uncertainty").stages["uncertainty"]
    assert stage.status == "skipped"
    assert "needs 18" in stage.reason
