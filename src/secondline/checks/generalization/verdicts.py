"""Read a study of hold-outs: are those rows only noisier, or does the model fail when it has not seen them?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from secondline import charts
from secondline.checks.generalization.holdouts import MODEL, HoldOut, Study, contenders
from secondline.checks.generalization.rivals import POOR_EXTRAPOLATION
from secondline.checks.shared.refit import REFIT
from secondline.checks.step import Context
from secondline.core.arrays import Floats
from secondline.core.errors import NotApplicable
from secondline.core.estimate import Estimate
from secondline.core.result import Claim, Result, Suspicion, metric_key
from secondline.core.words import counted, listed, number, percent, with_interval
from secondline.stats.design import Design
from secondline.stats.within import mean_within

MATERIAL = POOR_EXTRAPOLATION.thresholds[0]
NOISIER = 1.25
READING_LEVEL = 0.01
CLEAR = 1e-4
"""A p-value that survives the correction for the stage's other tests."""
FEWEST_TO_TELL = 100
NO_RIVAL_ADVICE = "Watch for rows of a new kind in use: on them, expect more loss than the test shows."


@dataclass(frozen=True)
class Excess:
    """How much more loss one fit has than another on the same rows, as a share of a third's."""

    size: Estimate
    p_value: float
    other: float
    """The other fit's mean loss."""

    @classmethod
    def of(cls, loss: Floats, other: Floats, base: float, design: Design) -> "Excess":
        gap = design.average(loss - other)
        return cls(design.estimate(gap).scaled(1 / base), design.p_above(gap), float(design.shares @ other))


@dataclass(frozen=True)
class Trial:
    """What one hold-out did to the model under review."""

    holdout: HoldOut
    seen: float
    unseen: float
    excess: Excess
    avoided: dict[str, Excess]
    """By rival's title: the model's excess over it, when neither has seen such rows."""

    @property
    def best_rival(self) -> str | None:
        return max(self.avoided, key=lambda title: self.avoided[title].size.value, default=None)

    @property
    def avoidable(self) -> Excess | None:
        """The part of the excess that the best rival does not have."""
        if self.best_rival is None:
            return None
        over_rival = self.avoided[self.best_rival]
        size = min(self.excess.size, over_rival.size, key=lambda each: each.value)
        return Excess(
            size, min(1.0, max(self.excess.p_value, over_rival.p_value * len(self.avoided))), over_rival.other
        )


def read(context: Context[Any], study: Study, key: str) -> Result:
    """`key` heads the metrics."""
    models = contenders(context)
    result = Result(rows=len(study.scored), notes=[context.need(REFIT).note, *study.notes])
    trials, summary, by_model = [], [], []
    for k, holdout in enumerate(study.holdouts):
        unseen = context.done["without", k]
        seen = {name: context.done[study.control(holdout, name)][name] for name in models}
        fitted = [name for name in models if unseen[name] is not None and seen[name] is not None]
        if failed := [models[name][0] for name in models if name not in fitted]:
            result.notes.append(f"{holdout.name}: without these rows, {listed(failed)} cannot be fitted or score them.")
        inside, design = holdout.inside, study.scored.design.take(holdout.inside)
        for name in fitted:
            losses = {"unseen": design.mean(unseen[name][inside]), "seen": design.mean(seen[name][inside])}
            overall = float(study.scored.design.shares @ seen[name])
            by_model.append(
                {
                    "held_out": holdout.name,
                    "model": models[name][0],
                    **losses["unseen"].within(0, np.inf).cells("unseen"),
                }
                | {"seen": losses["seen"].value, "random_hold_out": overall, "loss": context.case.task.loss_name}
            )
        if MODEL not in fitted:
            continue
        own, overall = unseen[MODEL][inside], float(study.scored.design.shares @ seen[MODEL])
        seen_loss = float(design.shares @ seen[MODEL][inside])
        # Where the rows are predicted almost without error, any excess would otherwise look vast.
        base = max(seen_loss, 0.25 * overall, 1e-9 * float(study.scored.y.var()), 1e-300)
        avoided = {models[n][0]: Excess.of(own, unseen[n][inside], base, design) for n in fitted if n != MODEL}
        excess = Excess.of(own, seen[MODEL][inside], base, design)
        trials.append(Trial(holdout, seen_loss, float(design.shares @ own), excess, avoided))
        summary.append(_line(study, trials[-1], seen[MODEL], overall))
    if not trials:
        raise NotApplicable("The model cannot be refitted without these rows, or cannot then score them.")
    result.tables = {"hold_outs": pd.DataFrame(summary), "by_model": pd.DataFrame(by_model)}
    result.suspicions = _suspicions(trials, context.case.task.loss_name)
    result.metrics[metric_key(key, "worst_excess")] = max((t.excess.size for t in trials), key=lambda e: e.value)
    result.metrics[metric_key(key, "mean_excess")] = float(np.mean([t.excess.size.value for t in trials]))
    result.metrics[metric_key(key, "refits")] = sum(map(len, study.fits(models).values()))
    if all(each.holdout.inside.sum() < FEWEST_TO_TELL for each in trials):
        result.inconclusive = f"No hold-out has {FEWEST_TO_TELL} rows to score, so only a gross failure could show."
    return result


