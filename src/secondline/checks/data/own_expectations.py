"""The user's own expectations, applied to every sample."""

from typing import Any

import numpy as np
import pandas as pd
from pydantic import field_validator

from secondline.case.case import Case
from secondline.checks.data._suite import Verdict, expectation, validate
from secondline.checks.step import Check, Context
from secondline.core.errors import nearest
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.settings import Settings
from secondline.core.words import counted, number, percent
from secondline.data.sample import Sample

FAILED_EXPECTATION = Kind(
    "failed_expectation",
    size="share of rows that break it, or 1 where it is about the column as a whole",
    thresholds=(0.0, 0.01, 0.2),
    advice="Correct the data at its source, or the expectation if it no longer holds.",
)

NONE_LISTED = "The plan lists no expectations of its own."


class OwnExpectations(Settings):
    expectations: tuple[dict[str, Any], ...] = ()
    """Each has a `type`, such as expect_column_values_to_be_between, and that expectation's arguments."""

    @field_validator("expectations")
    @classmethod
    def _known_to_the_library(cls, given: tuple[dict[str, Any], ...]) -> tuple[dict[str, Any], ...]:
        for each in given:
            if "type" not in each:
                raise ValueError("each expectation needs a `type`, such as expect_column_values_to_be_between.")
            expectation(**each)
        return given


def measure(context: Context[OwnExpectations]) -> Result:
    case, expectations = context.case, context.settings.expectations
    result = Result(rows=sum(map(len, case.samples.values())))
    lines = []
    for sample in case.samples.values():
        applied = [each for each in expectations if sample.has_outcomes or case.target.name not in _columns(each)]
        verdicts = validate(_frame(case, sample, applied), applied) if applied else []
        result.metrics[metric_key(sample.name, "own_expectations_failed")] = sum(not each.passed for each in verdicts)
        for each, verdict in zip(applied, verdicts, strict=True):
            columns = _columns(each)
            wording, seen = _wording(each, case), _seen(verdict, columns, case, sample)
            passed = "yes" if verdict.passed else "no"
            lines.append({"sample": sample.name, "expected": wording, "passed": passed, "found": seen})
            if not verdict.passed:
                size = Estimate(verdict.unexpected / len(sample) if verdict.unexpected else 1.0)
                sentence = f"The plan expects {wording}, but in {sample.name} {seen}."
                result.suspicions.append(Suspicion(FAILED_EXPECTATION.name, columns, size, None, sentence, "verdicts"))
    result.tables["verdicts"] = pd.DataFrame(lines)
    return result


def _frame(case: Case, sample: Sample, expectations: list[dict[str, Any]]) -> pd.DataFrame:
    """Only the columns that are named, unless an expectation or its condition may read any."""
    named = {name for each in expectations for name in _columns(each)}
    whole = any(
        each["type"].startswith("expect_table") or {"row_condition", "column_index"} & set(each)
        for each in expectations
    )
    columns = {
        each.name: each.decode(sample.column(each.name)) for each in sample.schema if whole or each.name in named
    }
    frame = pd.DataFrame(columns, index=pd.RangeIndex(len(sample)), copy=False)
    if sample.has_outcomes:
        labels = np.asarray(case.target.labels)
        frame[case.target.name] = labels[sample.y.astype(int)] if case.task.classifies else sample.y
    return frame


def _columns(arguments: dict[str, Any]) -> tuple[str, ...]:
    single = [arguments[key] for key in ("column", "column_A", "column_B") if key in arguments]
    return tuple(map(str, [*single, *arguments.get("column_list", ())]))


def _wording(arguments: dict[str, Any], case: Case) -> str:
    columns = _columns(arguments)
    rule = arguments["type"].removeprefix("expect_").replace("_", " ")
    limits = [f"{key} {value}" for key, value in arguments.items() if key != "type" and not key.startswith("column")]
    details = [*columns, *([] if case.private & set(columns) else limits)]
    return f"{rule} ({', '.join(details)})" if details else rule


def _seen(verdict: Verdict, columns: tuple[str, ...], case: Case, sample: Sample) -> str:
    known = [*sample.schema.names, case.target.name]
    if absent := [name for name in columns if name not in known]:
        return f"there is no column '{absent[0]}'.{nearest(absent[0], known)}".rstrip(".")
    if verdict.raised:
        return "it cannot be applied to a column of this type"
    if verdict.unexpected is not None:
        return f"it is broken by {counted(verdict.unexpected, 'row')} ({percent(verdict.unexpected / len(sample))})"
    if verdict.observed is not None and not case.private & set(columns):
        return f"the figure is {number(verdict.observed)}"
    return "it holds" if verdict.passed else "it does not hold"


CHECK = Check(
    name="data.own_expectations",
    title="The plan's own expectations",
    about=(
        "Does every sample meet the rules that the validator wrote down? They are run by Great Expectations on all "
        "rows. Only counts are kept, never the offending values."
    ),
    measure=measure,
    settings=OwnExpectations,
    idle=lambda settings: "" if settings.expectations else NONE_LISTED,
    kinds=[FAILED_EXPECTATION],
    order=50,
)
