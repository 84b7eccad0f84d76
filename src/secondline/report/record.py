"""The whole of one validation, and its form in results.json."""

import json
import math
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

import pandas as pd

from secondline.core.outcome import CheckOutcome, Outcome

FORMAT = 1


@dataclass
class Record:
    name: str
    outcome: Outcome
    plan: dict[str, Any] = field(default_factory=dict)
    fingerprints: dict[str, str] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    mlflow: dict[str, str] = field(default_factory=dict)
    prefect: dict[str, str] = field(default_factory=dict)
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))

    def to_json(self) -> str:
        outcome = self.outcome
        content = {
            "format": FORMAT,
            **{key: value for key, value in vars(self).items() if key != "outcome"},
            "subject": outcome.subject,
            "seed": outcome.seed,
            "findings": [asdict(finding) for finding in outcome.findings],
            "metrics": outcome.metrics,
            "intervals": {key: asdict(each) for key, each in outcome.estimates.items() if not math.isnan(each.low)},
            "stages": {
                name: {
                    "title": stage.title,
                    "status": stage.status,
                    "reason": stage.reason,
                    "checks": {key: _check(check) for key, check in stage.checks.items()},
                }
                for name, stage in outcome.stages.items()
            },
        }
        return json.dumps(_plain(content), ensure_ascii=False, allow_nan=False, indent=1)


def _check(check: CheckOutcome) -> dict[str, Any]:
    content = {key: value for key, value in vars(check).items() if key not in ("name", "result")}
    if result := check.result:
        content |= {key: value for key, value in vars(result).items() if key != "row_tables"}
    return content


def _plain(value: Any) -> Any:
    """Strict JSON: what is not a finite number becomes null."""
    if isinstance(value, pd.DataFrame):
        return json.loads(value.to_json(orient="split", index=False, date_format="iso", double_precision=15))
    if hasattr(value, "__dataclass_fields__"):
        return _plain(asdict(value))
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value
