"""Tell the model registry what a validation found in one of its models."""

import re
from typing import Any

from secondline.core.finding import Severity
from secondline.report.record import Record

_URI = re.compile(r"models:/+(?P<name>[^/@]+)(?:/(?P<version>[^/]+)|@(?P<alias>.+))/?")


def registered_version(client: Any, uri: str) -> tuple[str, str] | None:
    """The name and version that a URI stands for now. An alias may have moved by the end of the run."""
    match = _URI.fullmatch(uri)
    if not match:
        return None
    name, version = match["name"], match["version"]
    if match["alias"]:
        return name, str(client.get_model_version_by_alias(name, match["alias"]).version)
    if version.isdigit():
        return name, version
    latest = client.get_latest_versions(name, None if version.lower() == "latest" else [version])
    return name, str(max(int(each.version) for each in latest))


def tag_version(client: Any, name: str, version: str, record: Record, link: str) -> None:
    findings = record.outcome.findings
    tags = {
        "run": link or record.mlflow["run_id"],
        "run_id": record.mlflow["run_id"],
        "findings": len(findings),
        **{f"findings.{severity}": sum(each.severity is severity for each in findings) for severity in Severity},
        "stages": ", ".join(f"{name} {stage.status}" for name, stage in record.outcome.stages.items()),
    }
    for key, value in tags.items():
        client.set_model_version_tag(name, version, f"secondline.{key}", str(value))
