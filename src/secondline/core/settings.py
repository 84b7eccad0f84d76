"""The base of everything that users set, and its error messages."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from secondline.core.errors import BadInput, nearest


class Settings(BaseModel):
    """Frozen settings, in which an unknown key is an error that suggests the nearest one."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in given:
                if key not in known:
                    hint = nearest(key, known) or f" Known keys: {', '.join(known) or 'none'}."
                    raise ValueError(f"unknown key '{key}'.{hint}")
        return given

    @classmethod
    def parse(cls, given: object, source: str) -> Self:
        """Validate, and turn the first problem into one line that says where it is."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(str(step) for step in first["loc"])
            problem = first["msg"].removeprefix("Value error, ").replace("Field required", "this is required.")
            raise BadInput(": ".join(filter(None, [source, place, problem]))) from None
