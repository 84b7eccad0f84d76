"""Run Great Expectations on a frame, and keep the counts only: it lists offending values by default."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from secondline.core.errors import nearest


@dataclass(frozen=True)
class Verdict:
    passed: bool
    unexpected: int | None
    """How many rows break it, for an expectation about single rows."""
    observed: float | None
    """The figure, for an expectation about a column as a whole."""
    raised: bool


def _library() -> Any:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
    import great_expectations

    return great_expectations


def expectation(type: str, **arguments: Any) -> Any:
    """An expectation from its name as Great Expectations spells it, such as expect_column_values_to_be_unique."""
    classes = vars(_library().expectations).values()
    by_name = {each.expectation_type: each for each in classes if getattr(each, "expectation_type", None)}
    if type not in by_name:
        raise ValueError(f"Great Expectations has no '{type}'.{nearest(type, by_name)}")
    return by_name[type](**arguments)


def validate(frame: pd.DataFrame, expectations: Sequence[dict[str, Any]]) -> list[Verdict]:
    """One verdict for each expectation, in order."""
    gx = _library()
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("sample").add_dataframe_asset("sample")
    batch = asset.add_batch_definition_whole_dataframe("sample").get_batch({"dataframe": frame})
    numbered = [expectation(**each) for each in expectations]
    for position, each in enumerate(numbered):
        each.meta = {"position": position}
    validated = batch.validate(
        gx.ExpectationSuite("secondline", expectations=numbered),
        result_format={"result_format": "BASIC", "partial_unexpected_count": 0},
    )
    by_position = {each.expectation_config.meta["position"]: each for each in validated.results}
    return [_verdict(by_position[k]) for k in range(len(numbered))]


def _verdict(answer: Any) -> Verdict:
    observed = answer.result.get("observed_value")
    return Verdict(
        passed=bool(answer.success),
        unexpected=answer.result.get("unexpected_count"),
        observed=float(observed) if pd.api.types.is_number(observed) else None,
        raised=answer.exception_info.get("raised_exception", True),
    )
