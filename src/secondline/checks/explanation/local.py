"""A few single predictions, explained by every local method that applies."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
from pydantic import Field

from secondline.case.case import Case
from secondline.charts import Chart, explanations
from secondline.checks.explanation.subject import NEEDS, Study
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats, Ints
from secondline.core.errors import BadInput, NotApplicable
from secondline.core.result import Result
from secondline.core.settings import Settings
from secondline.core.words import counted, number
from secondline.data.sample import Sample
from secondline.explain.budget import sampling_error
from secondline.explain.lime import lime
from secondline.explain.network import LinearRegions
from secondline.explain.path_shap import path_dependent_shap
from secondline.explain.players import players_of
from secondline.explain.predictor import Predictor
from secondline.explain.rules import constant_box
from secondline.explain.shapley import Attribution, baseline_shap
from secondline.explain.tables import with_scale
from secondline.stats.by_group import rows_by_group

MOST_LINES = 30
TYPICAL = {"highest": 1.0, "middle": 0.5, "lowest": 0.0}


class LocalSettings(Settings):
    rows: tuple[int, ...] = Field((), max_length=10)
    """Positions of test rows in their file, from 0. By default: the highest, middle and lowest predictions."""
    references: int = Field(50_000, ge=1)
    """The most training rows that contributions are averaged over. Above it they are drawn at random."""


def measure(context: Context[LocalSettings]) -> Result:
    study, case = Study(context), context.case
    population = case.train if case.has_train else case.test
    references = population.at_most(context.settings.references, study.rng)
    explainer, chosen = _Explainer(case, study), _chosen(case, context.settings)
    indices = np.array(list(chosen))
    X, means = case.test.matrix(study.schema, indices), case.predictions["test"][indices].reshape(len(indices), -1)
    outputs = [study.predictor.per_class()[position] for position in means.argmax(axis=1)]
    shared = explainer.attributions(outputs, X, references)
    tables, summary = defaultdict(list), []
    for place, (position, why) in enumerate(zip(_positions(case.test)[indices], chosen.values(), strict=True)):
        facts: dict[str, object] = {}
        for name, table in explainer.tables(outputs[place], X[place], shared[place], facts).items():
            tables[name].append(table.assign(row=position)[["row", *table.columns.difference(["row"], sort=False)]])
        summary.append({"row": position, "chosen_as": why, "prediction": means[place].max()} | facts)
    joined = {name: pd.concat(parts, ignore_index=True) for name, parts in tables.items()}
    result = Result(tables={"rows": pd.DataFrame(summary)} | joined, rows=len(summary))
    against = counted(len(references), f"{population.name} row")
    how = min(shared.values(), key=lambda each: each.exact).method
    result.notes.append(f"Rows are named by their position in the file. Contributions are against {against} ({how}).")
    if len(references) < len(population):
        result.notes.append(f"Those are a random part of {len(population):,}. {sampling_error(len(references))}")
    return result


class _Explainer:
    def __init__(self, case: Case, study: Study) -> None:
        self.study, self.private = study, case.private & set(study.schema.names)
        self.players, self._regions = players_of(study.schema), dict[int, LinearRegions]()
        # Groups that overlap cannot be players.
        with suppress(BadInput):
            self.players = players_of(study.schema, case.feature_groups)

    def attributions(self, outputs: list[Predictor], X: Floats, references: Sample) -> dict[int, Attribution]:
        """For each row. Those of one class are explained together, since most of the work is on the references."""
        study = self.study
        found: dict[int, Attribution] = {}
        for position, rows in rows_by_group(np.array([each.position for each in outputs])):
            together = baseline_shap(
                study.predictor.per_class()[position],
                X[rows],
                references.matrix(study.schema),
                players=self.players,
                weights=references.weights,
                budget=study.budget_of_whole_rows * len(rows) / 10,
                rng=study.rng,
            )
            found |= {row: together.of_row(place) for place, row in enumerate(rows.tolist())}
        return found

    def tables(
        self, predictor: Predictor, row: Floats, shared: Attribution, facts: dict[str, object]
    ) -> dict[str, pd.DataFrame]:
        """The table of each method that applies. Their headline figures are added to `facts`."""
        study = self.study
        tables = {"contributions": self._contributions(predictor, row, shared)}
        tables["lime"] = self._shown(fitted := lime(predictor, row, study.X, study.weights, study.rng))
        facts |= ({"class": predictor.label} if predictor.label else {}) | {"lime_r2": fitted["local_r2"].iloc[0]}
        with suppress(NotApplicable):
            tables["constant_box"] = self._shown(constant_box(predictor, row, study.X, study.weights)).drop(
                columns=["above", "up_to"]
            )
        with suppress(NotApplicable):
            if predictor.position not in self._regions:
                self._regions[predictor.position] = LinearRegions(predictor, study.X)
            region = self._regions[predictor.position].at(row)
            table = region.table.sort_values("normalised", key=abs, ascending=False).assign(scale=region.scale)
            tables["linear_region"] = self._shown(table).replace([-np.inf, np.inf], np.nan)
            facts["share_in_region"] = region.share
        return {name: with_scale(table, predictor) for name, table in tables.items()}

    def _contributions(self, predictor: Predictor, row: Floats, shared: Attribution) -> pd.DataFrame:
        study, X = self.study, row[None, :]
        table = shared.table(study.schema, self.players, X).drop(columns="rank")
        with suppress(NotApplicable):
            by_path = path_dependent_shap(predictor, X).values[0]
            table["tree_shap"] = [by_path[columns].sum() for columns in self.players.values()]
        hidden = [study.schema[columns[0]].name in self.private for columns in self.players.values()]
        table = table.assign(label=table["label"].mask(hidden, ""))
        table = table.sort_values("contribution", key=abs, ascending=False, kind="stable", ignore_index=True)
        if len(table) <= MOST_LINES:
            return table
        rest = table[MOST_LINES:]
        sums = rest.filter(["contribution", "tree_shap"]).sum().to_dict()
        return pd.concat(
            [table[:MOST_LINES], rest[:1].assign(feature=f"{len(rest):,} more", label="", se=np.nan, **sums)]
        )

    def _shown(self, table: pd.DataFrame) -> pd.DataFrame:
        """A term of unknown origin may come from a private column."""
        return table[~table["feature"].isin([*self.private, ""] if self.private else [])].head(MOST_LINES)


def _positions(sample: Sample) -> Ints:
    return np.arange(len(sample)) if sample.positions is None else sample.positions


def _chosen(case: Case, settings: LocalSettings) -> dict[int, str]:
    if settings.rows:
        return {int(np.flatnonzero(_positions(case.test) == row)[0]): "named" for row in settings.rows}
    order = np.argsort(case.predictions["test"].reshape(len(case.test), -1).max(axis=1), kind="stable")
    return {int(order[round(level * (len(order) - 1))]): why for why, level in TYPICAL.items()}


def _validate(case: Case, settings: LocalSettings) -> None:
    if absent := [row for row in settings.rows if row not in _positions(case.test)]:
        raise BadInput(f"There is no test row at position {absent[0]} to explain.")


def draw(result: Result) -> list[Chart]:
    """Contributions for every row, and the other methods for the first."""
    drawers: dict[str, Callable[[pd.DataFrame], Chart]] = {
        "contributions": explanations.contributions,
        "lime": explanations.lime,
        "linear_region": explanations.linear_region,
        "constant_box": explanations.constant_box,
    }
    drawn, captions = [], {}
    for line in result.tables["rows"].itertuples():
        which = "" if line.chosen_as == "named" else f"the {line.chosen_as} prediction, "
        captions[line.row] = f"test row {line.row}, {which}{number(line.prediction)}"
    for name, table in ((name, result.tables[name]) for name in drawers if name in result.tables):
        for row, part in list(table.groupby("row", sort=False))[: None if name == "contributions" else 1]:
            each = explanations.by_output(part, name, drawers[name])
            drawn += [replace(chart, title=f"{chart.title} ({captions[row]})") for chart in each]
    return drawn


CHECK = Check(
    name="explanation.local",
    title="Single predictions",
    about=(
        "Why did these rows get their predictions? Contributions (baseline SHAP) add up to a row's distance from "
        "the average. LIME asks instead what would change the prediction nearby, and is only as good as its R². "
        "For trees and ReLU networks, the exact local model and its region are given too."
    ),
    measure=measure,
    draw=draw,
    settings=LocalSettings,
    validate=_validate,
    needs=NEEDS,
    order=60,
)