def _line(study: Study, trial: Trial, seen: Floats, overall: float) -> dict[str, Any]:
    holdout, design = trial.holdout, study.scored.design
    harder = mean_within(design, seen, holdout.inside) - design.average(seen)
    readings = {
        "fails when unseen": trial.excess.p_value < READING_LEVEL and trial.excess.size.value >= MATERIAL,
        "noisier": trial.seen >= NOISIER * overall and design.p_above(harder) < READING_LEVEL,
    }
    otherwise = "holds" if trial.excess.size.high < MATERIAL else "too few rows to tell"
    if trial.excess.p_value < READING_LEVEL and otherwise != "holds":
        otherwise = "somewhat worse when unseen"
    return (
        {"held_out": holdout.name, "rows_like": holdout.rows_like, **holdout.details}
        | {"rows": int(holdout.inside.sum()), "random_hold_out": overall, "seen": trial.seen, "unseen": trial.unseen}
        | trial.excess.size.cells("excess_share")
        | {"reading": " and ".join(words for words, holds in readings.items() if holds) or otherwise}
    )


def _suspicions(trials: list[Trial], loss: str) -> list[Suspicion]:
    """One for the whole study, since its hold-outs share a cause: how the model extends what it has seen.

    Any model may need to have seen a kind of row. That is a defect only if a rival copes without.
    """
    alleging = [(t, avoidable) for t in trials if t.holdout.alleges and (avoidable := t.avoidable)]
    defect = _worst(alleging, loss, "defect")
    if any(each.size.value >= MATERIAL and (each.p_value or 0) < CLEAR for each in defect):
        return defect
    return defect + _worst([(trial, trial.excess) for trial in trials], loss, "observation")


def _worst(tested: list[tuple[Trial, Excess]], loss: str, claim: Claim) -> list[Suspicion]:
    if not tested:
        return []
    p_values = np.minimum(1.0, np.array([excess.p_value for _, excess in tested]) * len(tested))
    clear = [k for k, p in enumerate(p_values) if p < CLEAR and tested[k][1].size.value >= MATERIAL]
    chosen = max(clear, key=lambda k: tested[k][1].size.value) if clear else int(p_values.argmin())
    trial, excess = tested[chosen]
    sentence = (
        f"Refitted without rows {trial.holdout.rows_like}, the model's {loss} on such rows rises from "
        f"{number(trial.seen)} to {number(trial.unseen)}, by {with_interval(trial.excess.size, percent)}."
    )
    rival, avoidable = trial.best_rival, trial.avoidable
    copes = avoidable is not None and avoidable.size.value >= MATERIAL and avoidable.p_value < READING_LEVEL
    if rival and (copes or claim == "defect"):
        sentence += f" A benchmark ({rival}) that has not seen them either gets {number(trial.avoided[rival].other)}."
    elif rival:
        sentence += " No benchmark that has not seen them does clearly better."
    if others := len(clear) - 1 if clear else 0:
        sentence += f" The like holds for {counted(others, 'other hold-out')}."
    advice = "" if copes or claim == "defect" else NO_RIVAL_ADVICE
    features = trial.holdout.features
    p_value = float(p_values[chosen])
    return [Suspicion(POOR_EXTRAPOLATION.name, features, excess.size, p_value, sentence, "hold_outs", advice, claim)]


def draw(result: Result) -> list[charts.Chart]:
    holdouts, by_model = result.tables["hold_outs"], result.tables["by_model"]
    loss = by_model["loss"].iloc[0]
    fits = {"random_hold_out": "All rows", "seen": "These rows, seen", "unseen": "These rows, unseen"}
    own = holdouts.rename(columns=fits).melt("held_out", list(fits.values()), "fit", "mean_loss")
    own = own.iloc[np.argsort(pd.factorize(own["held_out"])[0], kind="stable")]
    drawn = [
        charts.Chart(
            "The model's loss on rows of a kind that it has and has not seen",
            charts.bars(own, label="held_out", value="mean_loss", title=loss, color="fit"),
            "hold_outs",
            "The first two bars come from a refit without as many rows, taken at random.",
        )
    ]
    if by_model["model"].nunique() > 1:
        relative = by_model.merge(holdouts[["held_out", "seen"]], on="held_out", suffixes=("_own", ""))
        relative["times"] = relative["unseen"] / relative["seen"].where(relative["seen"] > 0)
        spec = charts.heatmap(
            relative[["model", "held_out", "times"]],
            x="model",
            y="held_out",
            value="times",
            x_title="",
            y_title="",
            title="Times",
        )
        note = f"Each model's {loss} on rows that it has not seen, over the model's own when it has."
        drawn.append(charts.Chart("Every model, refitted without those rows", spec, "by_model", note))
    return drawn
