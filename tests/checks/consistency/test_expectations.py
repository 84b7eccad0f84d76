import numpy as np
import pytest
from support.lending import applicants, drawn, finding, lending_case, log_odds, risk
from support.running import allegations, examine

import secondline as sl


@pytest.fixture(scope="module")
def frame():
    return applicants()


def what_if(frame, *scenarios):
    named = [{"name": f"s{k}"} | scenario for k, scenario in enumerate(scenarios)]
    return examine(lending_case(frame), "consistency", **{"consistency.scenarios": {"what_if": named}})


def test_a_wrong_sign_is_named_with_its_closed_form_size(frame):
    settings = {"consistency.signs": {"expected": {"debt": "positive", "income": "positive"}}}
    outcome = examine(lending_case(frame), "consistency", **settings)
    assert allegations(outcome) == {("wrong_sign", ("income",))}
    # Two standard normals lie 2/sqrt(pi) apart on average.
    expected = 0.6 * 2 / np.sqrt(np.pi) / log_odds(frame).std()
    assert finding(outcome, "wrong_sign").evidence.size.value == pytest.approx(expected, rel=0.05)
    assert drawn(outcome)["consistency.signs"]


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"expected": ["debt", "late"], "within": 2}, "late"),
        ({"expected": ["debt", "age"], "within": 9}, "age"),
        ({"expected": ["money"], "within": 1}, None),
    ],
)
def test_an_expected_leader_that_trails_is_named(frame, settings, named):
    case = lending_case(frame, feature_groups={"money": ["debt", "income"]})
    outcome = examine(case, "consistency", **{"consistency.leaders": settings})
    assert allegations(outcome) == ({("missing_leader", (named,))} if named else set())
    assert drawn(outcome)["consistency.leaders"]


def test_a_scenario_reports_the_models_own_change(frame):
    scenario = {
        "where": {"sex": "F", "age": {"min": 30}},
        "multiply": {"debt": 2},
        "add": {"debt": 1},
        "set": {"late": 3},
    }
    outcome = what_if(frame, scenario | {"expect": "increase"})
    rows = frame.query("sex == 'F' and age >= 30")
    change = risk(rows.assign(debt=2 * rows["debt"] + 1, late=3)) - risk(rows)
    assert outcome.metrics["consistency.scenario.s0.change"] == pytest.approx(change.mean())
    assert not allegations(outcome)
    assert drawn(outcome)["consistency.scenarios"]


def test_each_kind_of_expectation_can_fail(frame):
    outcome = what_if(
        frame,
        {"add": {"income": 1}, "expect": "increase"},
        {"add": {"age": 10}, "expect": "decrease"},
        {"set": {"district": 0}, "expect": "no_change"},
        {"set": {"late": 2}, "expect": "declined"},
        {"set": {"sex": "M"}, "expect": "no_change"},
        {"set": {"debt": -20}, "expect": "accepted"},
    )
    assert allegations(outcome) == {("failed_scenario", (name,)) for name in ("income", "age", "district", "late")}


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ({"add": {"incme": 1}}, "Did you mean 'income'"),
        ({"add": {"sex": 1}}, "holds no numbers"),
        ({"set": {"sex": "X"}}, "sex is never 'X'"),
        ({"set": {"debt": "much"}}, "takes a number"),
        ({"set": {"debt": 1}, "where": {"age": {"above": 3}}}, "`min` or `max`"),
        ({"expect": "increase"}, "changes nothing"),
    ],
)
def test_a_faulty_scenario_is_bad_input(frame, scenario, message):
    with pytest.raises(sl.BadInput, match=message):
        what_if(frame, scenario)
