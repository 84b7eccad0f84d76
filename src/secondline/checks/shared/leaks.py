"""Columns that give the target away, alone or a few together."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import Field

from secondline.case.case import Case
from secondline.checks.step import Context, Resource
from secondline.core.errors import NotApplicable
from secondline.core.estimate import Estimate
from secondline.core.settings import Settings
from secondline.data.sample import Sample
from secondline.stats.design import Design, Statistic
from secondline.stats.determination import Determination

FEWEST_OF_A_CLASS = 20
RARE = 500
"""A sample keeps about this many rows of each class, where there are so many."""
FEWEST_ROWS = 60
MOST_CLASSES = 10
SUSPECT = 0.9
"""The strength from which one column is a leak."""
PLAUSIBLE = 0.75
"""The strength that a leak must be shown to exceed."""


class ScanSettings(Settings):
    most_rows: int = Field(40_000, ge=1_000)
    """Of a larger sample, about this many random rows are searched for leaks."""


@dataclass(frozen=True)
class Strength:
    features: tuple[str, ...]
    strength: Estimate
    p_value: float
    outcome: str
    """The class that is told from the rest, for a multiclass task."""


@dataclass(frozen=True)
class Scan:
    alone: list[Strength]
    """Every column, the strongest first."""
    together: list[Strength]
    sample: str
    rows: int


def _searched(case: Case) -> Sample:
    sample = case.samples.get("train", case.test)
    if not sample.has_outcomes or len(sample) < FEWEST_ROWS:
        raise NotApplicable(f"A search for leaks needs at least {FEWEST_ROWS} rows with outcomes.")
    return sample


def _thinned(sample: Sample, classifies: bool, most: int, rng: np.random.Generator) -> Sample:
    """Random rows. Of a class that would get too few, more are kept, and all are weighted to match."""
    counts = np.bincount(sample.y.astype(np.intp)) if classifies and len(sample) > most else np.array([])
    usual = most / len(sample)
    chances = np.clip(min(RARE, most / max(len(counts), 1)) / np.maximum(counts, 1), usual, max(usual, 1))
    if not (chances[counts > 0] > usual).any():
        return sample.at_most(most, rng)
    chance = chances[sample.y.astype(np.intp)]
    rows = np.flatnonzero(rng.random(len(sample)) < chance)
    thinned = sample.take(rows)
    return replace(thinned, design=Design(thinned.weights / chance[rows], thinned.design.groups))


def _scan(context: Context[ScanSettings]) -> Scan:
    case = context.case
    sample = _thinned(_searched(case), case.task.classifies, context.settings.most_rows, context.rng("rows"))
    schema = case.schema.select(dict.fromkeys([*case.model.schema.names, *case.features.names]))
    fitting = sample.design.folds(2, context.rng("halves"), sample.y) == 0
    X, scoring = sample.matrix(schema), sample.design.take(~fitting)
    strongest: dict[str, Strength] = {}
    together: list[Strength] = []

    def record(positions: list[int], statistic: Statistic, outcome: str) -> Strength:
        names = tuple(schema[j].name for j in positions)
        return Strength(
            names, scoring.estimate(statistic).within(-1, 1), scoring.p_above(statistic, PLAUSIBLE), outcome
        )

    for outcome, y in _outcomes(case, sample).items():
        search = Determination(schema, X, y, sample.design, fitting, case.task.classifies)
        alone = [record([j], search.alone(j), outcome) for j in range(len(schema))]
        for name, each in zip(schema.names, alone, strict=True):
            strongest[name] = max(strongest.get(name, each), each, key=_size)
        left = [j for j, each in enumerate(alone) if _size(each) < SUSPECT]
        while len(together) < 5 and (found := search.together(left)):
            together.append(record(*found, outcome))
            left = [j for j in left if j not in found[0]]
    return Scan(sorted(strongest.values(), key=_size, reverse=True), together, sample.name, len(sample))


def _outcomes(case: Case, sample: Sample) -> dict[str, Any]:
    if not case.task.classifies:
        return {"": sample.y}
    counts = np.bincount(sample.y.astype(int), minlength=2)
    classes = [1] if case.task.name == "binary" else np.argsort(-counts, kind="stable")[:MOST_CLASSES].tolist()
    frequent = [k for k in classes if FEWEST_OF_A_CLASS <= counts[k] <= len(sample) - FEWEST_OF_A_CLASS]
    if not frequent:
        raise NotApplicable(f"A search for leaks needs at least {FEWEST_OF_A_CLASS} rows of two classes.")
    return {case.task.classes[k] if len(classes) > 1 else "": (sample.y == k).astype(float) for k in frequent}


def _size(each: Strength) -> float:
    return float(np.nan_to_num(each.strength.value, nan=-1))


def _leaks(context: Context[Any]) -> list[Strength]:
    scan = context.optional(LEAK_SCAN)
    return [each for each in (*scan.alone, *scan.together) if _size(each) >= SUSPECT] if scan else []


LEAK_SCAN: Resource[Scan] = Resource(name="leak_scan", measure=_scan, settings=ScanSettings, requires=[_searched])
LEAKS: Resource[list[Strength]] = Resource(name="leaks", measure=_leaks, wants=[LEAK_SCAN])
