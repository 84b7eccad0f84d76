"""A small validation with a bit of everything, on awkward names, made without a model."""

import numpy as np
import pandas as pd

from secondline import charts
from secondline.checks.judge import judge
from secondline.checks.policy import Policy
from secondline.checks.stages import STAGES
from secondline.checks.step import Check
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind
from secondline.core.outcome import CheckOutcome, Outcome, StageOutcome, Status
from secondline.core.result import Result, Suspicion
from secondline.report.record import Record
from support.gallery import AWKWARD

SCRIPT, FORMULA, IMPORT, PATH, ARABIC = AWKWARD[:5]
BIAS = Kind("bias", "share of the loss", (0.01, 0.05, 0.2), "Add the term.")
SHIFT = Kind("shift", "PSI", (0.1, 0.25, float("inf")), "Look at the source.")


def draw_effects(result):
    spec = charts.intervals(result.tables["effects"], label="feature", value="value", title=f"Effect on {SCRIPT}")
    return [charts.Chart(f"Effects, {IMPORT}", spec, "effects", note=FORMULA)]


def check(name, **more):
    return Check(name=name, title=name.partition(".")[2].title(), about="What it asks.", measure=None, **more)


OWN_CHECKS = [check("residuals.team", draw=draw_effects, kinds=[BIAS]), check("drift.team", kinds=[SHIFT])]


def suspicion(kind, feature, size, p_value=1e-9, **more):
    sentence = f"The {kind.name} along {feature} is {size}."
    return Suspicion(kind.name, (feature,), Estimate(size, size * 0.8, size * 1.2), p_value, sentence, **more)


def stage(name, *checks, status=Status.DONE, reason=""):
    results = {each.name: each.result for each in checks if each.result is not None}
    findings = judge(name, results, {"bias": BIAS, "shift": SHIFT}, Policy())
    return StageOutcome(name, STAGES[name].title, status, reason, {each.name: each for each in checks}, findings)


def ran(name, result):
    return CheckOutcome(name, name.partition(".")[2].title(), "What it asks.", Status.DONE, result=result)


def study(**review):
    """Findings: F1 high and F3 low in residuals, F2 medium in drift on F1's feature, and one observation."""
    value = np.linspace(0.3, 0, len(AWKWARD))
    effects = pd.DataFrame({"feature": AWKWARD, "value": value, "low": value - 0.02, "high": value + 0.02})
    suspicions = [
        suspicion(BIAS, SCRIPT, 0.3, table="effects"),
        suspicion(BIAS, FORMULA, 0.02, table="effects"),
        suspicion(BIAS, ARABIC, 0.1, claim="observation"),
        suspicion(BIAS, IMPORT, 0.005),
        suspicion(BIAS, PATH, 0.5, p_value=0.4),
    ]
    row_tables = {"residuals": pd.DataFrame({"residual": [123456.789]})}
    residuals = Result({"bias": Estimate(0.3, 0.2, 0.4, 0.05)}, {"effects": effects}, suspicions, 900, [IMPORT])
    residuals.row_tables, residuals.curves = row_tables, {"curve": [(0, 0.5), (1, 0.25)]}
    shifts = pd.DataFrame({"feature": AWKWARD * 5, "psi": np.arange(35) / 100})
    drift = Result({"psi": 0.3}, {"shifts": shifts}, [suspicion(SHIFT, SCRIPT, 0.3, None, table="shifts")], 900)
    skipped = CheckOutcome("fairness.team", "Groups", "", Status.SKIPPED, "No column is protected.")
    stages = [
        stage("residuals", ran("residuals.team", residuals)),
        stage("drift", ran("drift.team", drift)),
        stage("fairness", skipped, status=Status.SKIPPED, reason=skipped.reason),
    ]
    subject = {"model": "A function", "task": "binary", "target": FORMULA, "classes": ["no", SCRIPT]}
    subject |= {"inputs": AWKWARD, "rows": {"test": 900}, "notes": []}
    record = Record(
        SCRIPT,
        Outcome({each.name: each for each in stages}, subject, seed=7),
        plan={"name": SCRIPT, "data": {"target": FORMULA}} | review,
        fingerprints={"model": "f" * 64},
        versions={"secondline": "0.1.0"},
        created="2026-03-01T06:00:00+00:00",
    )
    record.adopt(OWN_CHECKS)
    return record
