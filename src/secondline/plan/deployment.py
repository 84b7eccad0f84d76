"""Which plan runs on which schedule: every plan in a workspace, and what the files in flows/ add."""

import os
import re
import runpy
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from textwrap import dedent
from typing import Any

from pydantic import Field

from secondline.checks.catalogue import known_stages
from secondline.core.errors import BadInput
from secondline.core.finding import Severity
from secondline.core.settings import Settings
from secondline.plan.reading import read_plan
from secondline.plan.service import Cron

_NO_PLANS_IN = ("mlruns", "results", "node_modules")


class Deployment(Settings):
    """A plan as it is offered in the Prefect UI. Paths are relative to the workspace."""

    plan: str
    name: str = Field(min_length=1)
    schedule: Cron | None = None
    stages: tuple[str, ...] = ()
    """These settings, where given, take the place of the plan's."""
    seed: int | None = None
    data: str = ""
    model: str = ""
    alert_on: Severity | None = None

    def __init__(self, **given: Any) -> None:
        super().__init__(**given)
        known_stages(self.stages)


def find_deployments(workspace: Path) -> list[Deployment]:
    """Raises BadInput for a plan that cannot be read, so that a typing error never drops a schedule unseen."""
    plans = {path.relative_to(workspace).as_posix(): read_plan(path) for path in _plan_files(workspace)}
    uses = Counter(plan.name for plan in plans.values())
    deployments = [
        Deployment(
            plan=path, name=plan.name if uses[plan.name] == 1 else f"{plan.name} ({path})", schedule=plan.schedule
        )
        for path, plan in plans.items()
    ]
    for path in sorted(workspace.glob("flows/[!_.]*.py")):
        for deployment in _defined_in(path):
            read_plan(workspace / deployment.plan)
            deployments.append(deployment)
    deployments = [each.model_copy(update={"name": prefect_name(each.name)}) for each in deployments]
    for name, count in Counter(each.name for each in deployments).items():
        if count > 1:
            raise BadInput(f"Two deployments are called '{name}'.")
    return deployments


def prefect_name(name: str) -> str:
    """Without the characters that Prefect refuses."""
    return name.translate(str.maketrans(dict.fromkeys("/%&><", "-")))


def _plan_files(workspace: Path) -> Iterator[Path]:
    for folder, folders, files in os.walk(workspace):
        skipped = "pyvenv.cfg" in files
        folders[:] = sorted(name for name in folders if not (skipped or name.startswith(".") or name in _NO_PLANS_IN))
        paths = (Path(folder, name) for name in sorted(files) if name.endswith((".yaml", ".yml")))
        yield from (path for path in paths if path.is_file() and _looks_like_plan(path))


def _looks_like_plan(path: Path) -> bool:
    """By its top-level keys, without parsing it: a plan with broken YAML must be reported, not passed over."""
    # Dropping what is not ASCII leaves the keys of a file in any encoding.
    text = dedent(re.sub(rb"(?m)^\s*#.*|^---.*", b"", re.sub(rb"[^\n -~]", b"", path.read_bytes())).decode())
    start = "[{,]\\s*" if text.lstrip().startswith("{") else "^"
    keys = set(re.findall(rf"(?m){start}[\"']?(\w+)[\"']?\s*:", text))
    return len(keys & {"name", "data", "model"}) >= 2


def _defined_in(path: Path) -> list[Deployment]:
    try:
        defined = runpy.run_path(str(path)).get("DEPLOYMENTS")
    except Exception as error:
        raise BadInput(f"{path} cannot be loaded: {type(error).__name__}: {error}") from error
    if not isinstance(defined, list | tuple) or not all(isinstance(each, Deployment) for each in defined):
        raise BadInput(f"{path} does not define `DEPLOYMENTS = [Deployment(...)]`.")
    return list(defined)
