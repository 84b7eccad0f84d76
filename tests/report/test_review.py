import json
from datetime import date

import pytest
from support.records import FORMULA, SCRIPT, study

from secondline.core.errors import BadInput
from secondline.core.finding import Severity
from secondline.plan.review import ReviewKeys
from secondline.report.outline.whole import outline_of
from secondline.report.stored.writing import to_json

ACCEPTED = {"kind": "bias", "features": [SCRIPT], "reason": "A refit is due.", "expires": "2999-06-30"}


def test_an_accepted_finding_stays_visible_and_stops_counting_until_it_expires():
    record = study(accepted=[ACCEPTED])
    assert not record.counting(Severity.HIGH, date(2999, 6, 30))
    assert len(record.counting(Severity.HIGH, date(2999, 7, 1))) == 1
    assert len(record.counting(Severity.LOW)) == 2
    first = outline_of(record).entries[0]
    assert first.finding.severity == "high" and first.standing == "Accepted until 30 June 2999: A refit is due."
    assert "expired on 30 June 2999" in outline_of(record, date(2999, 7, 1)).entries[0].standing
    assert json.loads(to_json(record))["findings"][0]["accepted"]["expires"] == "2999-06-30"


def test_a_finding_that_outgrows_its_acceptance_counts_again():
    record = study(accepted=[ACCEPTED | {"up_to": "medium"}])
    assert record.counting(Severity.HIGH) and "only up to medium" in outline_of(record).entries[0].standing


@pytest.mark.parametrize("change", [{"features": []}, {"features": [SCRIPT, FORMULA]}, {"kind": "biass"}])
def test_an_acceptance_that_names_no_finding_hides_none_and_is_pointed_out(change):
    record = study(accepted=[ACCEPTED | change])
    assert record.counting(Severity.HIGH) and "did not find" in outline_of(record).problems[0]


def test_an_acceptance_is_not_called_idle_when_no_check_of_its_kind_ran():
    assert not outline_of(study(accepted=[ACCEPTED | {"kind": "proxy"}])).problems


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"accepted": [ACCEPTED | {"reason": " "}]}, "reason"),
        ({"accepted": [{"kind": "bias", "reason": "Known."}]}, "expires: this is required"),
        ({"accepted": [ACCEPTED | {"expires": "01/02/2027"}]}, "expires"),
        ({"accepted": [ACCEPTED | {"expires": 2027}]}, "expires"),
        ({"comments": {"residual": "Fine."}}, "Did you mean 'residuals'"),
        ({"report": {"formats": ["word"]}}, "docx"),
    ],
)
def test_a_review_that_is_unclear_is_refused(keys, message):
    with pytest.raises(BadInput, match=message):
        ReviewKeys.parse(keys, "plan")


def test_every_comment_shows_even_on_what_did_not_run():
    comments = {"drift": "One.", "drift.team": "Two.", "fairness.team": "Three."}
    stages = {stage.name: stage for stage in outline_of(study(comments=comments)).stages}
    assert stages["drift"].comments == ["One."] and stages["drift"].checks[0].comment == "Two."
    assert stages["fairness"].number and stages["fairness"].comments == ["fairness.team: Three."]
