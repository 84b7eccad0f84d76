"""Rows that occur twice in one sample, or in both the training rows and a hold-out."""

import math
from collections.abc import Iterator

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
    lines = []
    for sample in case.samples.values():
        mine = patterns[sample.name]
        copies = pd.Series(mine).duplicated().to_numpy()
        telling = int((copies & distinctive[mine]).sum())
        line = {"sample": sample.name, "rows": len(sample), "duplicates": int(copies.sum()), "beyond_chance": telling}
        result.metrics[metric_key(sample.name, "duplicate_share")] = float(copies.mean())
        if telling and sample.design.groups is None and not sample.design.counts:
            share = telling / len(sample)
            sentence = f"In {sample.name}, {counted(telling, 'row')} ({percent(share)}) copy an earlier row exactly."
            result.suspicions.append(Suspicion(DUPLICATES.name, (), Estimate(share), None, sentence, "repeats"))
        if case.has_train and sample is not case.train:
            seen = np.bincount(patterns["train"], minlength=len(distinctive))
            line["also_in_train"] = shared = int((seen[mine] > 0).sum())
            result.metrics[metric_key(sample.name, "overlap_share")] = shared / len(sample)
            result.suspicions += _overlap(case, sample, seen[mine] > 0, seen[patterns["train"]] > 1, distinctive[mine])
            result.suspicions += _shared_groups(case, sample)
        lines.append(line)
    result.tables["repeats"] = pd.DataFrame(lines)
    return result


def _patterns(case: Case) -> tuple[dict[str, Ints], Mask]:
    """A number for each distinct row of features and target, and which are too particular to recur by chance."""
    samples = list(case.samples.values())

    def columns() -> Iterator[Floats]:
        for name in case.features.names:
            yield np.concatenate([sample.column(name) for sample in samples])
        if all(sample.has_outcomes for sample in samples):
            yield np.concatenate([sample.y for sample in samples])

    hashes = np.zeros(sum(map(len, samples)), dtype=np.uint64)
    for values in columns():
        # Adding zero and filling give -0.0 and every NaN one spelling.
        hashes = pd.util.hash_array(hashes) + pd.util.hash_array(np.nan_to_num(values + 0.0, nan=math.pi * 1e200))
    pattern, distinct = pd.factorize(hashes)
    surprise, rarest = np.zeros(len(distinct)), np.full(len(distinct), np.inf)
    if len(distinct) < len(pattern):
        example = np.empty(len(distinct), dtype=np.intp)
        example[pattern] = np.arange(len(pattern))
        for values in columns():
            codes = pd.factorize(values[example], use_na_sentinel=False)[0]
            sharing = np.bincount(codes)[codes]
            surprise += np.log(len(distinct) / sharing)
            rarest = np.minimum(rarest, sharing)
    # Both conditions, since correlated columns overstate the surprise and one rare value is little by itself.
    distinctive = (surprise > 2 * math.log(len(distinct)) + 5) & (rarest <= max(2, len(distinct) / 1000))
    pieces = np.split(pattern, np.cumsum([len(sample) for sample in samples])[:-1])
    return dict(zip(case.samples, pieces, strict=True)), distinctive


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
