import numpy as np
import pytest

from secondline.cli.changes import print_comparison
from secondline.core.estimate import Estimate
from secondline.core.finding import Evidence, Finding, Severity
from secondline.core.outcome import CheckOutcome, Outcome, StageOutcome, Status
from secondline.core.result import Result
from secondline.report.record import Record
from secondline.tracking.comparison import compare


def finding(kind, *features, check="drift.a", severity=Severity.LOW):
    evidence = Evidence(check, "", Estimate(1.0), "", None)
    return Finding(kind, severity, features, f"About [bold]{kind}.", evidence, "", "drift")


def record(findings=(), metrics=None, checks=("drift.a",), **fingerprints):
    ran = {name: CheckOutcome(name, "", "", Status.DONE, result=Result(metrics or {})) for name in checks}
    stage = StageOutcome("drift", "Drift", Status.DONE, checks=ran, findings=list(findings))
    return Record("m", Outcome({"drift": stage}), fingerprints=fingerprints)


def test_findings_are_matched_by_kind_and_features_and_only_a_check_that_ran_resolves_one(capsys):
    stays, goes, unseen = finding("shift", "a", "b"), finding("shift", "c"), finding("gap", check="drift.b")
    worse, new = finding("shift", "b", "a", severity=Severity.HIGH), finding("leak", "a")
    before = record([stays, goes, unseen], checks=("drift.a", "drift.b"), model="1")
    comparison = compare(before, record([worse, new], model="2"))
    assert comparison.persisting == [(stays, worse)]
    assert (comparison.new, comparison.resolved, comparison.unexamined) == ([new], [goes], [unseen])
    print_comparison("a → b", comparison, every_metric=False)
    shown = capsys.readouterr().out
    assert "What differs: model." in shown and "About [bold]shift. (was low)" in shown


def test_a_move_is_judged_by_both_intervals():
    before = {"far": Estimate(0, se=0.3), "near": Estimate(0, -1.96, 1.96), "bare": 1.0, "same": Estimate(1, se=0)}
    after = {"far": Estimate(2, se=0.4), "near": Estimate(2, -0.04, 3.96), "bare": 2.0, "same": Estimate(1, se=0)}
    comparison = compare(record(metrics=before), record(metrics=after))
    assert [(move.key, move.noise) for move in comparison.moved] == [("drift.far", pytest.approx(1.96 * 0.5, rel=1e-3))]
    assert [move.key for move in comparison.within_noise] == ["drift.near"]
    assert [move.key for move in comparison.without_interval] == ["drift.bare"]


def test_among_many_metrics_chance_alone_rarely_moves_one():
    rng = np.random.default_rng(0)

    def noise():
        return record(metrics={f"m{j}": Estimate(value, se=1) for j, value in enumerate(rng.normal(size=100))})

    assert sum(bool(compare(noise(), noise()).moved) for _ in range(200)) <= 18
