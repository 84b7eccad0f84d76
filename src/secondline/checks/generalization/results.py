"""The tables and charts of a study of hold-outs."""

from typing import Any

import numpy as np
import pandas as pd

from secondline import charts
from secondline.checks.generalization.holdouts import Study, contenders
from secondline.checks.generalization.trials import Trial, suspicions, trials_of
from secondline.checks.shared.refit import REFIT
from secondline.checks.step import Context
from secondline.core.errors import NotApplicable
from secondline.core.result import Result, metric_key
from secondline.core.words import listed

FEWEST_TO_TELL = 100


def read(context: Context[Any], study: Study, key: str) -> Result:
    """`key` heads the metrics."""
    trials = trials_of(context, study)
    if not trials:
        raise NotApplicable("The model cannot be refitted without these rows, or cannot then score them.")
    result = Result(rows=len(study.scored), notes=[context.need(REFIT), *study.notes])
    result.tables = {"hold_outs": pd.DataFrame(map(_line, trials)), "by_model": _by_model(context, study, result.notes)}
    result.suspicions = suspicions(trials, context.case.task.loss_name)
    excesses = [each.excess.size for each in trials]
    result.metrics = {
        metric_key(key, "worst_excess"): max(excesses, key=lambda each: each.value),
        metric_key(key, "mean_excess"): float(np.mean([each.value for each in excesses])),
        metric_key(key, "refits"): sum(map(len, study.fits(contenders(context)).values())),
    }
    if all(each.holdout.inside.sum() < FEWEST_TO_TELL for each in trials):
        result.inconclusive = f"No hold-out has {FEWEST_TO_TELL} rows to score, so only a gross failure could show."
    return result


def _line(trial: Trial) -> dict[str, Any]:
    holdout = trial.holdout
    return (
        {"held_out": holdout.name, "reading": trial.reading, "rows": int(holdout.inside.sum())}
        | {"random_hold_out": trial.overall, "seen": trial.excess.other, "unseen": trial.unseen.value}
        | trial.excess.size.cells("excess_share")
        | holdout.details
    )


def _by_model(context: Context[Any], study: Study, notes: list[str]) -> pd.DataFrame:
    lines, models = [], contenders(context)
    for k, holdout in enumerate(study.holdouts):
        inside, design, failed = holdout.inside, study.scored.design.take(holdout.inside), []
        for name, title in models.items():
            unseen, seen = context.done["without", k][name], context.done[study.control(holdout, name)][name]
            if unseen is None or seen is None:
                failed.append(title)
                continue
            lines.append(
                {"held_out": holdout.name, "model": title, "loss": context.case.task.loss_name}
                | {"random_hold_out": study.scored.design.shares @ seen, "seen": design.shares @ seen[inside]}
                | design.mean(unseen[inside]).within(0, np.inf).cells("unseen")
            )
        if failed:
            notes.append(f"{holdout.name}: without these rows, {listed(failed)} cannot be fitted or score them.")
    return pd.DataFrame(lines)


def draw(result: Result, what: str) -> list[charts.Chart]:
    """`what` is the kind of thing that was held out."""
    holdouts, by_model = result.tables["hold_outs"], result.tables["by_model"]
    loss = by_model["loss"].iloc[0]
    labels = holdouts["held_out"] + (": " + holdouts["marked_by"] if "marked_by" in holdouts else "")
    ratios = (holdouts[["excess_share", "low", "high"]] + 1).clip(lower=0.1).rename(columns={"excess_share": "ratio"})
    ratios = ratios.assign(held_out=labels, reading=holdouts["reading"], rows=holdouts["rows"])
    spec = charts.intervals(
        ratios.assign(fails=ratios["reading"].str.contains("fails")),
        label="held_out",
        value="ratio",
        title=f"Ratio of {loss}, unseen to seen",
        rule=1,
        log=bool(ratios["ratio"].max() > 10),
        highlight="fails",
    )
    note = "Seen is the loss on the same rows of a refit that lacks as many rows, taken at random."
    drawn = [charts.Chart(f"What it costs the model not to have seen a {what}", spec, "hold_outs", note)]
    if by_model["model"].nunique() > 1:
        relative = by_model.merge(holdouts[["held_out", "seen"]], on="held_out", suffixes=("_own", ""))
        relative["ratio"] = relative["unseen"] / relative["seen"].where(relative["seen"] > 0)
        axes: dict[str, Any] = {
            "x": "model",
            "y": "held_out",
            "value": "ratio",
            "x_title": "",
            "y_title": "",
            "title": "Loss ratio",
        }
        spec = charts.heatmap(
            relative[["model", "held_out", "ratio"]], diverging=bool(relative["ratio"].max() <= 2), centre=1, **axes
        )
        note = f"Each model's {loss} on rows that it has not seen, over the reviewed model's when it has."
        drawn.append(charts.Chart(f"Every model, refitted without each {what}", spec, "by_model", note))
    return drawn
