"""Read a plan or a policy from its YAML file."""

import re
from pathlib import Path
from typing import Any

import yaml

from secondline.checks.policy import Policy
from secondline.core.errors import BadInput
from secondline.plan.plan import Plan

MOST_BYTES = 2**20
MOST_DEPTH = 32
MOST_VALUES = 200_000
"""With every alias written out."""
_TAG = "tag:yaml.org,2002:"
_PLAIN = {
    "bool": r"(?i:true|false)$",
    "int": r"[-+]?(?:0|[1-9][0-9_]*)$",
    "float": r"[-+]?(?:\d*\.\d+|\d+\.)(?:[eE][-+]\d+)?$",
}


def read_plan(path: Path) -> Plan:
    return Plan.parse(_read_yaml(path, "plan"), str(path))


def read_policy(path: Path) -> Policy:
    return Policy.parse(_read_yaml(path, "policy"), str(path))


class _Loader(yaml.SafeLoader):
    """As YAML 1.2 has it: `yes`, `no`, `on` and `007` are text, since labels and columns are called so."""

    depth = 0

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        tag = super().resolve(kind, value, implicit)
        pattern = _PLAIN.get(tag.removeprefix(_TAG))
        return _TAG + "str" if pattern and not re.match(pattern, value) else tag

    def compose_node(self, parent: Any, index: Any) -> Any:
        self.depth += 1
        if self.depth > MOST_DEPTH:
            raise _problem(f"it is nested deeper than the limit of {MOST_DEPTH} levels", self.get_mark())
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node

    def construct_document(self, node: Any) -> Any:
        waiting, seen = [(node, 1)], 0
        while waiting:
            each, depth = waiting.pop()
            if (seen := seen + 1) > MOST_VALUES or depth > MOST_DEPTH:
                raise _problem(f"its aliases pass the limit of {MOST_VALUES:,} values or {MOST_DEPTH} levels", None)
            if isinstance(each, yaml.MappingNode):
                _refuse_repeated_keys(each)
                waiting += [(child, depth + 1) for pair in each.value for child in pair]
            elif isinstance(each, yaml.SequenceNode):
                waiting += [(child, depth + 1) for child in each.value]
        return super().construct_document(node)


def _refuse_repeated_keys(mapping: yaml.MappingNode) -> None:
    seen = set()
    for key, _ in mapping.value:
        if isinstance(key, yaml.ScalarNode):
            if key.value in seen:
                raise _problem(f"the key '{key.value}' is given twice", key.start_mark)
            seen.add(key.value)


def _problem(text: str, mark: Any) -> yaml.YAMLError:
    return yaml.MarkedYAMLError(problem=text, problem_mark=mark)


def _read_yaml(path: Path, what: str) -> Any:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
        if len(content) > MOST_BYTES:
            raise BadInput(f"The {what} {path} is larger than the limit of {MOST_BYTES // 2**20} MiB.")
        given = yaml.load(content, _Loader)
    except OSError as error:
        raise BadInput(f"The {what} {path} cannot be read: {error.strerror}.") from error
    except yaml.MarkedYAMLError as error:
        # Not the library's own message, which quotes the line and so could show a password.
        line = f" (line {error.problem_mark.line + 1})" if error.problem_mark else ""
        problem = " ".join(filter(None, [error.context, error.problem]))
        raise BadInput(f"The {what} {path} is not valid YAML{line}: {problem}.") from None
    except yaml.YAMLError:
        raise BadInput(f"The {what} {path} is not UTF-8 text.") from None
    except BadInput:
        raise
    except ValueError as error:
        raise BadInput(f"The {what} {path} holds an impossible date or number: {error}.") from None
    if not isinstance(given, dict | None):
        raise BadInput(f"The {what} {path} must hold keys and their values, such as `name: my-model`.")
    return _without_empty_keys(given or {})


def _without_empty_keys(given: dict[Any, Any]) -> dict[Any, Any]:
    """A key whose lines are all commented out has its default."""
    return {
        key: _without_empty_keys(value) if isinstance(value, dict) and key in ("data", "model") else value
        for key, value in given.items()
        if value is not None
    }
