"""What each hold-out did to the model: are those rows only noisier, or does it fail when it has not seen them?"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from secondline.checks.generalization.holdouts import MODEL, NETWORK, HoldOut, Study, contenders
from secondline.checks.generalization.rivals import POOR_EXTRAPOLATION
from secondline.checks.step import Context, Part
from secondline.core.arrays import Floats
from secondline.core.estimate import Estimate
from secondline.core.result import Claim, Suspicion
from secondline.core.words import counted, number, with_interval
from secondline.models.benchmarks import title_of
from secondline.stats.design import Design
from secondline.stats.within import mean_within

MATERIAL = POOR_EXTRAPOLATION.thresholds[0]
NOISIER = 1.25
LIKELY, CLEAR = 0.01, 1e-4
"""P-values: enough for a table's reading, and enough to survive the correction for the stage's other tests."""
NO_RIVAL_ADVICE = "Watch for rows of a new kind in use: on them, expect more loss than the test shows."


@dataclass(frozen=True)
class Excess:
    """How much more loss the model has than another fit on the same rows."""

    size: Estimate
    """As a share of the trial's base."""
    p_value: float
    other: float
    """The other fit's mean loss."""

    @classmethod
    def of(cls, loss: Floats, other: Floats, base: float, design: Design) -> "Excess":
        gap = design.average(loss - other)
        return cls(design.estimate(gap).scaled(1 / base), design.p_above(gap), float(design.shares @ other))

    def matters(self, level: float) -> bool:
        return self.p_value < level and self.size.value >= MATERIAL


@dataclass(frozen=True)
class Trial:
    position: int
    holdout: HoldOut
    overall: float
    """The loss of all rows, after the random hold-out."""
    noisier: bool
    unseen: Estimate
    excess: Excess
    """Over the model's own refit after the random hold-out."""
    over_rivals: dict[str, Excess]
    """By title, when neither has seen such rows."""

    @property
    def best_rival(self) -> str | None:
        return min(self.over_rivals, key=lambda title: self.over_rivals[title].other, default=None)

    @property
    def avoidable(self) -> Excess | None:
        """The part of the excess that the best rival does not have."""
        if self.best_rival is None:
            return None
        rival = self.over_rivals[self.best_rival]
        size = min(self.excess.size, rival.size, key=lambda each: each.value)
        return Excess(size, min(1.0, max(self.excess.p_value, rival.p_value * len(self.over_rivals))), rival.other)

    @property
    def rival_copes(self) -> bool:
        return self.avoidable is not None and self.avoidable.matters(LIKELY)

    @property
    def reading(self) -> str:
        if self.excess.matters(LIKELY):
            return "noisier, and fails when unseen" if self.noisier else "fails when unseen"
        if self.excess.size.high < MATERIAL:
            return "only noisier" if self.noisier else "holds"
        unsure = "somewhat worse when unseen" if self.excess.p_value < LIKELY else "too few rows to tell"
        return f"noisier, and {unsure}" if self.noisier else unsure


def trials_of(context: Context[Any], study: Study) -> list[Trial]:
    """One for each hold-out after which the model could be refitted."""
    titles = contenders(context) | {NETWORK: title_of(NETWORK)}
    trials, whole = [], study.scored.design
    for k, holdout in enumerate(study.holdouts):
        unseen = context.done["without", k] | context.done.get((NETWORK, k), {})
        own, seen = unseen[MODEL], context.done[study.control(holdout, MODEL)][MODEL]
        if own is None or seen is None:
            continue
        inside, design = holdout.inside, whole.take(holdout.inside)
        there, overall = mean_within(whole, seen, inside), whole.average(seen)
        noisier = there.value >= NOISIER * overall.value and whole.p_above(there - overall) < LIKELY
        # Where the rows are predicted almost without error, any excess would otherwise look vast.
        base = max(there.value, 0.25 * overall.value, 1e-9 * float(study.scored.y.var()), 1e-300)
        over_rivals = {
            titles[name]: Excess.of(own[inside], losses[inside], base, design)
            for name, losses in unseen.items()
            if name != MODEL and losses is not None
        }
        excess = Excess.of(own[inside], seen[inside], base, design)
        lost = design.mean(own[inside]).within(0, np.inf)
        trials.append(Trial(k, holdout, overall.value, noisier, lost, excess, over_rivals))
    return trials


def second_opinion(context: Context[Any], study: Study) -> list[Part]:
    """Before the worst failure is excused as one that no model could avoid, a network gets to try."""
    if context.settings.benchmarks is not None or NETWORK in (*contenders(context), context.case.trained_here):
        return []
    failed = [each for each in trials_of(context, study) if each.holdout.alleges and each.excess.matters(CLEAR)]
    worst = max(failed, key=lambda each: each.excess.size.value, default=None)
    if worst is None or (worst.avoidable and worst.avoidable.size.value > worst.excess.size.value / 2):
        return []
    return [(NETWORK, worst.position)]


def suspicions(trials: list[Trial], loss: str) -> list[Suspicion]:
    """The worst speaks for the study, since its hold-outs share a cause: how the model extends what it has seen.

    Any model may need to have seen a kind of row. That is a defect only if a rival copes without.
    """
    alleging = [(each, avoidable) for each in trials if each.holdout.alleges and (avoidable := each.avoidable)]
    found = _worst(alleging, loss, "defect")
    if any(avoidable.matters(CLEAR / len(alleging)) for _, avoidable in alleging):
        return found
    return found + _worst([(each, each.excess) for each in trials], loss, "observation")


def _worst(tested: list[tuple[Trial, Excess]], loss: str, claim: Claim) -> list[Suspicion]:
    if not tested:
        return []
    clear = [pair for pair in tested if pair[1].matters(CLEAR / len(tested))]
    material = [pair for pair in tested if pair[1].size.value >= MATERIAL]
    if clear:
        trial, excess = max(clear, key=lambda pair: pair[1].size.value)
    else:
        trial, excess = min(material or tested, key=lambda pair: pair[1].p_value)
    sentence = (
        f"Refitted without rows {trial.holdout.rows_like}, the model's {loss} on such rows rises from "
        f"{number(trial.excess.other)} to {with_interval(trial.unseen)}."
    )
    copes = trial.rival_copes or claim == "defect"
    if copes and trial.avoidable:
        sentence += (
            f" A benchmark ({trial.best_rival}) that has not seen them either gets {number(trial.avoidable.other)}."
        )
    elif trial.over_rivals:
        sentence += " No benchmark that has not seen them does clearly better."
    if len(clear) > 1:
        sentence += f" The model also fails in {counted(len(clear) - 1, 'other hold-out')}."
    # Without features, the stage reports a mere observation under its other findings.
    features = trial.holdout.features if copes or trial.holdout.alleges else ()
    p_value, advice = min(1.0, excess.p_value * len(tested)), "" if copes else NO_RIVAL_ADVICE
    return [Suspicion(POOR_EXTRAPOLATION.name, features, excess.size, p_value, sentence, "hold_outs", advice, claim)]
