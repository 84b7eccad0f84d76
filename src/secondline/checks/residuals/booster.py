"""Boosting fitted to the test residuals, and what it has learnt."""

from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from secondline import charts
from secondline.checks.residuals._diagnosis import DIAGNOSIS
from secondline.checks.residuals._held_out import SCOPE, HeldOut
from secondline.checks.shared.rows import View
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats, Mask
from secondline.core.cores import side_by_side
from secondline.core.errors import NotApplicable
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion
from secondline.core.settings import Settings
from secondline.core.words import listed, percent, with_interval
from secondline.explain.dependence import grid_of, ice, joint_dependence, partial_dependence
from secondline.explain.interactions import h_statistics
from secondline.explain.permutation import permutation_importance
from secondline.explain.players import players_of
from secondline.explain.predictor import Predictor
from secondline.explain.tables import along, shares_at, stacked
from secondline.stats.bias.learner import boost_residuals, boosted_correction
from secondline.stats.design import Design
from secondline.stats.metrics import relative_gain
from secondline.stats.task import Task

FOLDS = 3
MOST_EXPLAINED_ROWS, MOST_RANKED, MOST_PAIRED, CURVES, ICE_ROWS, SURFACES = 5000, 20, 8, 6, 12, 2
BUDGET = 150_000
"""Predictions for each method, where the tree engine cannot be used."""

UNEXPLAINED_BIAS = Kind(
    "unexplained_bias",
    size="share of hold-out loss that boosting on the residuals removes beyond the named causes",
    thresholds=(0.02, 0.05, 0.15),
    advice="The bias is spread over many features. Compare with a more flexible model.",
)


def measure(context: Context[Settings]) -> Result:
    held, found = HeldOut.of(context), context.need(DIAGNOSIS)
    held.require_enough()
    barred = [name for name in context.case.roles.protected if name not in context.case.model.schema]
    held = replace(held, schema=held.schema.without(barred))
    if not len(held.schema):
        raise NotApplicable("Every column that could be searched is protected.")
    view, design = held.views[found.leading_view], held.sample.design
    folds = design.folds(FOLDS, context.rng("folds"), view.y)
    correction = np.empty(len(folds))

    def correct(fold: int) -> Any:
        rest = folds != fold
        problem = view.take(rest).problem(design.take(rest))
        booster = boost_residuals(problem, held.X[rest], held.schema, context.rng(fold))
        correction[~rest] = boosted_correction(booster, view.task, held.X[~rest])
        return booster

    boosters = side_by_side(correct, range(FOLDS))
    boosted = held.task.loss(held.sample.y, view.applied(held.predictions, correction))
    repaired = held.task.loss(held.sample.y, found.repaired)
    result = held.result(view)
    named = " and ".join(["the named causes"] * bool(found.causes) + ["recalibration"] * found.rescaled).capitalize()
    gains = {"Boosting on the residuals": boosted, named: repaired}
    estimates = {name: design.estimate(relative_gain(held.loss, loss, design)) for name, loss in gains.items() if name}
    result.metrics["booster.gain"] = estimates["Boosting on the residuals"]
    result.tables["gain"] = pd.DataFrame(
        [{"correction": name, **each.cells("gain")} for name, each in estimates.items()]
    )
    fresh = (folds == 0) & (context.rng("rows").random(len(folds)) * (folds == 0).sum() < MOST_EXPLAINED_ROWS)
    result.tables |= _explained(boosters[0], held, view, fresh, context.rng("explain"))
    result.notes.append(f"The gain is cross-fitted. One fit is explained, on {fresh.sum():,} rows that it did not see.")
    if "importance" not in result.tables:
        result.notes.append("Boosting found no split worth making.")
        return result
    beyond = design.estimate(design.average(repaired - boosted) / design.average(held.loss))
    leading = tuple(result.tables["importance"]["feature"][:3])
    # Each fold's test is valid alone, but the folds are not independent.
    parts = [(design.take(folds == fold), (repaired - boosted)[folds == fold]) for fold in range(FOLDS)]
    p_value = min(1.0, FOLDS * min(part.p_above(part.average(saved)) for part, saved in parts))
    sentence = (
        f"Boosting on the residuals cuts hold-out {held.task.loss_name} by {with_interval(beyond, percent)} more than "
        f"correcting the scale and the named causes does. It relies most on {listed(leading)}."
    )
    result.suspicions.append(
        Suspicion(UNEXPLAINED_BIAS.name, (), beyond, p_value, sentence, "gain", claim="observation")
    )
    return result


