"""A second schedule for a plan, defined in Python. `secondline serve` offers it beside the plan's own."""

from secondline.plan.deployment import Deployment

DEPLOYMENTS = [
    Deployment(
        plan="configs/credit.yaml",
        name="consumer-credit-weekly",
        schedule={"cron": "30 7 * * 1", "timezone": "Europe/London"},
        stages=["data", "drift"],
        alert_on="medium",
    ),
]
