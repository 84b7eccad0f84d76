import numpy as np
import pandas as pd
import pytest
from support.lending import applicants, drawn, finding, lending_case, risk
from support.running import allegations, examine

import secondline as sl

CHECKS = [f"performance.grade_{name}" for name in ("backtest", "auc", "concentration", "migration")]
BANDS = [0.05, 0.15, 0.3, 0.5]
MOVES = [[80, 15, 5], [10, 70, 20], [2, 18, 80]]


def rated(frame, rating, **keywords):
    return examine(sl.Case(test=frame, target="bad", scores="pd", decision={"rating": rating}, **keywords), *CHECKS)


def movers():
    pairs = [
        (a, b) for a, row in zip("ABC", MOVES, strict=True) for b, n in zip("ABC", row, strict=True) for _ in range(n)
    ]
    frame = pd.DataFrame(pairs, columns=["before", "grade"])
    return frame.assign(pd=frame["grade"].map({"A": 0.01, "B": 0.05, "C": 0.2}), bad=np.arange(300) % 10 == 0, x=1.5)


def test_a_grade_is_tested_against_the_master_scale():
    frame = pd.DataFrame({"grade": np.repeat(["AA", "B"], [1000, 400]), "pd": 0.5, "x": np.arange(1400) % 7})
    frame["bad"] = np.r_[np.arange(1000) < 15, np.arange(400) < 60]
    outcome = rated(frame, {"column": "grade", "pd": {"B": 0.05, "AA": 0.01}})
    table = outcome.results[CHECKS[0]].tables["grades"]
    assert list(table["grade"]) == ["AA", "B", "(all grades)"]
    assert table["jeffreys_p"][0] == pytest.approx(0.063228, abs=1e-6)
    assert finding(outcome, "underestimated_grade").sentence.startswith("In grade B, 15%")


def test_migration_from_a_column_and_between_dates_agree_with_known_values():
    frame = movers()
    by_column = rated(frame, {"column": "grade", "previous": "before"})
    frame["customer"] = np.arange(300)
    stacked = pd.concat([frame.assign(grade=frame["before"], day="2024-12-31"), frame.assign(day="2025-12-31")])
    stacked["day"] = pd.to_datetime(stacked["day"])
    by_date = rated(stacked.sample(frac=1, random_state=0), {"column": "grade"}, group="customer", time="day")
    for outcome in (by_column, by_date):
        assert outcome.metrics["performance.rating.migration.upper_bandwidth"] == pytest.approx(0.75)
        assert outcome.metrics["performance.rating.migration.lower_bandwidth"] == pytest.approx(0.64)
        cells = outcome.results[CHECKS[3]].tables["migration"].set_index(["from_grade", "to_grade"])
        assert cells.loc[("A", "C"), "p_value"] == pytest.approx(0.989109, abs=1e-6)
    assert all(drawn(by_date).values())


def test_those_who_leave_stay_in_the_denominator():
    frame = pd.concat([movers(), movers().head(100).assign(grade=None)])
    cells = rated(frame, {"column": "grade", "previous": "before"}).results[CHECKS[3]].tables["migration"]
    assert list(cells.loc[cells["from_grade"] == "A", "share"]) == pytest.approx([0.4, 0.075, 0.025, 0.5])


def test_a_true_model_passes_and_a_fallen_auc_is_named():
    frame = applicants(5000)
    outcome = examine(lending_case(frame, decision={"rating": {"bands": BANDS}}), *CHECKS)
    assert not allegations(outcome)
    initial = outcome.metrics["performance.test.rating.auc"] + 0.06
    fallen = examine(lending_case(frame, decision={"rating": {"bands": BANDS, "initial_auc": initial}}), *CHECKS)
    assert finding(fallen, "weaker_ranking").evidence.size.value == pytest.approx(0.06)


def test_a_score_of_the_good_outcome_gives_the_same_tests():
    frame = applicants()
    plain = examine(lending_case(frame, decision={"rating": {"bands": BANDS}}), *CHECKS)
    decision = {"high_score": "good", "rating": {"bands": [1 - cut for cut in BANDS[::-1]]}}
    mirrored = lending_case(frame.assign(bad=1 - frame["bad"]), lambda rows: 1 - risk(rows), decision=decision)
    assert examine(mirrored, *CHECKS).metrics == pytest.approx(plain.metrics)


def test_a_grade_that_the_scale_lacks_is_bad_input():
    with pytest.raises(sl.BadInput, match="the grade 'C'"):
        rated(movers(), {"column": "grade", "grades": ["A", "B"]})
