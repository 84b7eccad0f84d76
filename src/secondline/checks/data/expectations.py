"""A Great Expectations suite derived from the training rows, applied to the other samples.

A fresh row falls outside the training range now and then by chance. Each expectation allows for that: the
count of such rows is beta-binomial when all rows come from one population, whatever its distribution.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from secondline.case.case import Case
from secondline.checks.data._suite import Verdict, derived, validate
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats, Ints, Mask
from secondline.core.errors import NotApplicable
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind, Severity
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.schema import Column
from secondline.core.settings import Settings
from secondline.core.words import counted, percent
from secondline.data.sample import Sample

CELLS_AT_ONCE, COLUMNS_AT_ONCE = 5_000_000, 125
MOST_LINES = 300
TOLERANCE = 0.001
"""The chance that one expectation fails on rows from the training population."""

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


class ExpectationSettings(Settings):
    most_rows: int = Field(200_000, ge=100)
    """Of a larger sample, this many random rows are checked. The expectations come from all training rows."""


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


def measure(context: Context[ExpectationSettings]) -> Result:
    case = context.case
    reference, *others = _compared(case)
    rules = [rule for column in case.features for rule in _rules(column, reference)]
    result = Result(rows=len(reference))
    lines = []
    for whole in others:
        sample = whole.at_most(context.settings.most_rows, context.rng(whole.name))
        if len(sample) < len(whole):
            result.notes.append(
                f"A random {len(sample):,} of the {len(whole):,} rows of {whole.name} were checked. A share of rows "
                f"then has a standard error of at most {percent(0.5 / len(sample) ** 0.5)}, and a breach that is "
                f"rarer than 1 row in {len(sample) // 3:,} may be missed."
            )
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
    values, design = reference.column(column.name), reference.design
    measured = column.measured(values)
    present = values if measured.all() else values[measured]
    group_size = len(reference) / design.unit_count
    not_null = {"type": "expect_column_values_to_not_be_null"}
    missing = len(values) - len(present)
    wording = f"missing in about {percent(missing / len(values))}" if missing else "never missing"
    yield _Rule(column.name, wording, "are missing", not_null, missing + group_size)
    if column.categorical and len(present):
        # Good and Turing: new levels are as likely as those that only one unit has shown.
        codes = present.astype(np.intp)
        rows = np.bincount(codes)
        alone = rows == 1 if design.groups is None else _of_one_unit(codes, design.units[measured])
        levels = np.flatnonzero(rows).astype(float).tolist()
        known: dict[str, Any] = {"type": "expect_column_values_to_be_in_set", "value_set": levels}
        wording, breach = f"one of {counted(len(levels), 'level')}", f"have a level that {reference.name} lacks"
        yield _Rule(column.name, wording, breach, known, rows[alone].sum() + group_size)
    elif column.kind == "numeric" and len(present := present[np.isfinite(present)]):
        low, high = float(present.min()), float(present.max())
        wording = f"from {column.spell(low)} to {column.spell(high)}"
        between = {"type": "expect_column_values_to_be_between", "min_value": low, "max_value": high}
        yield _Rule(column.name, wording, f"lie outside the {reference.name} range, {wording}", between, 2 * group_size)


def _of_one_unit(codes: Ints, units: Ints) -> Mask:
    """For each level, whether all its rows belong to one unit."""
    some_unit = np.zeros(codes.max() + 1, dtype=units.dtype)
    some_unit[codes] = units
    return np.bincount(codes, units != some_unit[codes]) == 0


def _check_values(
    case: Case, rules: list[_Rule], reference: Sample, sample: Sample, result: Result
) -> Iterator[dict[str, Any]]:
    from scipy.stats import betabinom

    if not rules:
        return
    units, known_units = sample.design.unit_count, reference.design.unit_count
    usual = np.array([rule.usual for rule in rules]) * known_units / len(reference)
    chance = betabinom(units, usual, np.maximum(known_units + 1 - usual, 1e-3))
    verdicts = _verdicts(sample, rules, _upper_counts(chance) / units)
    shares, expected = np.array([verdict.unexpected or 0 for verdict in verdicts]) / len(sample), chance.mean() / units
    p_values = chance.sf(np.floor(shares * units + 1e-9) - 1)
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


def _verdicts(sample: Sample, rules: list[_Rule], allowed: Floats) -> list[Verdict]:
    """A wide table is validated in pieces: the library searches all columns for each, and holds a copy of each."""
    verdicts, step = [], 2 * int(np.clip(CELLS_AT_ONCE // len(sample), 1, COLUMNS_AT_ONCE))
    for start in range(0, len(rules), step):
        some = rules[start : start + step]
        # Coded values, with special codes as missing: no level's text can then reach a log.
        coded = {rule.column: sample.column(rule.column) for rule in some}
        frame = pd.DataFrame({name: np.where(sample.schema[name].measured(x), x, np.nan) for name, x in coded.items()})
        filled, suite = frame.count().to_dict(), []
        for rule, share in zip(some, allowed[start:], strict=False):
            # Great Expectations takes its share of the rows that have a value, but for missing values themselves.
            judged = len(frame) if rule.breach == "are missing" else max(1, filled[rule.column])
            mostly = max(0, 1 - share * len(frame) / judged - 1e-9)
            suite.append(rule.arguments | {"column": rule.column, "mostly": mostly})
        verdicts += validate(frame, suite, derived)
    return verdicts


def _upper_counts(chance: Any) -> Ints:
    """The counts exceeded with probability TOLERANCE. SciPy's own quantile search takes seconds."""
    units, firsts, seconds = chance.args
    # By Chebyshev's inequality, the count lies no higher than this.
    reaches = np.minimum(chance.mean() + chance.std() / TOLERANCE**0.5, units).astype(int)
    shapes = list(zip(firsts, seconds, reaches, strict=True))
    upper = {
        (a, b, reach): np.searchsorted(chance.dist.pmf(np.arange(reach + 1), units, a, b).cumsum(), 1 - TOLERANCE)
        for a, b, reach in set(shapes)
    }
    return np.array([upper[shape] for shape in shapes])


