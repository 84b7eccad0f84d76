"""Registers the workspace's deployments, touches a file, and then starts each flow run that falls due."""

import asyncio
import sys
from pathlib import Path

from prefect.client.orchestration import get_client
from prefect.deployments.runner import RunnerDeployment
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.types.entrypoint import EntrypointType

from secondline.pipeline.flow import ENTRYPOINT, validate
from secondline.plan.deployment import Deployment, find_deployments


def as_prefect(deployment: Deployment) -> RunnerDeployment:
    schedule = deployment.schedule
    parameters = deployment.model_dump(mode="json", exclude={"name", "schedule"}, exclude_defaults=True)
    return RunnerDeployment.from_flow(
        validate,
        name=deployment.name,
        description=f"Validates the model in {deployment.plan}.",
        schedules=[Cron(schedule.cron, timezone=schedule.timezone)] if schedule else [],
        parameters=parameters | ({"timezone": schedule.timezone} if schedule else {}),
        entrypoint_type=EntrypointType.MODULE_PATH,
    )


async def main(ready: Path, runs_at_once: int, own_server: bool) -> None:
    # Schedules stay active while nothing serves them, so that a period that fell due meanwhile is still run.
    runner = Runner(name="secondline", query_seconds=2, prefetch_seconds=0, limit=runs_at_once, pause_on_shutdown=False)
    current = {await runner.aadd_deployment(as_prefect(each)) for each in find_deployments(Path.cwd())}
    if own_server:
        async with get_client() as client:
            for deployment in await client.read_deployments():
                if deployment.entrypoint == ENTRYPOINT and deployment.id not in current:
                    await client.delete_deployment(deployment.id)
    ready.touch()
    await runner.start()


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3] == "True"))
