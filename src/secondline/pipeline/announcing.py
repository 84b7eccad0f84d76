"""What a flow run shows on its page in the Prefect UI, and the events that automations can act on."""

import re
from logging import INFO, WARNING
from pathlib import Path

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.events import emit_event

from secondline.core.files import digest
from secondline.core.finding import Severity
from secondline.report.record import Record
from secondline.tracking.markdown import findings_markdown, literal

FINDING_EVENT = "secondline.finding"


def announce(record: Record, out: Path, links: dict[str, str], alert_on: Severity) -> None:
    """`links` has the addresses of the report and the MLflow run, by title, unless logging failed."""
    where = " · ".join([*(f"[{title}]({address})" for title, address in links.items()), literal(str(out))])
    slug = re.sub(r"[^a-z0-9]+", "-", record.name.lower()).strip("-") or digest(record.name)[:8]
    create_markdown_artifact(f"{where}\n\n{findings_markdown(record)}", f"findings-{slug}", "Findings")
    # The run's page opens on its log.
    logger = get_run_logger()
    for finding in record.outcome.findings:
        logger.log(WARNING if finding.alleges else INFO, "%s, %s: %s", finding.severity, finding.kind, finding.sentence)
    for title, address in links.items():
        logger.info("%s: %s", title, address)
    for finding in record.counting(alert_on):
        emit_event(
            FINDING_EVENT,
            resource={
                "prefect.resource.id": f"secondline.model.{slug}",
                "prefect.resource.name": record.name,
                "secondline.kind": finding.kind,
                "secondline.severity": str(finding.severity),
            },
            payload={
                "kind": finding.kind,
                "severity": str(finding.severity),
                "features": list(finding.features),
                "sentence": finding.sentence,
                "period": record.period,
                "report": links.get("Report", ""),
            },
        )
