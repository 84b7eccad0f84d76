"""Simulated applicants with a known risk, into which a disparity, a proxy or a reversal can be planted."""

import numpy as np
import pandas as pd
from scipy.special import expit

import secondline as sl
from secondline import charts

INPUTS = ["debt", "income", "late", "district"]
DIRECTIONS = {"debt": "increasing", "income": "decreasing", "late": "increasing"}
SLOPES = {"debt": 0.9, "income": -0.6, "late": 0.5, "district": 0.7}


def log_odds(frame):
    return -1.8 + sum(slope * frame[name] for name, slope in SLOPES.items())


def risk(frame):
    return expit(log_odds(frame)).to_numpy()


def applicants(rows=3000, seed=0, *, proxy=0.0, minority=0.4, truth=risk):
    """`proxy` is how many standard deviations `district` lies higher for women."""
    rng = np.random.default_rng(seed)
    women = rng.random(rows) < minority
    frame = pd.DataFrame(
        {
            "debt": rng.standard_normal(rows),
            "income": rng.standard_normal(rows),
            "late": rng.poisson(0.6, rows),
            "district": rng.standard_normal(rows) + proxy * (women - minority),
            "sex": np.where(women, "F", "M"),
            "age": rng.integers(18, 75, rows),
        }
    )
    return frame.assign(bad=rng.binomial(1, truth(frame)))


def lending_case(frame, model=risk, **keywords):
    defaults = {"target": "bad", "protected": ["sex", "age"], "threshold": 0.25}
    return sl.Case(model, test=frame, **defaults | keywords)


def booster(frame, inputs=INPUTS, **settings):
    from lightgbm import LGBMClassifier

    defaults = {"n_estimators": 30, "num_leaves": 8, "verbose": -1, "n_jobs": 1}
    return LGBMClassifier(**defaults | settings).fit(frame[inputs], frame["bad"])


def finding(outcome, kind):
    (only,) = [each for each in outcome.findings if each.kind == kind]
    return only


def drawn(outcome):
    """Every chart, drawn from tables that have been through JSON."""
    from io import StringIO

    from secondline.checks.catalogue import built_in_checks
    from secondline.core.result import Result

    found: dict[str, list[charts.Chart]] = {}
    for check in built_in_checks(outcome.stages):
        if result := outcome.results.get(check.name):
            stored = {name: table.to_json(orient="table", index=False) for name, table in result.tables.items()}
            tables = {name: pd.read_json(StringIO(text), orient="table") for name, text in stored.items()}
            found[check.name] = list(check.draw(Result(tables=tables)))
    return found
