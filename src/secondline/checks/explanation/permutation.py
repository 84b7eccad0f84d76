"""Permutation importance, singly and for features that belong or move together."""

from dataclasses import replace

import pandas as pd
from pydantic import Field

from secondline.charts import Chart, explanations
from secondline.checks import requirements
from secondline.checks.explanation.subject import ASSOCIATION, NEEDS, Study
from secondline.checks.step import Check, Context
from secondline.core.estimate import Estimate
from secondline.core.result import Result, metric_key
from secondline.core.settings import Settings
from secondline.explain.permutation import permutation_importance
from secondline.explain.players import Players, cluster_players, players_of

MOST_LINES = 200


class PermutationSettings(Settings):
    repeats: int = Field(5, ge=1, le=1000)
    """How often each feature is shuffled."""
    correlation: float = Field(0.6, gt=0, le=1)
    """Features whose absolute correlations average at least this are also shuffled together."""


def measure(context: Context[PermutationSettings]) -> Result:
    study, settings = Study(context), context.settings
    subject, schema = study.subject, study.schema

    def importance(players: Players) -> pd.DataFrame:
        # One stream for all, so that a group and its members are shuffled alike and on the same rows.
        budget = study.budget * len(study.outputs) * len(players) / len(schema)
        given = (study.predictor, study.X, subject.y, subject.design, players, settings.repeats)
        return permutation_importance(*given, budget=budget, rng=context.rng())

    singly = importance(players_of(schema))
    named = {
        name: [schema.index(each) for each in members if each in schema]
        for name, members in context.case.feature_groups.items()
    }
    named = {name: members for name, members in named.items() if members}
    clusters = cluster_players(schema, context.need(ASSOCIATION).clusters(settings.correlation))
    groups = named | {name: members for name, members in clusters.items() if members not in map(sorted, named.values())}
    tables = {"singly": singly}
    if groups:
        jointly, alone = importance(groups), singly.set_index("feature")["importance"]
        sums = [alone[[schema[j].name for j in groups[name]]].sum() for name in jointly["feature"]]
        source = ["named" if name in named else "correlated" for name in jointly["feature"]]
        tables["jointly"] = jointly.assign(sum_of_members=sums, group=source)
    result = study.result(**{name: table.head(MOST_LINES) for name, table in tables.items()})
    if len(singly) > MOST_LINES:
        result.notes.append(f"The leading {MOST_LINES} features are listed. The metrics have all {len(singly):,}.")
    for line in singly.itertuples():
        result.metrics[metric_key("permutation", line.feature)] = Estimate(line.importance, line.low, line.high)
    return result


def draw(result: Result) -> list[Chart]:
    titles = {"singly": "What is lost when a feature is shuffled", "jointly": "What is lost when a group is shuffled"}
    return [replace(explanations.permutation(table, titles[name]), table=name) for name, table in result.tables.items()]


CHECK = Check(
    name="explanation.permutation",
    title="Permutation importance",
    about=(
        "How much worse does the model predict when a feature is shuffled? An interaction counts for each of its "
        "features, and shuffling one of several correlated features makes rows that cannot occur, so named groups "
        "and correlated clusters are also shuffled together."
    ),
    measure=measure,
    draw=draw,
    settings=PermutationSettings,
    requires=[requirements.outcomes],
    needs=[*NEEDS, ASSOCIATION],
    order=20,
)
