"""Tell the model registry what a validation found in one of its models."""

from typing import NamedTuple

from secondline.core.finding import Severity
from secondline.report.record import Record


class Registered(NamedTuple):
    registry: str
    name: str
    version: str


def tag_version(model: Registered, record: Record, link: str) -> None:
    from mlflow import MlflowClient

    findings = record.outcome.findings
    tags = {
        "run": link or record.mlflow["run_id"],
        "run_id": record.mlflow["run_id"],
        "findings": len(findings),
        **{f"findings.{severity}": sum(each.severity is severity for each in findings) for severity in Severity},
        "stages": ", ".join(f"{name} {stage.status}" for name, stage in record.outcome.stages.items()),
    }
    client = MlflowClient(model.registry, model.registry)
    for key, value in tags.items():
        client.set_model_version_tag(model.name, model.version, f"secondline.{key}", str(value))