def _check_layout(case: Case, reference: Sample, sample: Sample, result: Result) -> Iterator[dict[str, Any]]:
    """Each column is named with its type, so that one expectation covers the presence and the type of all."""
    wanted, given = case.layouts[reference.name], case.layouts[sample.name]
    names = [name for name in wanted if name not in (case.target.name, *case.roles.ignore)]
    if not names:
        return
    # An empty column could be of any type.
    found = [f"{wanted[n] if 'empty' in (wanted[n], given[n]) else given[n]}: {n}" for n in names if n in given]
    due = {name: f"{wanted[name]}: {name}" for name in names}
    suite = [{"type": "expect_table_columns_to_match_set", "column_set": list(due.values())}]
    (verdict,) = validate(pd.DataFrame(columns=found), suite)
    for name in names:
        if failed := due[name] in verdict.absent:
            state = f"holds {given[name]}" if name in given else "is absent"
            sentence = f"{name} {state} in {sample.name}, but holds {wanted[name]} in {reference.name}."
            ceiling = Severity.HIGH if name in case.model.schema else Severity.LOW
            result.suspicions.append(
                Suspicion(SCHEMA_CHANGE.name, (name,), Estimate(1), None, sentence, "expectations", ceiling=ceiling)
            )
        wording = "present" if wanted[name] == "empty" else f"present, of type {wanted[name]}"
        yield _line(sample, name, wording, not failed, len(sample) if failed else 0)


def _line(sample: Sample, column: str, wording: str, passed: bool, unexpected: int) -> dict[str, Any]:
    return {
        "sample": sample.name,
        "column": column,
        "expected": wording,
        "passed": "yes" if passed else "no",
        "rows_outside": unexpected,
        "rows": len(sample),
    }


CHECK = Check(
    name="data.expectations",
    title="Expectations from the training rows",
    about=(
        "Do the other samples have the columns, types, ranges, levels and missing rates of the training rows? Each "
        "expectation tolerates the few exceptions that chance brings. A shift inside the range passes here, and "
        "shows under drift."
    ),
    measure=measure,
    settings=ExpectationSettings,
    requires=[_compared],
    kinds=[UNEXPECTED_VALUES, SCHEMA_CHANGE],
    order=40,
)
