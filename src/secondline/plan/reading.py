"""Read a plan or a policy from its YAML file."""

from pathlib import Path
from typing import Any

import yaml

from secondline.checks.policy import Policy
from secondline.core.errors import BadInput
from secondline.plan.plan import Plan


def read_plan(path: Path) -> Plan:
    return Plan.parse(_read_yaml(path, "plan"), str(path))


def read_policy(path: Path) -> Policy:
    return Policy.parse(_read_yaml(path, "policy") or {}, str(path))


def _read_yaml(path: Path, what: str) -> Any:
    try:
        return yaml.safe_load(path.read_bytes())
    except OSError as error:
        raise BadInput(f"The {what} {path} cannot be read: {error.strerror}.") from error
    except yaml.YAMLError as error:
        raise BadInput(f"The {what} {path} is not valid YAML: {' '.join(str(error).split())}") from error
