"""Permutation importance (Breiman 2001)."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from secondline.core.arrays import Floats
from secondline.core.errors import BadInput, nearest
from secondline.explain.budget import PREDICTIONS, affordable_rows, spread_evenly
from secondline.explain.held import BATCH_CELLS
from secondline.explain.players import Players, players_of
from secondline.explain.predictor import Predictor
from secondline.stats.design import Design, Statistic
from secondline.stats.metrics import METRICS, Ranking, loss_metric, measure_all
from secondline.stats.task import Task


def permutation_importance(
    predictor: Predictor,
    X: Floats,
    y: Floats,
    design: Design | None = None,
    players: Players | None = None,
    repeats: int = 5,
    *,
    metric: str | None = None,
    budget: float = PREDICTIONS,
    rng: np.random.Generator | None = None,
) -> pd.DataFrame:
    """How much worse the metric, by default the task's loss, gets when a player's columns are shuffled together.

    `sd` is the spread over the repeats. `low` and `high` also allow for the sampling of the rows.
    """
    rng = rng or np.random.default_rng(0)
    players = players_of(predictor.schema) if players is None else players
    design = Design.simple(len(X)) if design is None else design
    most = np.inf if predictor.forest else budget / max(1, len(players) * repeats)
    rows = affordable_rows(design.weights * ~np.isnan(y), most, rng)
    if len(rows) < len(X):
        X, y, design = X[rows], y[rows], design.take(rows)
    badness = _badness(predictor.task, y, design, metric)
    before, held = badness(predictor.predict(X)), predictor.hold(X)
    donors = np.stack([_donors(design, rng) for _ in range(repeats)])
    lines = []
    for name, columns in players.items():
        own, rises, influence = X[:, columns], [], np.zeros(len(X))
        step = max(1, BATCH_CELLS // own.size)
        for start in range(0, repeats, step):
            batch = donors[start : start + step]
            for drawn, means in zip(batch, held.predict(columns, own[batch]), strict=True):
                rise = badness(means) - before
                rises.append(rise.value)
                # A row counts twice: it takes another's value, and gives its own.
                as_donor = np.bincount(drawn, design.shares * rise.influence, len(X)) / design.shares
                influence += (rise.influence + as_donor) / repeats
        estimate = design.estimate(Statistic(float(np.mean(rises)), influence))
        spread = np.std(rises, ddof=1) if repeats > 1 else np.nan
        lines.append((name, estimate.value, spread, estimate.low, estimate.high, len(X)))
    table = pd.DataFrame(lines, columns=["feature", "importance", "sd", "low", "high", "rows"])
    title = METRICS[metric].title if metric else predictor.task.loss_name
    return table.assign(scale=title).sort_values("importance", ascending=False, kind="stable", ignore_index=True)


def _donors(design: Design, rng: np.random.Generator) -> Floats:
    """The row from which each row takes its value. Under weights, values are drawn as the weights say."""
    if (design.weights == design.weights[0]).all():
        return rng.permutation(len(design))
    return spread_evenly(design.shares, len(design), rng)


def _badness(task: Task, y: Floats, design: Design, metric: str | None) -> Callable[[Floats], Statistic]:
    if metric in (None, loss_metric(task)):
        return lambda means: design.average(task.loss(y, means))
    if metric == "auc" and task.name == "binary":
        return lambda means: Ranking(y, means, design).auc().scaled(-1)

    def measure(means: Floats) -> Statistic:
        known = measure_all(task, y, means, design)
        if metric not in known:
            hint = nearest(metric, known) or f" Choose from {', '.join(known)}."
            raise BadInput(f"A {task.name} task has no metric '{metric}'.{hint}")
        return known[metric].scaled(-1 if METRICS[metric].higher_is_better else 1)

    return measure
