"""Run Great Expectations on a frame, and keep the counts only: it lists offending values by default."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import pandas as pd

from secondline.core.errors import nearest
from secondline.core.runtime import without_collector


@dataclass(frozen=True)
class Verdict:
    passed: bool
    unexpected: int | None
    """How many rows break it, for an expectation about single rows."""
    observed: float | None
    """The figure, for an expectation about a column as a whole."""
    absent: frozenset[str]
    """The columns that were not found, for an expectation about a table's columns."""
    raised: bool


@cache
@without_collector()
def _library() -> Any:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations

    return great_expectations


@cache
def _classes() -> dict[str, Any]:
    classes = vars(_library().expectations).values()
    return {each.expectation_type: each for each in classes if getattr(each, "expectation_type", None)}


@cache
def _settled(type: str) -> Any:
    """The same expectation, but it builds its configuration once. The library's does so seventy times in a run."""
    base = _classes()[type]

    def configuration(self: Any) -> Any:
        if not hasattr(self, "_built"):
            object.__setattr__(self, "_built", base.configuration.fget(self))
        return self._built

    members = {"__module__": __name__, "__slots__": ("_built",), "configuration": property(configuration)}
    return base.__class__(f"{base.__name__}Once", (base,), members)


def expectation(type: str, **arguments: Any) -> Any:
    """An expectation from its name as Great Expectations spells it, such as expect_column_values_to_be_unique."""
    if type not in _classes():
        raise ValueError(f"Great Expectations has no '{type}'.{nearest(type, _classes())}")
    return _classes()[type](**arguments)


def derived(type: str, **arguments: Any) -> Any:
    """As `expectation`, and faster to validate, for the thousands that are derived here and never changed."""
    return _settled(type)(**arguments)


@without_collector()
def validate(
    frame: pd.DataFrame, expectations: Sequence[dict[str, Any]], make: Callable[..., Any] = expectation
) -> list[Verdict]:
    """One verdict for each expectation, in order."""
    gx = _library()
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("sample").add_dataframe_asset("sample")
    batch = asset.add_batch_definition_whole_dataframe("sample").get_batch({"dataframe": frame})
    numbered = [make(**each | {"meta": {"position": position}}) for position, each in enumerate(expectations)]
    validated = batch.validate(
        gx.ExpectationSuite("secondline", expectations=numbered),
        result_format={"result_format": "BASIC", "partial_unexpected_count": 0},
    )
    by_position = {each.expectation_config.meta["position"]: each for each in validated.results}
    return [_verdict(by_position[k]) for k in range(len(numbered))]


def _verdict(answer: Any) -> Verdict:
    observed = answer.result.get("observed_value")
    mismatched = (answer.result.get("details") or {}).get("mismatched")
    return Verdict(
        passed=bool(answer.success),
        unexpected=answer.result.get("unexpected_count"),
        observed=float(observed) if pd.api.types.is_number(observed) else None,
        absent=frozenset(mismatched.get("missing", ()) if isinstance(mismatched, dict) else ()),
        raised=answer.exception_info.get("raised_exception", True),
    )
