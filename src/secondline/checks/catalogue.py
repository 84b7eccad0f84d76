"""Find the checks: every module in a stage's package that defines `CHECK`, and a team's own files."""

import pkgutil
import runpy
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from secondline.checks.stages import STAGES
from secondline.checks.step import Check, Resource
from secondline.core.errors import BadInput, nearest
from secondline.core.finding import Kind


def built_in_checks(stages: Iterable[str] = STAGES) -> list[Check]:
    wanted = set(stages)
    return [check for check in _every_check() if check.stage in wanted]


@cache
def _every_check() -> tuple[Check, ...]:
    checks = []
    for stage in STAGES:
        package = find_spec(f"{__package__}.{stage}")
        for module in pkgutil.iter_modules(package.submodule_search_locations or []) if package else ():
            check = getattr(import_module(f"{__package__}.{stage}.{module.name}"), "CHECK", None)
            if check is not None:
                checks.append(check)
    return tuple(sorted(checks, key=lambda check: (list(STAGES).index(check.stage), check.order, check.name)))


def load_check(path: Path) -> Check:
    """A team's own check, from a file that defines `CHECK`."""
    try:
        check = runpy.run_path(str(path), run_name=f"team_check_{path.stem}").get("CHECK")
    except Exception as error:
        raise BadInput(f"The check in {path} cannot be loaded: {type(error).__name__}: {error}") from error
    if not isinstance(check, Check):
        raise BadInput(f"{path} does not define `CHECK = Check(...)`.")
    return check


def known_stages(names: Iterable[str]) -> list[str]:
    """The names in the order of the report, once each is known to exist."""
    names = list(names)
    for name in names:
        if name not in STAGES:
            hint = nearest(name, STAGES) or f" Choose from {', '.join(STAGES)}."
            raise BadInput(f"There is no stage called '{name}'.{hint}")
    return [name for name in STAGES if name in names]


def with_resources(checks: Sequence[Resource[Any]]) -> dict[str, Resource[Any]]:
    """The checks and all that they declare, by name, each after what it needs."""
    steps: dict[str, Resource[Any]] = {}

    def add(step: Resource[Any]) -> None:
        if steps.get(step.name, step) is not step:
            raise BadInput(f"Two checks or resources are called '{step.name}'.")
        if step.name not in steps:
            for declared in (*step.needs, *step.wants):
                add(declared)
            steps[step.name] = step

    for check in checks:
        add(check)
    return steps


def kinds_of(checks: Iterable[Check]) -> dict[str, Kind]:
    """By name. Checks may share a kind, but a name has one meaning, since policies and acceptances go by it."""
    kinds: dict[str, Kind] = {}
    for check in checks:
        for kind in check.kinds:
            if kinds.setdefault(kind.name, kind) != kind:
                raise BadInput(f"{check.name} gives the kind '{kind.name}' a second meaning. Choose another name.")
    return kinds
