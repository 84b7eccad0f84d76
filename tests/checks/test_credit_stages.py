"""The three credit stages and the rating tests work, or say why not, on every sort of Case."""

import numpy as np
import pandas as pd
import pytest
from support.lending import DIRECTIONS, INPUTS, applicants, drawn, lending_case, risk
from support.running import allegations, examine

import secondline as sl

STAGES = ["fairness", "consistency", "adverse_action"]
RATING = [f"performance.grade_{name}" for name in ("backtest", "auc", "concentration", "migration")]
SETTINGS = {
    "consistency.signs": {"expected": {"debt": "positive"}},
    "consistency.leaders": {"expected": ["debt"]},
    "consistency.scenarios": {"what_if": [{"name": "more debt", "add": {"debt": 1}, "expect": "increase"}]},
}


def messy(rows):
    frame = applicants(rows).assign(flat=1.0, empty=np.nan, job=np.resize(["a", "b", None], rows))
    frame.loc[::7, "income"], frame.loc[::5, "late"], frame.loc[::11, "sex"] = np.nan, -9, None
    return frame.assign(w=np.resize([1, 2, 5.0], rows), customer=np.arange(rows) // 2)


def tolerant(frame):
    return risk(frame[INPUTS].fillna(0).assign(late=frame["late"].clip(0)))


def classes(frame):
    return np.column_stack([1 - tolerant(frame), tolerant(frame) / 2, tolerant(frame) / 2])


VARIANTS = {
    "messy": lambda f: (f, {"weight": "w", "group": "customer", "train": f.assign(customer=-f["customer"] - 1)}),
    "counts": lambda f: (f, {"weight": "w", "weight_kind": "counts"}),
    "tiny": lambda f: (f.head(8).assign(bad=[0, 1] * 4), {}),
    "no outcomes": lambda f: (f.drop(columns="bad"), {"task": "binary", "missing_outcomes": "allow"}),
    "scores": lambda f: (f.assign(pd=tolerant(f)), {"model": None, "scores": "pd"}),
    "constant": lambda f: (f, {"model": lambda rows: np.full(len(rows), 0.3)}),
    "all declined": lambda f: (f, {"threshold": 0.0}),
    "none declined": lambda f: (f, {"threshold": 1.0}),
    "one group": lambda f: (f.assign(sex="F", age=np.nan), {}),
    "regression": lambda f: (f.assign(bad=f["bad"] + f["debt"]), {}),
    "poisson": lambda f: (f, {"task": "poisson"}),
    "gamma": lambda f: (f.assign(bad=f["bad"] + 0.1), {"task": "gamma"}),
    "multiclass": lambda f: (f.assign(bad=np.resize(["a", "b", "c"], len(f))), {"model": classes}),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_nothing_crashes_and_every_result_draws(variant):
    frame, keywords = VARIANTS[variant](messy(400))
    decision = {"reference": "all", "rating": {"bands": [0.1, 0.3]}}
    shared = {"model": tolerant, "monotone": DIRECTIONS, "missing": {"late": [-9]}, "decision": decision}
    outcome = examine(lending_case(frame, **shared | keywords), *STAGES, *RATING, **SETTINGS)
    assert drawn(outcome)
    assert variant == "constant" or not allegations(outcome)


def test_scaling_the_weights_changes_no_figure():
    def metrics(scale):
        frame = applicants(600, proxy=1).assign(w=scale * np.resize([1, 2, 5.0], 600))
        case = lending_case(frame, weight="w", monotone=DIRECTIONS, decision={"rating": {"bands": [0.1, 0.3]}})
        return pd.Series(examine(case, *STAGES, *RATING, **SETTINGS).metrics)

    pd.testing.assert_series_equal(metrics(1), metrics(1024), rtol=1e-6)


def test_a_fair_monotone_model_is_not_accused():
    cases = (lending_case(applicants(300, seed, minority=0.1), monotone=DIRECTIONS) for seed in range(60))
    assert not [f for case in cases for f in sl.examine(case, "fairness.impact").findings if f.alleges]
