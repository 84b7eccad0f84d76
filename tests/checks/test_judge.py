from secondline.checks.judge import judge
from secondline.checks.policy import Policy
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind, Severity
from secondline.core.result import Result, Suspicion

KINDS = {
    "cause": Kind("cause", "", (0.1, 0.2, 0.3), "advice"),
    "symptom": Kind("symptom", "", (0.1, 0.2, 0.3), "advice", explained_by=("cause",)),
}


def suspicion(size=0.25, p=1e-9, features=("a",), kind="cause", **more):
    return Suspicion(kind, features, Estimate(size, size - 0.02, size + 0.02), p, f"{kind} {size}", **more)


def verdicts(*checks, **policy):
    results = {f"data.{k}": Result(suspicions=list(each)) for k, each in enumerate(checks)}
    policy = Policy.parse({"false_alarms": {"data": 0.01}} | policy, "policy")
    return judge("data", results, KINDS, policy)


def severities(*checks, **policy):
    return [finding.severity for finding in verdicts(*checks, **policy)]


def test_an_allegation_needs_both_significance_and_size():
    assert severities([suspicion()]) == ["medium"]
    assert severities([suspicion(p=0.02)]) == []
    assert severities([suspicion(size=0.05)]) == []
    assert severities([suspicion(p=None)]) == ["medium"]


def test_the_number_of_tests_counts_within_a_check_and_over_checks():
    idle = [suspicion(p=0.5, features=(str(k),)) for k in range(3)]
    assert severities([suspicion(p=0.004), *idle]) == []
    assert severities([suspicion(p=0.004)], idle) == ["medium"]
    assert severities([suspicion(p=0.004)], idle, idle) == []


def test_a_policy_moves_the_severity():
    assert severities([suspicion()], thresholds={"cause": {"low": 0, "medium": 0, "high": 0.2}}) == ["high"]


def test_observations_and_ceilings():
    assert severities([suspicion(size=0.9, claim="observation")]) == ["info"]
    assert severities([suspicion(size=0.9, ceiling=Severity.LOW)]) == ["low"]
    assert severities([suspicion(size=0.07, p=None, claim="negligible")]) == ["info"]
    assert severities([suspicion(size=0.09, p=None, claim="negligible")]) == []


def test_one_finding_a_cause():
    symptoms = [suspicion(0.29, kind="symptom"), suspicion(features=("c",), kind="symptom")]
    found = verdicts([suspicion(features=("a", "b")), suspicion(0.15, features=("b", "a"))], symptoms)
    assert [each.identity for each in found] == [("cause", ("a", "b")), ("symptom", ("c",))]
    assert found[0].evidence.also == ("cause 0.15", "symptom 0.29")
