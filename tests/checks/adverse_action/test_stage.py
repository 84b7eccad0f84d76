import numpy as np
import pytest
from scipy.special import expit
from support.lending import DIRECTIONS, applicants, booster, drawn, finding, lending_case, log_odds
from support.running import allegations, examine

import secondline as sl

REFERENCES = ["all", "just_accepted", "accepted", "boundary"]


def test_reasons_are_worked_out_only_when_asked_for():
    from secondline.checks.agenda import Agenda
    from secondline.checks.schedule import Schedule

    def status(case, listed):
        agenda = Agenda(["adverse_action"])
        agenda.listed = listed
        return Schedule(case, agenda, {}).run_here().stages["adverse_action"].status

    frame = applicants(300)
    assert status(lending_case(frame), None) == "skipped"
    assert status(lending_case(frame), ("adverse_action.frequency",)) == "done"
    assert status(lending_case(frame, decision={"reference": "all"}), None) == "done"


@pytest.mark.parametrize("reference", REFERENCES)
def test_a_fair_monotone_booster_draws_no_allegation(reference):
    frame = applicants(1000)
    model = booster(frame, monotone_constraints=[1, -1, 1, 0])
    case = lending_case(frame, model, monotone=DIRECTIONS, decision={"reference": reference})
    outcome = examine(case, "adverse_action")
    assert not allegations(outcome)
    assert len(outcome.results) == 4
    given = sl.adverse_action_reasons(case, frame)
    share = (given["feature"] == "debt").sum() / given["row"].nunique()
    assert outcome.metrics["adverse_action.given.debt"] == pytest.approx(share)
    assert len(drawn(outcome)["adverse_action.frequency"]) == 4


@pytest.mark.parametrize("groups", [None, {"profile": ["sex", "income"]}])
def test_a_cited_attribute_and_a_cited_proxy_are_named_even_inside_a_group(groups):
    def biased(frame):
        return expit(log_odds(frame) + (frame["sex"] == "F")).to_numpy()

    outcome = examine(
        lending_case(applicants(1500, proxy=2), biased, feature_groups=groups), "adverse_action.protected"
    )
    assert allegations(outcome) == {("protected_reason", ("sex",))}
    assert finding(outcome, "proxy_reason").features == ("district", "sex")


@pytest.mark.parametrize("reference", REFERENCES)
def test_a_reason_against_a_declared_direction_is_named(reference):
    def bent(frame):
        return expit(log_odds(frame) + 2.5 * np.maximum(frame["income"] - 0.5, 0)).to_numpy()

    case = lending_case(applicants(1500), bent, monotone=DIRECTIONS, decision={"reference": reference})
    assert allegations(examine(case, "adverse_action.directions")) == {("contradictory_reason", ("income",))}


def test_a_jagged_model_has_less_stable_reasons_than_a_smooth_one():
    def jagged(frame):
        return expit(log_odds(frame) + np.sin(80 * frame["debt"]) + np.sin(80 * frame["income"])).to_numpy()

    frame, key = applicants(1000), "adverse_action.stability.perturbed.same_first"
    assert examine(lending_case(frame), "adverse_action.stability").metrics[key] > 0.95
    assert finding(examine(lending_case(frame, jagged), "adverse_action.stability"), "unstable_reasons")


def test_a_declined_reference_row_is_refused_before_anything_runs():
    case = lending_case(applicants(200), decision={"reference": {"debt": 5}})
    with pytest.raises(sl.BadInput, match="would itself be declined"):
        examine(case, "adverse_action")
