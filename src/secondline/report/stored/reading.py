"""Read results.json. No code of the run is needed, and none is run."""

import json
from dataclasses import fields
from typing import Any

from secondline.charts import Chart
from secondline.checks.policy import Policy
from secondline.core.errors import BadInput
from secondline.core.estimate import Estimate
from secondline.core.finding import Evidence, Finding, Kind, Severity
from secondline.core.outcome import CheckOutcome, Outcome, StageOutcome, Status
from secondline.core.result import Result, Suspicion
from secondline.report.drawing import Drawing
from secondline.report.record import Record
from secondline.report.stored.values import number, read_table
from secondline.report.stored.writing import FACTS, FORMAT


def from_json(text: str | bytes, source: str = "The file") -> Record:
    try:
        content = json.loads(text)
        if content["format"] <= FORMAT:
            return _record(content)
    except (ValueError, KeyError, TypeError, AttributeError, IndexError) as error:
        problem = f"it has no key {error}" if isinstance(error, KeyError) else str(error)
        raise BadInput(f"{source} does not hold secondline's results: {problem}.") from error
    raise BadInput(f"{source} has format {content['format']}, from a later release: upgrade secondline to read it.")


def _record(content: dict[str, Any]) -> Record:
    findings = [_finding(each) for each in content["findings"]]
    stages = {
        name: StageOutcome(
            name,
            stage["title"],
            Status(stage["status"]),
            stage["reason"],
            {key: _check(key, check) for key, check in stage["checks"].items()},
            [finding for finding in findings if finding.stage == name],
        )
        for name, stage in content["stages"].items()
    }
    checks = {key: check for stage in content["stages"].values() for key, check in stage["checks"].items()}
    return Record(
        **{key: content[key] for key in FACTS},
        outcome=Outcome(stages, content["subject"], content["seed"]),
        policy=Policy.parse({key: each for key, each in content["policy"].items() if key in Policy.model_fields}, ""),
        kinds={
            name: _build(Kind, kind, thresholds=tuple(map(_metric, kind["thresholds"])))
            for name, kind in content["kinds"].items()
        },
        own_drawings={key: read_drawing(check["drawing"]) for key, check in checks.items() if "drawing" in check},
    )


def _check(name: str, stored: dict[str, Any]) -> CheckOutcome:
    result = _result(stored) if "tables" in stored else None
    return _build(CheckOutcome, stored, name=name, status=Status(stored["status"]), result=result)


def _result(stored: dict[str, Any]) -> Result:
    return Result(
        {key: _metric(each) for key, each in stored["metrics"].items()},
        {name: read_table(table) for name, table in stored["tables"].items()},
        [_suspicion(each) for each in stored["suspicions"]],
        stored["rows"],
        stored["notes"],
        stored["inconclusive"],
        curves={key: [(step, number(value)) for step, value in curve] for key, curve in stored["curves"].items()},
    )


def _suspicion(stored: dict[str, Any]) -> Suspicion:
    p_value = None if stored["counted"] else number(stored["p_value"])
    return _build(
        Suspicion, stored, size=_estimate(stored["size"]), p_value=p_value, ceiling=Severity(stored["ceiling"])
    )


def _finding(stored: dict[str, Any]) -> Finding:
    evidence = _build(Evidence, stored["evidence"], size=_estimate(stored["evidence"]["size"]))
    return _build(Finding, stored, severity=Severity(stored["severity"]), evidence=evidence)


def _metric(stored: Any) -> float | Estimate:
    return _estimate(stored) if isinstance(stored, dict) else stored if isinstance(stored, int) else number(stored)


def _estimate(stored: dict[str, Any]) -> Estimate:
    return Estimate(*(number(stored[key]) for key in ("value", "low", "high", "se")))


def read_drawing(stored: dict[str, Any]) -> Drawing:
    return Drawing(tuple(_build(Chart, chart) for chart in stored["charts"]), stored["problem"])


def _build(record: type, stored: dict[str, Any], **decoded: Any) -> Any:
    """A dataclass from the stored keys that it knows."""
    known = {field.name: stored[field.name] for field in fields(record) if field.name in stored}
    return record(**{key: tuple(value) if isinstance(value, list) else value for key, value in known.items()} | decoded)
