"""A Great Expectations suite derived from the training rows, applied to the other samples.

A fresh row falls outside the training range now and then by chance. Each expectation allows for that: the
count of such rows is beta-binomial when all rows come from one population, whatever its distribution.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from secondline.case.case import Case
from secondline.checks.data._suite import validate
from secondline.checks.step import Check, Context
from secondline.core.errors import NotApplicable
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind, Severity
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.schema import Column
from secondline.core.settings import Settings
from secondline.core.words import counted, percent
from secondline.data.sample import Sample

MOST_ROWS = 200_000
MOST_LINES = 300
TOLERANCE = 0.001
"""The chance that one expectation fails on rows from the training population."""
_DTYPES = {"number": "float64", "text": "category", "date": "datetime64[ns]"}
_TYPE_NAMES = {"number": "float64", "text": "CategoricalDtypeType", "date": "datetime64"}

UNEXPECTED_VALUES = Kind(
    "unexpected_values",
    size="share of rows that are out of range, of an unseen level or missing, beyond chance",
    thresholds=(0.005, 0.05, 0.2),
    advice="Trace the column to its source: a change of unit, coding or feed is the usual cause.",
)
SCHEMA_CHANGE = Kind(
    "schema_change",
    size="columns that are absent or of another type",
    thresholds=(1, 1, 1),
    advice="Ask whether both extracts come from the same query.",
)


@dataclass(frozen=True)
class _Rule:
    column: str
    wording: str
    breach: str
    """Completes 'N rows of the column ...'."""
    arguments: dict[str, Any]
    usual: float
    """How many of the reference rows would break the rule if it were derived from the others."""


def _compared(case: Case) -> list[Sample]:
    samples = list(case.samples.values())
    if len(samples) < 2:
        raise NotApplicable("There is only one sample, so there is no other to hold to its ranges and levels.")
    return samples


def measure(context: Context[Settings]) -> Result:
    case = context.case
    reference, *others = _compared(case)
    rules = [rule for column in case.features for rule in _rules(column, reference)]
    result = Result(rows=len(reference))
    lines = []
    for whole in others:
        sample = whole.at_most(MOST_ROWS, context.rng(whole.name))
        if len(sample) < len(whole):
            result.notes.append(f"A random {len(sample):,} rows of {whole.name} were checked.")
        found = [
            *_check_layout(case, reference, sample, result),
            *_check_values(case, rules, reference, sample, result),
        ]
        result.metrics[metric_key(sample.name, "expectations_failed")] = sum(each["passed"] == "no" for each in found)
        lines += found
    table = pd.DataFrame(lines).sort_values(["passed", "rows_outside"], ascending=[True, False], kind="stable")
    failed = table["passed"] == "no"
    holding = f"{(~failed).sum():,} of the {len(table):,}" if failed.any() else f"All {len(table):,}"
    result.notes.append(f"{holding} expectations, derived from the {reference.name} rows, hold.")
    if len(breached := table[failed | (table["rows_outside"] > 0)]):
        result.tables["expectations"] = breached.head(MOST_LINES)
        result.notes.append(f"The table lists those that any row is outside of, up to {MOST_LINES}.")
    return result


def _rules(column: Column, reference: Sample) -> Iterator[_Rule]:
    values = reference.column(column.name)
    present = values[column.measured(values)]
    units = reference.design.units[column.measured(values)]
    group_size = len(reference) / _units(reference)
    not_null = {"type": "expect_column_values_to_not_be_null"}
    missing = len(values) - len(present)
    wording = f"missing in about {percent(missing / len(values))}" if missing else "never missing"
    yield _Rule(column.name, wording, "are missing", not_null, missing + group_size)
    if column.categorical and len(present):
        # Good and Turing: new levels are as likely as those that only one unit has shown.
        shown_by = pd.Series(units).groupby(present).nunique()
        once = np.isin(present, shown_by.index[shown_by == 1]).sum()
        known: dict[str, Any] = {"type": "expect_column_values_to_be_in_set", "value_set": shown_by.index.tolist()}
        breach = f"have a level that {reference.name} lacks"
        yield _Rule(column.name, f"one of {counted(len(shown_by), 'level')}", breach, known, once + group_size)
    elif column.kind == "numeric" and len(present := present[np.isfinite(present)]):
        low, high = float(present.min()), float(present.max())
        wording = f"from {column.spell(low)} to {column.spell(high)}"
        between = {"type": "expect_column_values_to_be_between", "min_value": low, "max_value": high}
        yield _Rule(column.name, wording, f"lie outside the {reference.name} range, {wording}", between, 2 * group_size)


def _check_values(
    case: Case, rules: list[_Rule], reference: Sample, sample: Sample, result: Result
) -> Iterator[dict[str, Any]]:
    from scipy.stats import betabinom

    if not rules:
        return
    # Coded values, with special codes as missing: no level's text can then reach a log.
    coded = {column.name: (column, sample.column(column.name)) for column in case.features}
    frame = pd.DataFrame({name: np.where(column.measured(x), x, np.nan) for name, (column, x) in coded.items()})
    usual = np.array([rule.usual for rule in rules]) * _units(reference) / len(reference)
    chance = betabinom(_units(sample), usual, np.maximum(_units(reference) + 1 - usual, 1e-3))
    allowed, expected = _upper_counts(chance) / _units(sample), chance.mean() / _units(sample)
    suite: list[dict[str, Any]] = []
    for rule, share in zip(rules, allowed, strict=True):
        # Great Expectations takes its share of the rows that have a value, but for missing values themselves.
        judged = len(frame) if rule.breach == "are missing" else max(1, frame[rule.column].count())
        suite.append(rule.arguments | {"column": rule.column, "mostly": max(0, 1 - share * len(frame) / judged - 1e-9)})
    verdicts = validate(frame, suite)
    shares = np.array([verdict.unexpected or 0 for verdict in verdicts]) / len(sample)
    p_values = chance.sf(np.floor(shares * _units(sample) + 1e-9) - 1)
    for rule, verdict, share, usually, p_value in zip(rules, verdicts, shares, expected, p_values, strict=True):
        count = verdict.unexpected or 0
        evidence = "expectations" if count else ""
        sentence = (
            f"In {sample.name}, {counted(count, 'value')} of {rule.column} ({percent(share)}) {rule.breach}, where "
            f"{percent(usually)} would be usual."
        )
        size, ceiling = Estimate(share - usually), Severity.HIGH if rule.column in case.model.schema else Severity.LOW
        result.suspicions.append(
            Suspicion(UNEXPECTED_VALUES.name, (rule.column,), size, p_value, sentence, evidence, ceiling=ceiling)
        )
        yield _line(sample, rule.column, rule.wording, verdict.passed, count)


def _upper_counts(chance: Any) -> Any:
    """The counts exceeded with probability TOLERANCE. SciPy's own quantile search takes seconds."""
    from scipy.stats import betabinom

    units, firsts, seconds = chance.args
    counts = np.arange(units + 1)
    pairs = list(zip(firsts, seconds, strict=True))
    upper = {pair: np.searchsorted(betabinom.pmf(counts, units, *pair).cumsum(), 1 - TOLERANCE) for pair in set(pairs)}
    return np.array([upper[pair] for pair in pairs])


