import joblib
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats.anova import anova_lm
from support.biased import base, case_lacking, table
from support.running import allegations, examine

import secondline as sl
from secondline.checks.residuals.tree import _anova
from secondline.core.errors import BadInput
from secondline.core.schema import Column
from secondline.examples import write_example
from secondline.stats.design import Design
from secondline.stats.regions import Condition, Region


def test_the_forest_that_misses_a_product_and_a_curve(tmp_path):
    write_example("missed-interaction", tmp_path)
    train, test = (pd.read_csv(tmp_path / f"{name}.csv") for name in ("train", "test"))
    outcome = examine(sl.Case(joblib.load(tmp_path / "model.joblib"), train=train, test=test, target="y"), "residuals")
    assert outcome.findings[0].identity == ("missed_interaction", ("x1", "x4"))
    assert ("missed_effect", ("x9",)) in allegations(outcome)
    assert "overfit" not in {kind for kind, _ in allegations(outcome)}
    booster, largest, tree = (outcome.results[f"residuals.{name}"].tables for name in ("booster", "largest", "tree"))
    assert set(booster["importance"]["feature"][:2]) == set(largest["psi"]["feature"][:2]) == {"x1", "x4"}
    assert set(booster["interactions"].iloc[0][["feature_a", "feature_b"]]) == {"x1", "x4"}
    assert tree["anova"].nlargest(1, "f")["term"].item() == "x1 × x4"


def test_the_anova_is_that_of_statsmodels():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(800, 2))
    residual = X[:, 0] * X[:, 1] + X[:, 0] + rng.normal(size=800)
    conditions = Condition(Column("u", "numeric"), 0, -0.5, 0.5), Condition(Column("v", "numeric"), 1, high=0.3)
    ours = _anova(Region(conditions), X, residual, Design.simple(800))
    frame = pd.DataFrame({"r": residual, "u": np.digitize(X[:, 0], [-0.5, 0.5]), "v": X[:, 1] <= 0.3})
    theirs = anova_lm(smf.ols("r ~ C(u) * C(v)", frame).fit())
    assert ours[["df", "sum_of_squares", "f"]].to_numpy() == pytest.approx(
        theirs[["df", "sum_sq", "F"]].to_numpy(), nan_ok=True
    )


def test_uneven_noise_is_one_observation():
    rows = table()
    rows["y"] = base(rows) + (rows["y"] - base(rows)) * np.where(rows["d"] > 1, 3, 1)
    [finding] = examine(sl.Case(base, test=rows, target="y"), "residuals").findings
    assert (finding.kind, finding.severity) == ("noisy_region", "info") and "d" in finding.features
    assert finding.evidence.also


@pytest.mark.parametrize("kind", ["raw", "pearson", "deviance"])
def test_residuals_are_of_the_kind_asked_for(kind):
    case = case_lacking(lambda X: 0, 300, binary=True)
    y, p = case.test.y, case.predictions["test"]
    expected = {"raw": y - p, "pearson": (y - p) / np.sqrt(p * (1 - p))}
    expected["deviance"] = (2 * y - 1) * np.sqrt(-2 * np.log(np.where(y == 1, p, 1 - p)))
    result = examine(case, "residuals.plots", **{"residuals.plots": {"residual": kind}}).results["residuals.plots"]
    assert result.row_tables["residuals"]["residual"].to_numpy() == pytest.approx(expected[kind])


def timed(error):
    rows = table(3000).assign(day=pd.date_range("2021-01-01", periods=3000, freq="6h"))
    rows["y"] += error(rows["day"], (rows["y"] - base(rows)).to_numpy())
    return examine(sl.Case(base, test=rows, target="y", time="day"), "residuals.over_time", "residuals.causes")


@pytest.mark.parametrize(
    ("error", "words"),
    [
        (lambda day, noise: np.linspace(0, 1.2, 3000), "trend"),
        (lambda day, noise: 0.8 * (day.dt.day_of_week > 4), "day of the week"),
        (lambda day, noise: 0.6 * np.sin(2 * np.pi * day.dt.day_of_year / 365), "time of the year"),
    ],
)
def test_trends_and_seasons_are_missed_effects_of_time(error, words):
    [finding] = [each for each in timed(error).findings if each.alleges]
    assert finding.identity == ("missed_effect", ("day",)) and words in finding.sentence


def test_errors_that_persist_are_no_trend():
    from scipy.signal import lfilter

    outcome = timed(lambda day, noise: lfilter([1], [1, -0.8], noise) - noise)
    assert [(each.kind, each.severity) for each in outcome.findings] == [("autocorrelation", "info")]
    assert outcome.metrics["residuals.over_time.autocorrelation"] == pytest.approx(0.8, abs=0.04)


def test_segments_are_measured_and_a_small_biased_one_is_alleged():
    case = case_lacking(lambda X: 0.6 * ((X.job == "nurse") & (X.c > 1.5)), 6000)
    settings = {"by": ["job", ["job", "d"]], "bands": 2, "rules": {"keen": {"job": "nurse", "c": {"above": 1.5}}}}
    outcome = examine(case, "residuals.segments", **{"residuals.segments": settings})
    assert allegations(outcome) == {("weak_segment", ("c", "job"))}
    segments = outcome.results["residuals.segments"].tables["segments"].set_index("segment")
    rows = table(6000).query("job == 'clerk'")
    assert len(segments) == 1 + 4 + 8
    assert segments.loc["job: clerk", "loss"] == pytest.approx(np.mean((rows.y - base(rows)) ** 2))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"by": ["jbo"]}, "Did you mean 'job'"),
        ({"rules": {"x": {"job": "nurze"}}}, "'nurse'"),
        ({"by": ["gappy"]}, "private"),
    ],
)
def test_a_mistyped_or_private_segment_is_refused(settings, message):
    with pytest.raises(BadInput, match=message):
        examine(case_lacking(lambda X: 0, 100, ignore=["gappy"]), "residuals", **{"residuals.segments": settings})


def test_a_benchmarks_edge_is_traced_to_what_it_has_learnt():
    train, test = (table(3000, seed, lambda X: X.c * X.d) for seed in (1, 2))
    outcome = examine(
        sl.Case(base, train=train, test=test, target="y", benchmarks=["lightgbm"]), "residuals.benchmarks"
    )
    [finding] = outcome.findings
    assert (finding.identity, finding.severity) == (("benchmark_edge", ("c", "d")), "info")
    sources = outcome.results["residuals.benchmarks"].tables["sources"]
    assert sources["gain"].sum() == pytest.approx(outcome.metrics["residuals.benchmarks.edge"])


def test_large_errors_are_a_defect_where_a_benchmark_avoids_them():
    def erratic(X):
        return base(X) + 3 * np.sin(1e4 * X.a.to_numpy()) * (X.d.to_numpy() > 1)

    case = sl.Case(erratic, train=table(2000, 1), test=table(4000, 2), target="y", benchmarks=["linear"])
    [finding] = [each for each in examine(case, "residuals.benchmarks").findings if each.alleges]
    assert finding.kind == "weak_region" and "d" in finding.features
