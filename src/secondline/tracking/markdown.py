"""The findings as Markdown, for a run's page in MLflow and in Prefect."""

import re

from secondline.core.outcome import Status
from secondline.report.record import Record

MOST_FINDINGS = 50


def findings_markdown(record: Record, most: int = MOST_FINDINGS) -> str:
    findings, lines = record.outcome.findings, ["| Severity | Kind | Finding |", "|---|---|---|"]
    for finding in findings[:most]:
        severity = f"{finding.severity} (accepted)" if record.acceptance(finding) else finding.severity
        lines.append(f"| {severity} | {literal(finding.kind)} | {literal(finding.sentence)} |")
    blocks = ["\n".join(lines) if findings else "No findings."]
    if len(findings) > most:
        blocks.append(f"The report has {len(findings) - most} more.")
    for stage in record.outcome.stages.values():
        if stage.status is not Status.DONE:
            blocks.append(f"{stage.title} {stage.status}: {literal(stage.reason)}")
    return "\n\n".join(blocks)


def literal(text: str) -> str:
    """Column names and labels stay text: they make no link, image, tag or table cell."""
    return re.sub(r"([\\`*_\[\]<>|!&~#$]|:(?=//)|(?<=www)\.)", r"\\\1", " ".join(text.split()))
