"""Every ranking of the features side by side, next to their correlations."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd

from secondline.charts import Chart, explanations
from secondline.checks.explanation import permutation, shapley, weights
from secondline.checks.explanation.subject import ASSOCIATION, NEEDS, Study
from secondline.checks.step import Check, Context
from secondline.core.errors import NotApplicable
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion
from secondline.core.settings import Settings
from secondline.core.words import listed
from secondline.explain.budget import affordable, sampling_error
from secondline.explain.importance import impurity_importance, side_by_side
from secondline.explain.path_shap import path_dependent_shap

MOST_RANKED, MOST_CORRELATED = 60, 20
PATH_SHAP_ROWS = 300

UNUSED = Kind(
    name="unused_input",
    size="the number of inputs that no tree tests",
    thresholds=(1, 1, 1),
    advice="Drop them from the model, so that they need not be collected and monitored.",
)


def measure(context: Context[Settings]) -> Result:
    study = Study(context)
    rankings = side_by_side(_scores(context, study))
    ranked, schema = list(rankings["feature"].unique()), study.schema
    association = context.need(ASSOCIATION)
    correlations = association.table([schema.index(name) for name in ranked[:MOST_CORRELATED]])
    correlations["rows"] = len(association.X)
    result = study.result(rankings=rankings[rankings["feature"].isin(ranked[:MOST_RANKED])], correlations=correlations)
    result.notes.append(study.predictor.note)
    if "Tree SHAP" in set(rankings["method"]) and len(study.X) > PATH_SHAP_ROWS:
        result.notes.append(
            f"Path-dependent Tree SHAP uses {PATH_SHAP_ROWS} random rows. {sampling_error(PATH_SHAP_ROWS)}"
        )
    if len(ranked) > MOST_CORRELATED:
        result.notes.append(f"The correlations are those of the leading {MOST_CORRELATED} of {len(ranked):,} features.")
    if len(ranked) > MOST_RANKED:
        result.row_tables["every_ranking"] = rankings
        result.notes.append(f"The leading {MOST_RANKED} features are ranked here. The result folder has all.")
    if forest := study.predictor.forest:
        tested = set(forest.owners.values())
        if unused := tuple(name for position, name in enumerate(schema.names) if position not in tested):
            sentence = f"No tree of the model tests {listed(unused)}."
            result.suspicions.append(
                Suspicion(UNUSED.name, unused, Estimate(len(unused)), None, sentence, "rankings", claim="observation")
            )
    return result


def _scores(context: Context[Settings], study: Study) -> dict[str, pd.Series]:
    """Several classes are averaged."""
    scores = {}
    if shuffled := context.optional(permutation.CHECK):
        scores["Permutation"] = shuffled.tables["singly"].set_index("feature")["importance"]
    if shared := context.optional(shapley.CHECK):
        means = shared.tables["effects"].groupby("feature", sort=False)[["share", "mean_absolute"]].mean()
        scores |= {"Shapley effect": means["share"], "Mean |SHAP|": means["mean_absolute"]}
    with suppress(NotApplicable):
        scores["Impurity"] = impurity_importance(study.predictor).set_index("feature")["importance"]
        X, shares = affordable(study.X, study.weights, PATH_SHAP_ROWS, study.rng)
        sizes = [shares @ np.abs(path_dependent_shap(each, X).values) for each in study.outputs]
        scores["Tree SHAP"] = pd.Series(np.mean(sizes, axis=0), study.schema.names)
    if linear := context.optional(weights.CHECK):
        terms = linear.tables["weights"].query("feature != ''")
        if len(terms):
            scores["Normalised weight"] = (terms["normalised"] ** 2).groupby(terms["feature"]).sum() ** 0.5
    return scores


def draw(result: Result) -> list[Chart]:
    drawn = [replace(explanations.rankings(result.tables["rankings"]), table="rankings")]
    if len(result.tables["correlations"]) > 1:
        drawn.append(replace(explanations.correlations(result.tables["correlations"]), table="correlations"))
    return drawn


CHECK = Check(
    name="explanation.importance",
    title="Importance, side by side",
    about=(
        "Which features does the model rely on? Each method asks its own question, so trust what they agree on. "
        "Impurity favours features with many values, and correlated features share their importance by chance. "
        "None says what matters in the world, only in this model."
    ),
    measure=measure,
    draw=draw,
    kinds=[UNUSED],
    needs=[*NEEDS, ASSOCIATION],
    wants=[permutation.CHECK, shapley.CHECK, weights.CHECK],
    order=10,
)
