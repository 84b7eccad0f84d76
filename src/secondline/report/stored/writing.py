"""Write results.json. docs/report.md describes the layout."""

import json
import math
from typing import Any

from secondline.core.finding import Finding
from secondline.core.outcome import CheckOutcome
from secondline.report.record import Record
from secondline.report.stored.values import plain

FORMAT = 1
"""Rises only when a key changes its meaning. Readers pass over keys that they do not know."""
FACTS = ("name", "created", "period", "plan", "fingerprints", "versions", "mlflow", "prefect", "rejudged")


def to_json(record: Record) -> str:
    outcome = record.outcome
    content = {
        "format": FORMAT,
        **{key: getattr(record, key) for key in FACTS},
        "subject": outcome.subject,
        "seed": outcome.seed,
        "policy": record.policy.model_dump(mode="json"),
        "findings": [_finding(finding, record) for finding in outcome.findings],
        "metrics": outcome.metrics,
        "intervals": {key: each for key, each in outcome.estimates.items() if not math.isnan(each.low)},
        "kinds": record.kinds,
        "stages": {
            name: {
                "title": stage.title,
                "status": stage.status,
                "reason": stage.reason,
                "checks": {key: _check(check, record) for key, check in stage.checks.items()},
            }
            for name, stage in outcome.stages.items()
        },
    }
    return _laid_out(plain(content)) + "\n"


def _finding(finding: Finding, record: Record) -> dict[str, Any]:
    acceptance = record.acceptance(finding)
    return plain(finding) | {"accepted": acceptance and acceptance.model_dump(include={"reason", "expires", "by"})}


def _check(check: CheckOutcome, record: Record) -> dict[str, Any]:
    content: dict[str, Any] = {key: getattr(check, key) for key in ("title", "about", "status", "reason", "seconds")}
    if check.result is not None:
        keys = ("rows", "notes", "inconclusive", "metrics", "curves", "tables")
        content |= {key: getattr(check.result, key) for key in keys}
        # A p-value that could not be computed is null too, and must not be read back as a counted fact.
        content["suspicions"] = [plain(each) | {"counted": each.p_value is None} for each in check.result.suspicions]
    return content | ({"drawing": record.own_drawings[check.name]} if check.name in record.own_drawings else {})


def _laid_out(value: Any, indent: str = "") -> str:
    """A line for each row of a table: readable, and a third of the size that a line for each cell takes."""
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    flat = not any(isinstance(member, dict | list) for member in members)
    if len(indent) > 7 or (flat and (isinstance(value, list) or len(members) <= 4)):
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    inner = indent + " "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _laid_out(each, inner) for each in value) + f"\n{indent}]"
    lines = (f"{inner}{_laid_out(key)}: {_laid_out(each, inner)}" for key, each in value.items())
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
