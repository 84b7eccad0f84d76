"""Rows that occur twice in one sample, or in both the training rows and a hold-out."""

import math
from collections.abc import Iterable

import numpy as np
import pandas as pd

from secondline.case.case import Case
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats, Ints, Mask
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.settings import Settings
from secondline.core.words import counted, percent
from secondline.data.sample import Sample
from secondline.stats.design import Design
from secondline.stats.hashes import row_hashes

DUPLICATES = Kind(
    "duplicates",
    size="share of a sample's rows that copy an earlier row, beyond chance",
    thresholds=(0.005, 0.05, 0.2),
    advice="Look for a faulty join. If the repeats are real, name their `group`, or intervals will be too narrow.",
)
OVERLAP = Kind(
    "overlap",
    size="share of hold-out rows that the model has seen, beyond chance",
    thresholds=(0.005, 0.03, 0.1),
    advice="Remove the shared rows from the hold-out, or split by customer: its figures are too good as they stand.",
)


def measure(context: Context[Settings]) -> Result:
    case = context.case
    patterns, distinctive = _patterns(case)
    result = Result(rows=sum(map(len, case.samples.values())))
    lines, counts = [], {name: np.bincount(each, minlength=len(distinctive)) for name, each in patterns.items()}
    for sample in case.samples.values():
        mine, copies = patterns[sample.name], np.maximum(counts[sample.name] - 1, 0)
        telling = int(copies[distinctive].sum())
        line = {"sample": sample.name, "rows": len(sample), "duplicates": int(copies.sum()), "beyond_chance": telling}
        result.metrics[metric_key(sample.name, "duplicate_share")] = float(copies.sum() / len(sample))
        if telling and sample.design.groups is None and not sample.design.counts:
            share = telling / len(sample)
            sentence = f"In {sample.name}, {counted(telling, 'row')} ({percent(share)}) copy an earlier row exactly."
            result.suspicions.append(Suspicion(DUPLICATES.name, (), Estimate(share), None, sentence, "repeats"))
        if case.has_train and sample is not case.train:
            seen, twinned = counts["train"][mine] > 0, counts["train"][patterns["train"]] > 1
            line["also_in_train"] = shared = int(seen.sum())
            result.metrics[metric_key(sample.name, "overlap_share")] = shared / len(sample)
            result.suspicions += _overlap(case, sample, seen, twinned, distinctive[mine])
            result.suspicions += _shared_groups(case, sample)
        lines.append(line)
    result.tables["repeats"] = pd.DataFrame(lines)
    return result


def _patterns(case: Case) -> tuple[dict[str, Ints], Mask]:
    """A number for each distinct row of features and target, and which recur though too particular to by chance."""
    samples, names = list(case.samples.values()), case.features.names
    with_target = all(sample.has_outcomes for sample in samples)

    def columns(sample: Sample) -> list[Floats]:
        return [*map(sample.column, names), *([sample.y] if with_target else [])]

    hashes = [row_hashes(columns(sample) or [np.zeros(len(sample))]) for sample in samples]
    pattern = pd.factorize(np.concatenate(hashes))[0]
    distinctive = _distinctive(pattern, map(np.concatenate, zip(*map(columns, samples), strict=True)))
    pieces = np.split(pattern, np.cumsum([len(sample) for sample in samples])[:-1])
    return dict(zip(case.samples, pieces, strict=True)), distinctive


def _distinctive(pattern: Ints, columns: Iterable[Floats]) -> Mask:
    recurs = np.bincount(pattern) > 1
    if not recurs.any():
        return recurs
    count, recurring = len(recurs), np.flatnonzero(recurs)
    example = np.empty(count, dtype=np.intp)
    example[pattern] = np.arange(len(pattern))
    surprise, rarest = np.zeros(len(recurring)), np.full(len(recurring), np.inf)
    for values in columns:
        ordered = np.sort(values[example])
        asked, place = np.unique(values[example[recurring]], return_inverse=True)
        sharing = (np.searchsorted(ordered, asked, "right") - np.searchsorted(ordered, asked))[place]
        surprise += np.log(count / sharing)
        rarest = np.minimum(rarest, sharing)
    # Both conditions, since correlated columns overstate the surprise and one rare value is little by itself.
    recurs[recurring] = (surprise > 2 * math.log(count) + 5) & (rarest <= max(2, count / 1000))
    return recurs


def _overlap(case: Case, sample: Sample, seen: Mask, twinned_in_train: Mask, distinctive: Mask) -> list[Suspicion]:
    """A fresh row finds a twin in the training rows as often as a training row does among the others."""
    mine = Design(np.ones(len(sample)), sample.design.groups)
    theirs = Design(np.ones(len(case.train)), case.train.design.groups)
    chance, shared = theirs.mean(twinned_in_train.astype(float)), mine.average(seen.astype(float))
    sentence = f"{counted(int(seen.sum()), 'row')} of {sample.name} ({percent(shared.value)}) also stand in train"
    suspicions = []
    if telling := (seen & distinctive).mean():
        suspicions.append(Suspicion(OVERLAP.name, (), Estimate(float(telling)), None, f"{sentence}.", "repeats"))
    excess = mine.estimate(shared.scaled(1, -chance.value))
    if excess.value > 1.5 * telling:
        # Twins come in pairs, so the training rate is less sure than its standard error says.
        p_value = mine.p_above(shared, chance.value + 2 * np.nan_to_num(chance.se))
        sentence = f"{sentence}, where chance would give {percent(chance.value)}."
        suspicions.append(Suspicion(OVERLAP.name, (), excess, p_value, sentence, "repeats"))
    return suspicions


def _shared_groups(case: Case, sample: Sample) -> list[Suspicion]:
    mine, theirs = sample.design.groups, case.train.design.groups
    if mine is None or theirs is None or case.roles.group is None or not (share := np.isin(mine, theirs).mean()):
        return []
    sentence = f"{percent(share)} of {sample.name} rows belong to a {case.roles.group} that is also in train."
    advice = "If the model will score new groups, split by group: it may have learnt these ones."
    return [Suspicion(OVERLAP.name, (case.roles.group,), Estimate(share), None, sentence, "", advice, "observation")]


CHECK = Check(
    name="data.repeats",
    title="Duplicates and shared rows",
    about=(
        "Do rows repeat within a sample, or stand in both the training rows and a hold-out? Rows are compared on "
        "their features and target. Tables of few, coarse columns repeat by chance, so only the excess counts."
    ),
    measure=measure,
    kinds=[DUPLICATES, OVERLAP],
    order=20,
)