def _explained(
    booster: Any, held: HeldOut, view: View, rows: Mask, rng: np.random.Generator
) -> dict[str, pd.DataFrame]:
    from secondline.models.estimator import EstimatorModel

    split_gains = booster.booster_.feature_importance("gain")
    used = [held.schema[j].name for j in np.argsort(-split_gains, kind="stable")[:MOST_RANKED] if split_gains[j] > 0]
    if not used:
        return {}
    X, design = held.X[rows], held.sample.design.take(rows)
    predictor = Predictor(EstimatorModel(booster, held.schema, Task("regression"), coded=True), X)
    problem = view.take(rows).problem(design)
    score, information = problem.slopes(problem.margin)
    information = np.maximum(information, 1e-6 * information.mean())
    # Under these weights, squared error in the working residual is the task's loss to second order.
    working, players = Design(information, design.groups), players_of(held.schema)
    importance = permutation_importance(
        predictor, X, score / information, working, {name: players[name] for name in used}, 3, budget=BUDGET, rng=rng
    )
    importance[["importance", "low", "high"]] *= information.sum() / problem.deviance(problem.margin)
    leading = [held.schema.index(name) for name in importance["feature"][:MOST_PAIRED]]
    tables = {"importance": importance[["feature", "importance", "low", "high"]]}
    tables |= _curves(predictor, X, design.weights, leading[:CURVES], rng)
    tables["dependence"]["scale"] = view.task.link_name
    if len(leading) > 1:
        pairs = h_statistics(
            predictor, X, design.weights, list(combinations(sorted(leading), 2)), budget=BUDGET, rng=rng
        )
        pairs = pairs.sort_values("h_unscaled", ascending=False, kind="stable", ignore_index=True).head(10)
        tables["interactions"] = pairs
        if len(strongest := pairs[pairs["h_unscaled"] > 0].head(SURFACES)):
            tables["two_way"] = _two_way(predictor, X, design.weights, strongest, rng)
    return tables


def _curves(
    predictor: Predictor, X: Floats, weights: Floats, features: list[int], rng: np.random.Generator
) -> dict[str, pd.DataFrame]:
    grids = {j: grid_of(predictor.schema[j], X[:, j], 12, weights) for j in features}
    curves = partial_dependence(predictor, X, grids, weights, budget=BUDGET, rng=rng).curves
    shown, means, singles = X[rng.permutation(len(X))[:ICE_ROWS]], [], []
    for j, grid in grids.items():
        points = along(predictor.schema[j], grid)
        means.append(
            points | {"correction": curves[j], "share": shares_at(predictor.schema[j], grid, X[:, j], weights)}
        )
        singles += [points | {"line": k, "correction": line} for k, line in enumerate(ice(predictor, shown, j, grid))]
    return {"dependence": stacked(means, list(means[0])), "ice": stacked(singles, list(singles[0]))}


def _two_way(
    predictor: Predictor, X: Floats, weights: Floats, pairs: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    lines = []
    for a, b in zip(pairs["feature_a"], pairs["feature_b"], strict=True):
        pair = predictor.schema.index(a), predictor.schema.index(b)
        grids = [grid_of(predictor.schema[j], X[:, j], 8, weights) for j in pair]
        surface = joint_dependence(predictor, X, pair, grids, weights, budget=BUDGET, rng=rng).values
        first, second = (predictor.schema[j].spell_apart(grid) for j, grid in zip(pair, grids, strict=True))
        lines += [(a, b, first[i], second[k], value) for (i, k), value in np.ndenumerate(surface)]
    return pd.DataFrame(lines, columns=["feature_a", "feature_b", "value_a", "value_b", "correction"])


def draw(result: Result) -> list[charts.Chart]:
    tables, title = result.tables, "Share of hold-out loss removed"
    gain = charts.intervals(tables["gain"], label="correction", value="gain", title=title, rule=0, percent=True)
    drawn = [charts.Chart("What the residual model gains", gain, "gain")]
    if "importance" not in tables or not tables["gain"]["low"].iloc[0] > 0:
        return [replace(drawn[0], note="The residual model gains nothing clear, so its effects are not drawn.")]
    scale = tables["dependence"]["scale"].iloc[0]
    correction = "Correction" if scale == "prediction" else f"Correction ({scale})"
    title = "Rise in loss when shuffled, as a share of the model's"
    ranked = charts.bars(tables["importance"].head(10), label="feature", value="importance", title=title, percent=True)
    axes: dict[str, Any] = {"by": "feature", "x": "value", "label": "label", "y": "correction", "y_title": correction}
    curves = charts.effects(tables["dependence"], ice=tables["ice"], line="line", density="share", rule=0, **axes)
    note = "Thin lines are single rows. The strip shows where the rows lie."
    drawn += [
        charts.Chart("Importance in the residual model", ranked, "importance"),
        charts.Chart("Partial dependence of the residual model", curves, "dependence", note),
    ]
    if "two_way" in tables:
        for (a, b), cells in tables["two_way"].groupby(["feature_a", "feature_b"], sort=False):
            axes = {"x": "value_a", "y": "value_b", "x_title": a, "y_title": b, "title": correction}
            heat = charts.heatmap(cells, value="correction", diverging=True, upward=True, **axes)
            drawn.append(charts.Chart(f"The residual model over {a} and {b}", heat, "two_way"))
    return drawn


CHECK = Check(
    name="residuals.booster",
    title="Residual model",
    about=(
        "Can boosting predict the test residuals? If it gains, its leading features and interactions show what the "
        "model left out. Corrections are on the link scale: log-odds for a classifier. If it gains nothing, its "
        "curves are noise."
    ),
    measure=measure,
    draw=draw,
    needs=[SCOPE, DIAGNOSIS],
    kinds=[UNEXPLAINED_BIAS],
    order=20,
)
