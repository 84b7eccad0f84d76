"""One validation, read and checked, and ready to be run."""

import os
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from types import ModuleType

from secondline.case.case import Case
from secondline.case.fingerprint import predictions_fingerprint
from secondline.checks.agenda import Agenda
from secondline.core.files import digest, file_digest
from secondline.core.urls import masked
from secondline.pipeline.request import Request
from secondline.pipeline.versions import own_modules
from secondline.pipeline.workspace import Workspace
from secondline.plan.building import build_agenda, build_case
from secondline.plan.plan import Plan
from secondline.plan.reach import dated_samples, model_store, plan_paths, remote_services
from secondline.plan.review import ReviewKeys
from secondline.plan.service import ServiceKeys
from secondline.report.record import fingerprints_of
from secondline.tracking.registry import Registered
from secondline.tracking.store import Store

# Every other key, those of later releases too, is taken to change the Case.
_BESIDE_THE_CASE = {
    "name",
    "stages",
    "checks",
    "own_checks",
    "policy",
    *ServiceKeys.model_fields,
    *ReviewKeys.model_fields,
}


@dataclass(frozen=True)
class Validation:
    request: Request
    plan: Plan
    workspace: Workspace
    tracking: Store
    case: Case
    agenda: Agenda
    period: date | None
    """The day that a monitoring run stands for."""
    watched: str
    """The sample whose history is kept: the last one that is dated."""
    fingerprints: dict[str, str]
    """Of the model, and of each sample as `data.NAME`."""
    case_fingerprint: str
    own_checks_fingerprint: str
    own_modules: tuple[ModuleType, ...]
    """The team's modules that its checks or its model import. Workers get them by value."""

    @property
    def registered(self) -> Registered | None:
        registry = model_store(self.plan, self.request.plan.parent) or self.tracking.uri
        return Registered(registry, *self.case.origin.registered) if self.case.origin.registered else None

    @property
    def series(self) -> str:
        """What the periods of one monitoring have in common. A run on other data or another model is no part of it."""
        request = self.request
        plan = os.path.relpath(request.plan.resolve(), self.workspace.root)
        return digest(plan, str(request.data), str(request.model))[:16]


def service_notices(workspace: Workspace, cluster: str | None = None, own_server: bool = False) -> list[str]:
    """A sentence for each of the team's services that is used in place of a local one."""
    tracking = Store.of(workspace.mlruns)
    services = {
        "Prefect server": "" if own_server else masked(os.environ.get("PREFECT_API_URL", "")),
        "MLflow store": "" if tracking.is_local else tracking.shown,
        "Dask scheduler": cluster,
    }
    return [f"Using the {name} at {where}." for name, where in services.items() if where]


def remote_notices(plan: Plan, workspace: Workspace, own_server: bool = False) -> list[str]:
    """What a run says before it connects to anything that it did not start."""
    sources = [f"Reading from {where}." for where in remote_services(plan)]
    return service_notices(workspace, plan.cluster, own_server) + sources


def require_confined(request: Request, plan: Plan, workspace: Workspace) -> None:
    for path in plan_paths(plan, request.plan.parent):
        # A plan may name the workspace's own registry.
        if path != (workspace.mlruns / "mlflow.db").resolve():
            workspace.confined(path)


def prepare(request: Request, plan: Plan, workspace: Workspace, today: date) -> Validation:
    """Raises BadInput for anything that would stop the run. Starts no server."""
    folder, tracking, day = request.plan.parent, Store.of(workspace.mlruns), request.as_of or today
    agenda = build_agenda(plan, folder)
    tracking.require_reachable()
    case = build_case(plan, folder, as_of=day, tracking_uri=tracking.uri)
    agenda.validate(case)
    modules, dated = own_modules(), dated_samples(plan, folder)
    fingerprints = fingerprints_of(case)
    return Validation(
        request,
        plan,
        workspace,
        tracking,
        case,
        agenda,
        period=day if request.as_of or dated else None,
        watched=next((each.name for each in reversed(case.holdouts) if each.name in dated), case.holdouts[-1].name),
        fingerprints=fingerprints,
        case_fingerprint=digest(
            fingerprints,
            predictions_fingerprint(case),
            case.describe(),
            case.schema.columns,
            plan.model_dump_json(exclude=_BESIDE_THE_CASE),
            sorted(file_digest(Path(file)) for file in modules),
        ),
        own_checks_fingerprint=digest([_code_beside(folder / path) for path in plan.own_checks]),
        own_modules=tuple(modules.values()),
    )


def _code_beside(check: Path) -> list[str]:
    """A check may load its neighbours only when it runs."""
    return [file_digest(path) for path in (check, *sorted(check.parent.glob("*.py")))]
