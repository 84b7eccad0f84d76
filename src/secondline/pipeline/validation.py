"""One validation, read and checked, and ready to be run."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from platform import python_version

import secondline
from secondline.case.case import Case
from secondline.case.fingerprint import sample_fingerprint
from secondline.checks.agenda import Agenda
from secondline.core.files import digest, file_digest
from secondline.pipeline.store import FileStore
from secondline.plan.building import build_agenda, build_case, model_fingerprint
from secondline.plan.plan import Plan
from secondline.plan.reading import read_plan

_LIBRARIES = (
    *("secondline", "numpy", "pandas", "scipy", "scikit-learn", "lightgbm", "xgboost", "xgboost-cpu", "numba"),
    *("treelite", "statsmodels", "interpret-core", "jax", "great-expectations", "prefect", "dask", "mlflow"),
)


@dataclass(frozen=True)
class Validation:
    plan: Plan
    plan_path: Path
    case: Case
    agenda: Agenda
    fingerprints: dict[str, str]
    """Of the model, and of each sample as `data.NAME`."""
    workspace: Path
    store: FileStore


def prepare(plan_path: Path, workspace: Path) -> Validation:
    """Raises BadInput for anything that would stop the run. Starts no server."""
    plan, folder = read_plan(plan_path), plan_path.parent
    agenda, case = build_agenda(plan, folder), build_case(plan, folder)
    fingerprints = {f"data.{name}": sample_fingerprint(sample) for name, sample in case.samples.items()}
    fingerprints["model"] = model_fingerprint(plan, folder)
    common = digest(
        fingerprints,
        plan.model_dump_json(include={"data", "model", "decision", "benchmarks", "seed"}),
        [file_digest(folder / path) for path in plan.own_checks],
        _code_fingerprint(),
        library_versions(),
    )
    store = FileStore(workspace / ".secondline" / "cache", _step_keys(agenda, common))
    return Validation(plan, plan_path.resolve(), case, agenda, fingerprints, workspace, store)


@cache
def library_versions() -> dict[str, str]:
    versions = {"python": python_version()}
    for name in _LIBRARIES:
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            continue
    return versions


def _code_fingerprint() -> str:
    return digest([file_digest(path) for path in sorted(Path(secondline.__file__).parent.rglob("*.py"))])


def _step_keys(agenda: Agenda, common: str) -> dict[str, str]:
    keys: dict[str, str] = {}
    for name, step in agenda.steps.items():
        upstream = [keys[declared.name] for declared in (*step.needs, *step.wants)]
        keys[name] = digest(common, name, agenda.settings[name].model_dump_json(), agenda.asked_for(name), upstream)
    return keys
