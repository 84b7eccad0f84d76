"""Global Shapley effects, and the contributions that they sum up."""

import numpy as np
import pandas as pd

from secondline.charts import Chart, explanations
from secondline.checks.explanation.subject import NEEDS, Study
from secondline.checks.step import Check, Context
from secondline.core.arrays import draw_rows
from secondline.core.estimate import Estimate
from secondline.core.result import Result, metric_key
from secondline.core.settings import Settings
from secondline.core.words import percent
from secondline.explain.association import mid_ranks
from secondline.explain.budget import affordable_rows
from secondline.explain.importance import shapley_effects
from secondline.explain.players import players_of
from secondline.explain.predictor import Predictor
from secondline.explain.shapley import affordable_row_count, baseline_shap
from secondline.explain.tables import stacked

DOTTED_FEATURES, DOTTED_ROWS = 8, 75


def measure(context: Context[Settings]) -> Result:
    study = Study(context)
    players, budget = players_of(study.schema), study.budget_of_whole_rows
    rows = affordable_rows(study.weights, affordable_row_count(study.outputs[0], len(players), budget), study.rng)
    X, design = study.X[rows], study.subject.design.take(rows)
    found = {
        each: baseline_shap(each, X, X, weights=design.weights, budget=budget, rng=study.rng) for each in study.outputs
    }
    effects = study.table(lambda each: shapley_effects(found[each], list(players), design))
    dotted, shown = draw_rows(len(X), DOTTED_ROWS, study.rng), study.subject.leading[:DOTTED_FEATURES]
    ranks = {
        j: np.nan if study.schema[j].categorical else mid_ranks(study.schema[j], X[:, j], design.shares)[dotted]
        for j in shown
    }

    def dots(predictor: Predictor) -> pd.DataFrame:
        values = found[predictor].values[dotted]
        parts = (
            {
                "row": np.arange(len(dotted)),
                "feature": study.schema[j].name,
                "rank": ranks[j],
                "contribution": values[:, j],
            }
            for j in shown
        )
        return stacked(parts, ["row", "feature", "rank", "contribution"])

    result = study.result(effects=effects, contributions=study.table(dots))
    how = found[study.outputs[0]].method
    result.notes.append(
        f"Each row is set against all the others ({how}). The dots are {len(dotted)} of them, drawn at random."
    )
    if not all(each.exact for each in found.values()):
        # A share is a covariance with the output, so this bounds its error (Cauchy-Schwarz).
        bound = max(np.sqrt((each.se**2).mean(axis=0).max() / (each.output.var() or 1)) for each in found.values())
        result.notes.append(
            "The intervals allow for the sampling of rows. That of references or coalitions adds a standard error of "
            f"at most {percent(bound)} to a share."
        )
    for line in effects.to_dict("records"):
        key = metric_key("shapley", *filter(None, [line.get("class")]), line["feature"])
        result.metrics[key] = Estimate(line["share"], line["low"], line["high"])
    return result


def draw(result: Result) -> list[Chart]:
    drawn = explanations.by_output(result.tables["effects"], "effects", explanations.shapley_effects)
    dots = result.tables["contributions"]
    return drawn + (
        explanations.by_output(dots, "contributions", explanations.contributions) if dots["row"].nunique() > 1 else []
    )


CHECK = Check(
    name="explanation.shapley",
    title="Shapley effects",
    about=(
        "How is the variance of the model's output shared between its features? The shares add up to 100%, and an "
        "interaction is split between its features. They need no outcomes. A share is negative where a feature "
        "offsets a correlated one."
    ),
    measure=measure,
    draw=draw,
    needs=NEEDS,
    order=25,
)
