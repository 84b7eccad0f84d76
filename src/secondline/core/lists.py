"""Lists in settings, as people write them."""

from typing import Annotated, Any

from pydantic import BeforeValidator


def as_list(given: Any) -> Any:
    """One value may stand for a list of one, and a key left empty for an empty list."""
    return () if given is None else [given] if isinstance(given, str | int | float) else given


Names = Annotated[tuple[str, ...], BeforeValidator(as_list, json_schema_input_type=tuple[str | int, ...] | str | None)]
Values = Annotated[tuple[Any, ...], BeforeValidator(as_list, json_schema_input_type=Any)]
