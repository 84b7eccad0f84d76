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
    result = Result(rows=len(study.scored), notes=[context.need(REFIT).note, *study.notes])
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
        for name, (title, _) in models.items():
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
