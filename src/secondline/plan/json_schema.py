"""The plan's JSON Schema, for editors. `python -m secondline.plan.json_schema > docs/plan.schema.json` publishes it."""

import json
from typing import Any

from secondline.checks.catalogue import built_in_checks, with_resources
from secondline.checks.stages import STAGES
from secondline.plan.plan import Plan

_ALSO_AS_TEXT = ("Source", "Split", "Cron", "ReasonCode")
"""Sections for which one piece of text may stand, which pydantic's own schema does not show."""


def plan_schema() -> str:
    """With the names of the stages, and the settings of every built-in check."""
    schema = Plan.model_json_schema()
    parts = schema["$defs"]
    for name in _ALSO_AS_TEXT:
        parts[name] = _or_text(parts[name])
    for owner, key in ((schema, "comments"), (parts["Acceptance"], "features")):
        owner["properties"][key] = _or_text(owner["properties"][key])
    checks, settings = built_in_checks(), {}
    for name, step in with_resources(checks).items():
        if step.settings.model_fields:
            own = step.settings.model_json_schema(ref_template=f"#/$defs/{name}.{{model}}")
            schema["$defs"] |= {f"{name}.{model}": part for model, part in own.pop("$defs", {}).items()}
            settings[name] = {"anyOf": [own, {"type": "null"}]}
    schema["properties"]["checks"]["properties"] = settings
    # Suggested rather than required, since a team's own checks have names too.
    names = {"anyOf": [{"enum": [*STAGES, *(check.name for check in checks)]}, {"type": "string"}]}
    for option in schema["properties"]["stages"]["anyOf"]:
        if option.get("type") == "array":
            option["items"] = names
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}, indent=1) + "\n"


def _or_text(part: dict[str, Any]) -> dict[str, Any]:
    return {"description": part.get("description", ""), "anyOf": [part, {"type": "string"}]}


if __name__ == "__main__":
    print(plan_schema(), end="")
