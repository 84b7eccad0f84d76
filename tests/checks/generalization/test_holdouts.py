import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from support.running import allegations, examine
from support.steadiness import split_case

import secondline as sl


def trees():
    return LGBMRegressor(n_estimators=30, learning_rate=0.3, num_leaves=8, n_jobs=1, verbose=-1)


def rows(far=0.0, noise=1.0, jump=0.0, count=3000, seed=0):
    """A plane, on which a fifth of the rows lie `far` out in a and b, with their own noise and jump."""
    rng = np.random.default_rng(seed)
    frame, out = pd.DataFrame(rng.normal(size=(count, 3)), columns=list("abc")), rng.random(count) < 0.2
    frame.loc[out, ["a", "b"]] += far
    return frame.assign(y=frame.sum(axis=1) + rng.normal(size=count) * np.where(out, noise, 1) + jump * out)


def far_cluster(outcome):
    table = outcome.results["generalization.clusters"].tables["hold_outs"]
    return table.loc[table["rows"].idxmin()]


def clusters(case, count=2):
    return examine(case, "generalization.clusters", **{"generalization.clusters": {"clusters": count}})


def test_trees_fail_on_an_outlying_cluster_where_a_line_copes():
    outcome = clusters(split_case(trees(), rows(far=8)))
    assert allegations(outcome) == {("poor_extrapolation", ("a", "b"))}
    assert far_cluster(outcome)[["kind", "reading"]].tolist() == ["extrapolation", "fails when unseen"]


def test_a_noisier_cluster_is_no_failure():
    outcome = clusters(split_case(LinearRegression(), rows(far=8, noise=3)), 3)
    assert far_cluster(outcome)["reading"] == "only noisier"
    assert far_cluster(outcome)["seen"] == pytest.approx(9, rel=0.2)
    assert not outcome.findings


def test_what_no_model_could_foresee_is_only_observed():
    frame = rows(far=8, jump=6, count=1200)
    (finding,) = clusters(split_case(LinearRegression(), frame)).findings
    assert finding.severity == "info"
    assert "No benchmark" in finding.sentence


def test_a_network_gets_to_try_before_a_failure_is_excused():
    frame = rows(count=1600).assign(a=lambda f: f["a"] / 3 + np.resize([-6, -2, 2, 6], len(f)), b=0.0, c=0.0)
    frame["y"] = 3 * frame["a"].abs() + np.random.default_rng(1).normal(size=len(frame))
    settings = {"generalization.clusters": {"clusters": 4}}
    (finding,) = examine(split_case(trees(), frame), "generalization.clusters", **settings).findings
    assert finding.alleges
    assert "network" in finding.sentence


def test_slices_of_one_cloud_and_unvisited_tails_allege_nothing():
    outcome = examine(split_case(trees(), rows().assign(y=lambda f: f["y"] + 3 * f["a"])), "generalization")
    assert {finding.kind for finding in outcome.findings} == {"poor_extrapolation"}
    assert not allegations(outcome)


def test_a_cluster_between_others_is_interpolation():
    frame = rows().assign(a=lambda f: f["a"] + np.resize([-10, 0, 10], len(f)), y=lambda f: f["y"] + f["a"])
    outcome = examine(
        split_case(trees(), frame), "generalization.clusters", **{"generalization.clusters": {"clusters": 3}}
    )
    kinds = outcome.results["generalization.clusters"].tables["hold_outs"]["kind"]
    assert sorted(kinds) == ["extrapolation", "extrapolation", "interpolation"]


@pytest.mark.parametrize("check", ["tails", "distance"])
def test_rows_beyond_the_training_range_make_flat_trees_a_defect(check):
    train, later = rows(), rows(seed=1)
    later.loc[:400, ["a", "y"]] += 5
    model = trees().fit(train[list("abc")], train["y"])
    case = sl.Case(model, train=train, test=later, target="y")
    assert allegations(examine(case, f"generalization.{check}")) == {("poor_extrapolation", ("a",))}


@pytest.mark.parametrize("trend", [0, 1])
def test_out_of_time_shows_what_age_costs(trend):
    frame = rows().assign(month=lambda f: np.arange(len(f)) * 7 % 20)
    frame["y"] += trend * frame["a"] * np.where(frame["month"] >= 16, 3, 0)
    outcome = examine(split_case(LinearRegression(), frame, time="month"), "generalization.out_of_time")
    assert [finding.features for finding in outcome.findings] == [("month",)] * trend


def test_a_hold_out_that_leaves_one_class_is_noted():
    frame = rows(far=8).assign(y=lambda f: ((f["a"] + f["b"] > 8) & (f.index % 2 == 0)) * 1)
    notes = clusters(split_case(LogisticRegression(), frame)).results["generalization.clusters"].notes
    assert any("cannot be fitted or score them" in note for note in notes)


def test_a_level_of_a_flag_is_no_distinct_cluster():
    frame = rows().assign(flag=lambda f: (f.index % 4 == 0) * 1, y=lambda f: f["y"] + 20 * f["flag"])
    table = clusters(split_case(trees(), frame)).results["generalization.clusters"].tables["hold_outs"]
    assert table["marked_by"].tolist() == ["flag mostly 0", "flag mostly 1"]
    assert not table["distinct"].any()
