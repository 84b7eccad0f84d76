"""How often the credit stages and the rating tests accuse a sound model, and how often they name a planted fault."""

import sys
from pathlib import Path

import numpy as np
from _common import print_table
from scipy.special import expit

import secondline as sl

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.lending import DIRECTIONS, applicants, booster, lending_case, log_odds

SCALE = 5 if "--full" in sys.argv else 1
STAGES = ["fairness", "consistency", "adverse_action"]
BANDS = {"rating": {"bands": [0.02, 0.05, 0.1, 0.2, 0.4]}}
EXPECTED = {
    "consistency.signs": {"expected": {"debt": "positive", "income": "negative"}},
    "consistency.leaders": {"expected": ["debt", "district"]},
    "consistency.scenarios": {"what_if": [{"name": "debt", "add": {"debt": 0.5}, "expect": "increase"}]},
}


def weighted(frame, seed):
    return frame.assign(w=np.random.default_rng([1, seed]).lognormal(0, 1, len(frame)))


def repeated(frame, seed):
    return frame.assign(customer=range(len(frame))).loc[
        frame.index.repeat(np.random.default_rng([1, seed]).integers(1, 8, len(frame)))
    ]


def constrained(seed):
    train = applicants(1500, 10**6 + seed)
    reference = ["all", "just_accepted", "accepted", "boundary"][seed % 4]
    model = booster(train, monotone_constraints=[1, -1, 1, 0])
    return lending_case(applicants(1000, seed), model, monotone=DIRECTIONS, decision={"reference": reference})


def dented(frame):
    return expit(log_odds(frame) - 0.5 * ((frame["debt"] > 0.5) & (frame["income"] > 1.65))).to_numpy()


IMPACT, BACKTEST = ["fairness.impact"], ["performance.grade_backtest"]
# Few acceptances and small groups make the ratio noisy, so that only its test stands between it and a finding.
SOUND = [
    (
        "600 rows, a 10% minority, 30% accepted",
        IMPACT,
        1500,
        lambda s: lending_case(applicants(600, s, minority=0.1), threshold=0.1),
    ),
    (
        "The same with skewed weights",
        IMPACT,
        1000,
        lambda s: lending_case(weighted(applicants(600, s, minority=0.1), s), threshold=0.1, weight="w"),
    ),
    (
        "The same with repeated customers",
        IMPACT,
        500,
        lambda s: lending_case(repeated(applicants(600, s, minority=0.1), s), threshold=0.1, group="customer"),
    ),
    ("Constrained LightGBM, each reference in turn", STAGES, 500, constrained),
    ("True probabilities in six bands", BACKTEST, 1000, lambda s: lending_case(applicants(1000, s), decision=BANDS)),
]
PLANTED = [
    (
        "Ratio of 0.7, 2,000 rows",
        IMPACT,
        ("disparity", ("sex",)),
        lambda s: lending_case(applicants(2000, s, proxy=1.1)),
    ),
    (
        "Proxy with AUC 0.86, 2,000 rows",
        ["fairness"],
        ("proxy", ("district", "sex")),
        lambda s: lending_case(applicants(2000, s, proxy=1.5)),
    ),
    (
        "Drop of 0.5 log-odds in 5% of rows",
        ["consistency"],
        ("non_monotone", ("debt",)),
        lambda s: lending_case(applicants(1000, s), dented, monotone=DIRECTIONS),
    ),
]


def alleged(case, stages, seed):
    outcome = sl.examine(case, stages, seed=seed, checks=EXPECTED if stages is STAGES else None)
    assert not outcome.crashed, outcome
    return {each.identity for each in outcome.findings if each.alleges}


def false_alarms():
    for name, stages, runs, make in SOUND:
        accused = sum(bool(alleged(make(seed), stages, seed)) for seed in range(runs * SCALE))
        allowed = {"fairness.impact": "0.3%", "fairness": "0.5%"}.get(stages[0], "0.7%")
        yield name, ", ".join(stages), runs * SCALE, accused, f"≤ {allowed}"


def power(runs=40 * SCALE):
    for name, stages, identity, make in PLANTED:
        yield name, identity[0], runs, sum(identity in alleged(make(seed), stages, seed) for seed in range(runs))


if __name__ == "__main__":
    print_table(["Sound model", "Examined", "Runs", "Accused", "Target"], false_alarms())
    print_table(["Planted", "Finding", "Runs", "Named"], power())
