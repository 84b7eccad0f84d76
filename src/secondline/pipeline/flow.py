"""The validation flow. Its parameters are the form that the Prefect UI shows.

Prefect sends the flow to the workers with every task, so this module stays light.
"""

from datetime import date
from enum import StrEnum

from prefect import flow

from secondline.checks.stages import STAGES
from secondline.core.finding import Severity
from secondline.pipeline.imports import lasting_objects

ENTRYPOINT = f"{__name__}.validate"
Stage = StrEnum("Stage", {name: name for name in STAGES}, module=__name__)  # type: ignore[misc]


@flow(name="secondline", persist_result=False)
def validate(
    plan: str,
    stages: list[Stage] = [],  # noqa: B006
    seed: int | None = None,
    data: str = "",
    model: str = "",
    as_of: date | None = None,
    alert_on: Severity | None = None,
    timezone: str = "UTC",
) -> None:
    """Validate a model, and leave the results in a folder and in MLflow.

    Args:
        plan: The plan's file, inside the workspace.
        stages: The stages to run. Leave it empty for the plan's.
        seed: In place of the plan's.
        data: Other test data: a file inside the workspace.
        model: Another model: a file inside the workspace.
        as_of: Rerun a past period: dated files and queries are read as of this day.
        alert_on: A finding this severe or worse emits the event secondline.finding. By default the plan's.
        timezone: Where the day of a run is reckoned.
    """
    with lasting_objects():
        from secondline.pipeline.triggered import run_in_flow

    run_in_flow(plan, tuple(map(str, stages)), seed, data, model, as_of, alert_on, timezone)