def _check_layout(case: Case, reference: Sample, sample: Sample, result: Result) -> Iterator[dict[str, Any]]:
    wanted, given = case.layouts[reference.name], case.layouts[sample.name]
    names = [name for name in wanted if name not in (case.target.name, *case.roles.ignore)]
    typed = [name for name in names if wanted[name] in _DTYPES and given.get(name) in _DTYPES]
    outline = pd.DataFrame({name: pd.Series(dtype=_DTYPES.get(kind, "object")) for name, kind in given.items()})
    suite = [{"type": "expect_column_to_exist", "column": name} for name in names]
    suite += [
        {"type": "expect_column_values_to_be_of_type", "column": n, "type_": _TYPE_NAMES[wanted[n]]} for n in typed
    ]
    wordings = ["present"] * len(names) + [f"of type {wanted[name]}" for name in typed]
    for name, wording, verdict in zip([*names, *typed], wordings, validate(outline, suite), strict=True):
        if not verdict.passed:
            state = f"holds {given[name]}" if name in given else "is absent"
            sentence = f"{name} {state} in {sample.name}, but holds {wanted[name]} in {reference.name}."
            ceiling = Severity.HIGH if name in case.model.schema else Severity.LOW
            result.suspicions.append(
                Suspicion(SCHEMA_CHANGE.name, (name,), Estimate(1), None, sentence, "expectations", ceiling=ceiling)
            )
        yield _line(sample, name, wording, verdict.passed, 0 if verdict.passed else len(sample))


def _line(sample: Sample, column: str, wording: str, passed: bool, unexpected: int) -> dict[str, Any]:
    return {
        "sample": sample.name,
        "column": column,
        "expected": wording,
        "passed": "yes" if passed else "no",
        "rows_outside": unexpected,
        "rows": len(sample),
    }


def _units(sample: Sample) -> int:
    return int(sample.design.units.max()) + 1


CHECK = Check(
    name="data.expectations",
    title="Expectations from the training rows",
    about=(
        "Do the other samples have the columns, types, ranges, levels and missing rates of the training rows? Each "
        "expectation tolerates the few exceptions that chance brings. A shift inside the range passes here, and "
        "shows under drift."
    ),
    measure=measure,
    requires=[_compared],
    kinds=[UNEXPECTED_VALUES, SCHEMA_CHANGE],
    order=40,
)
