"""What was validated, and what is needed to repeat the run."""

from datetime import datetime
from typing import Any

import pandas as pd
import yaml

from secondline.charts.labels import shortened
from secondline.core.words import counted, listed, number, percent
from secondline.models.benchmarks import title_of
from secondline.plan.review import ReviewKeys
from secondline.report.outline.entries import long_date
from secondline.report.outline.sheets import heading, ranged_figure
from secondline.report.record import Record
from secondline.stats.metrics import METRICS

Facts = list[tuple[str, str]]
_HEADLINE_FIGURES = 3
_ECHOES = {"gini", "average_precision"}
"""These tell a manager nothing that the AUC has not."""


def byline(record: Record) -> list[str]:
    review = record.review
    people = [f"{role}: {name}" for role, name in [("Owner", review.owner), ("Validator", review.validator)] if name]
    period = [f"Period: {record.period}"] if record.period else []
    return [f"Run on {long_date(datetime.fromisoformat(record.created).date())}", *period, *people]


def in_brief(record: Record) -> Facts:
    subject = record.outcome.subject
    rows = " · ".join(
        f"{count:,} {name} rows" + " (no outcomes yet)" * _awaits_outcomes(name, subject)
        for name, count in subject.get("rows", {}).items()
    )
    sources = listed(dict.fromkeys(shortened(each, 40) for each in subject.get("sources", {}).values()), most=3)
    inputs = "" if subject.get("scores_only") else counted(len(subject.get("inputs", ())), "input")
    model = ", ".join(filter(None, [subject.get("model"), inputs]))
    return _given(
        [("Model", model), ("Predicts", _target(subject)), ("Data", f"{rows}, from {sources}" if sources else rows)]
    )


def headline_figures(record: Record) -> list[tuple[str, str, str]]:
    """The first metrics on the test rows: title, value and interval."""
    prefix = "performance.test."
    found = {key.removeprefix(prefix): each for key, each in record.outcome.estimates.items() if key.startswith(prefix)}
    titled = [(METRICS[key].title, each) for key, each in found.items() if key in METRICS.keys() - _ECHOES]
    return [
        (f"{title}, test", *ranged_figure(each.value, each.low, each.high))
        for title, each in titled[:_HEADLINE_FIGURES]
    ]


def in_full(record: Record) -> Facts:
    subject, review = record.outcome.subject, record.review
    model = record.plan.get("model", {})
    origin = next((str(model[key]) for key in ("path", "uri", "function", "scores") if model.get(key)), "")
    # Scores do not tell which columns went into them.
    columns = "Columns examined" if subject.get("scores_only") else "Inputs"
    facts = [
        ("Purpose", review.purpose),
        ("Owner", review.owner),
        ("Model", subject.get("model", "") + (", trained by this run" if subject.get("trained_here") else "")),
        ("Source", origin),
        ("Predicts", _target(subject)),
        (f"{columns} ({len(subject.get('inputs', ()))})", listed(subject.get("inputs", ()), most=60)),
        *((f"{heading(name)} sample", _sample(name, subject)) for name in subject.get("rows", {})),
        ("Protected", listed(subject.get("protected") or (), most=20)),
        *((heading(role), subject.get(role)) for role in ("weight", "exposure", "offset", "time", "group")),
        ("Declared directions", listed((f"{a} {b}" for a, b in (subject.get("monotone") or {}).items()), most=20)),
        ("Decision threshold", "" if subject.get("threshold") is None else number(subject["threshold"])),
        ("Benchmarks", listed(map(_benchmark, subject.get("benchmarks", ())), most=20)),
    ]
    return _given(facts)


def to_repeat(record: Record) -> Facts:
    facts = [
        ("Run at", record.created),
        ("Seed", str(record.outcome.seed)),
        *((f"Fingerprint of {name}", value) for name, value in record.fingerprints.items()),
        ("False alarms allowed", listed((f"{a} {b:g}" for a, b in record.policy.false_alarms.items()), most=20)),
        ("MLflow run", record.mlflow.get("run_id")),
        ("Prefect flow run", record.prefect.get("flow_run_id")),
        ("Versions", ", ".join(f"{name} {version}" for name, version in record.versions.items())),
    ]
    return _given(facts)


def plan_text(record: Record) -> str:
    """The keys that decide the figures. The others show where they apply."""
    plan = {key: value for key, value in record.plan.items() if key not in ReviewKeys.model_fields}
    return yaml.safe_dump(plan, sort_keys=False, allow_unicode=True, default_flow_style=None, width=90) if plan else ""


def policy_table(record: Record) -> pd.DataFrame:
    lines = [
        {"kind": name, "size": kind.size}
        | {
            f"{grade}_from": number(limit) if limit < float("inf") else "never"
            for grade, limit in record.policy.thresholds_of(kind).model_dump().items()
        }
        | {"set_by": "the policy" if name in record.policy.thresholds else "default"}
        for name, kind in record.kinds.items()
    ]
    return pd.DataFrame(lines)


def _target(subject: dict[str, Any]) -> str:
    task, target, classes = subject.get("task", ""), subject.get("target", ""), subject.get("classes", ())
    if task == "binary" and classes:
        return f"The probability that {target} is {classes[-1]}"
    if classes:
        return f"{target}: {listed(classes)}"
    return f"{target} ({task if task == 'regression' else task.capitalize() + ' regression'})" if target else ""


def _awaits_outcomes(sample: str, subject: dict[str, Any]) -> bool:
    return subject.get("outcome_mean", {}).get(sample, 0) is None


def _benchmark(name: str) -> str:
    """Stored results may name one that this release lacks."""
    try:
        return title_of(name)
    except KeyError:
        return heading(name)


def _sample(name: str, subject: dict[str, Any]) -> str:
    parts = [counted(subject["rows"][name], "row")]
    if (mean := subject.get("outcome_mean", {}).get(name)) is not None:
        parts.append(f"{percent(mean)} events" if subject["task"] == "binary" else f"mean outcome {number(mean)}")
    source = subject.get("sources", {}).get(name)
    return ", ".join(parts + [f"from {source}"] * bool(source))


def _given(facts: list[tuple[str, Any]]) -> Facts:
    return [(name, str(value)) for name, value in facts if value]
