"""The folders and first files of a workspace."""

from pathlib import Path

from secondline.core.errors import BadInput
from secondline.core.files import write_text
from secondline.plan.draft import SCHEMA_FILE
from secondline.plan.json_schema import plan_schema

_FIRST_FILES = {
    "configs/policy.yaml": """\
# The team's thresholds, for plans that name this file as their `policy`. What is not set keeps its default.
# thresholds:
#   outperformed: {low: 0.02, medium: 0.05, high: 0.15}
""",
    "flows/deployments.py": '''\
"""Further schedules for `secondline serve`, which also offers every plan in the workspace."""

from secondline.plan.deployment import Deployment

DEPLOYMENTS: list[Deployment] = [
    # Deployment(plan="configs/PLAN.yaml", name="weekly", schedule="0 6 * * 1", stages=["data", "drift"]),
]
''',
    "tasks/own_check.py": '''\
"""A check of the team's own. It runs in plans that list this file under `own_checks`."""

from secondline.checks import requirements
from secondline.checks.step import Check, Context
from secondline.core.result import Result


def measure(context: Context) -> Result:
    test, predicted = context.case.test, context.case.predictions["test"]
    return Result(metrics={"mean_error": test.design.mean(test.y - predicted)}, rows=len(test))


CHECK = Check(
    name="performance.mean_error",
    title="Mean error",
    about="By how much do the outcomes exceed the predictions, on average?",
    measure=measure,
    requires=[requirements.outcomes, requirements.task("binary", "regression", "poisson", "gamma", "tweedie")],
)
''',
    "data/README.md": "Extracts and models. Git ignores them.\n",
    "mlruns/README.md": "The MLflow store of this workspace. Git ignores it.\n",
    ".gitignore": ".secondline/\n/results/\n/data/*\n!/data/README.md\n/mlruns/*\n!/mlruns/README.md\n",
}


def require_free(plan_path: Path) -> None:
    if plan_path.exists() or plan_path.name == "policy.yaml":
        raise BadInput(f"{plan_path} is taken: choose another --name.")


def write_workspace(folder: Path, plan_path: Path, plan: str) -> None:
    """Files that exist are left alone, but for the schema, which belongs to the installed version."""
    try:
        for name, text in _FIRST_FILES.items():
            if not (folder / name).exists():
                write_text(folder / name, text)
        write_text(plan_path.with_name(SCHEMA_FILE), plan_schema())
        write_text(plan_path, plan)
    except OSError as error:
        raise BadInput(f"The workspace cannot be written in {folder}: {error.strerror}.") from error
