"""Small trees that imitate the model, and how faithfully they do."""

from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from secondline.case.case import Case
from secondline.charts import Chart, explanations
from secondline.checks.explanation.subject import NEEDS, Study
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats, Ints, Mask
from secondline.core.errors import BadInput, NotApplicable, nearest
from secondline.core.lists import Names
from secondline.core.result import Result, metric_key
from secondline.core.settings import Settings
from secondline.core.words import counted
from secondline.data.sample import Sample
from secondline.explain.born_again import born_again_tree
from secondline.explain.budget import affordable_rows
from secondline.explain.predictor import Predictor
from secondline.explain.surrogate import SurrogateTree, grid_rows
from secondline.stats.metrics import METRICS, headline_metric, measure_all

FEWEST_ROWS, MOST_HELD_OUT_ROWS = 20, 100_000
SPLIT_FEATURES, ADDITIVE_FEATURES, CURVES = 50, 12, 6
TITLES = {"born_again": "Born-again tree", "locally_additive": "Locally additive tree"}


class Subset(Settings):
    """The values of one column that a row must have."""

    least: float | None = None
    """The lowest value of a number."""
    most: float | None = None
    """The highest value of a number."""
    levels: Names = ()
    """The levels of a category."""


class SurrogateSettings(Settings):
    depth: int = Field(4, ge=1, le=6)
    """The most splits on the way to a leaf of the born-again tree."""
    locally_additive: bool = False
    """Also fit a tree with an additive model in each leaf."""
    additive_depth: int = Field(3, ge=0, le=4)
    """The same for the locally additive tree."""
    fit_on: Literal["rows", "grid"] = "rows"
    """The training rows, or a grid over their ranges."""
    rows: int = Field(30_000, ge=30)
    """The most rows to fit on. Above it they are drawn at random."""
    subset: dict[str, Subset] = {}
    """Imitate the model only on rows with these values."""


def measure(context: Context[SurrogateSettings]) -> Result:
    study, settings, case = Study(context), context.settings, context.case
    fitting, tested = _samples(context)
    held_out = case.test.take(tested)
    X, weights, unseen = fitting.matrix(study.schema), fitting.weights, held_out.matrix(study.schema)
    if settings.fit_on == "grid":
        X = grid_rows(study.schema, X, weights, study.rng)
        weights = np.ones(len(X))
    grow = {
        "born_again": lambda each: born_again_tree(
            each, X, weights, study.leading(SPLIT_FEATURES), settings.depth, study.rng
        )
    }
    if settings.locally_additive:
        from secondline.explain.additive_tree import additive_tree

        grow["locally_additive"] = lambda each: additive_tree(
            each, X, weights, study.leading(ADDITIVE_FEATURES), settings.additive_depth
        )
    result, lines = Result(rows=len(X)), []
    for kind, fit in grow.items():
        trees = {each: fit(each) for each in study.outputs}
        for predictor, tree in trees.items():
            fidelity = tree.fidelity(unseen, predictor.output(unseen), held_out.design)
            result.metrics[metric_key(kind, *filter(None, [predictor.label]), "fidelity")] = fidelity
            named = {
                "surrogate": f"{TITLES[kind]}: {predictor.label}".removesuffix(": "),
                "leaves": len(tree.root.leaves),
            }
            lines.append(
                named
                | fidelity.cells("fidelity")
                | _accuracy(case, predictor, tree, held_out, case.predictions["test"][tested])
                | {"rows": len(held_out)}
            )
        result.tables |= _tables(study, kind, trees)
    result.tables = {"fidelity": pd.DataFrame(lines)} | result.tables
    source = f"a grid of {len(X):,} points over " * (settings.fit_on == "grid") + counted(
        len(fitting), f"{fitting.name} row"
    )
    within = " of the chosen subset" * bool(settings.subset)
    result.notes.append(
        f"Fitted to the {study.predictor.scale} on {source}{within}. "
        f"Fidelity is R² against the model on {len(held_out):,} other test rows. Where there are more rows, "
        "these are drawn at random, and the intervals are those of the rows used."
    )
    return result


def _samples(context: Context[SurrogateSettings]) -> tuple[Sample, Ints]:
    """The rows to fit on, and the positions of the test rows to measure fidelity on."""
    case, settings, rng = context.case, context.settings, context.rng("rows")
    source = case.train if case.has_train else case.test
    fitting, tested = _within(source, settings.subset), _within(case.test, settings.subset)
    if not case.has_train:
        half = case.test.design.folds(2, rng) == 0
        fitting, tested = fitting & half, tested & ~half
    if min(fitting.sum(), tested.sum()) < FEWEST_ROWS:
        raise NotApplicable(
            f"A surrogate needs at least {FEWEST_ROWS} rows to be fitted on, and as many others to be tested on."
        )
    return source.take(affordable_rows(fitting, settings.rows, rng)), affordable_rows(tested, MOST_HELD_OUT_ROWS, rng)


def _within(sample: Sample, subset: dict[str, Subset]) -> Mask:
    inside = np.ones(len(sample), bool)
    for name, wanted in subset.items():
        column, values = sample.schema[name], sample.column(name)
        if column.categorical:
            inside &= np.isin(values, np.array([column.code_of(level) for level in wanted.levels]))
        else:
            inside &= column.measured(values) & (np.clip(values, wanted.least, wanted.most) == values)
    return inside


def _accuracy(
    case: Case, predictor: Predictor, tree: SurrogateTree, sample: Sample, of_model: Floats
) -> dict[str, object]:
    """Imitating the model and predicting the outcome are two things."""
    if predictor.label or not sample.has_outcomes:
        return {}
    X, key = sample.matrix(predictor.schema), headline_metric(case.task)
    means = {"of_surrogate": predictor.mean_of(tree.predict(X)), "of_model": of_model}
    return {"metric": METRICS[key].title} | {
        name: measure_all(case.task, sample.y, each, sample.design)[key].value for name, each in means.items()
    }


def _tables(study: Study, kind: str, trees: dict[Predictor, SurrogateTree]) -> dict[str, pd.DataFrame]:
    tables = {
        f"{kind}_nodes": study.table(lambda each: trees[each].nodes()),
        f"{kind}_rules": study.table(lambda each: trees[each].rules()),
    }
    if kind == "locally_additive":
        curves = study.table(lambda each: trees[each].effects)
        shown = curves["feature"].isin([study.schema[j].name for j in study.leading(CURVES)])
        tables["leaf_effects"] = curves[shown].reset_index(drop=True)
    return tables


def _validate(case: Case, settings: SurrogateSettings) -> None:
    for name, wanted in settings.subset.items():
        if name not in case.schema:
            raise BadInput(f"The data has no column '{name}' (subset).{nearest(name, case.schema.names)}")
        column = case.schema[name]
        if column.categorical != bool(wanted.levels):
            raise BadInput(f"The subset of '{name}' needs {'`levels`' if column.categorical else '`least` or `most`'}.")
        for level in wanted.levels:
            if column.code_of(level) is None:
                raise BadInput(f"The column '{name}' has no level '{level}' (subset).")


def draw(result: Result) -> list[Chart]:
    drawn = []
    for kind, title in TITLES.items():
        if (name := f"{kind}_nodes") in result.tables:
            own = result.tables["fidelity"].query("surrogate == @title")["fidelity"].dropna()
            faithful = f" (fidelity {own.iloc[0]:.0%})" if len(own) else ""
            drawn += explanations.by_output(
                result.tables[name],
                name,
                partial(explanations.surrogate, title=f"{title} that imitates the model{faithful}"),
            )
    if "leaf_effects" in result.tables:
        drawn += explanations.by_output(result.tables["leaf_effects"], "leaf_effects", explanations.leaf_effects)
    return drawn


CHECK = Check(
    name="explanation.surrogate",
    title="Surrogate trees",
    about=(
        "Can a few rules imitate the model? The tree is fitted to the model's outputs, not to the outcomes. It "
        "always oversimplifies: read it only as far as its fidelity, the share of the model's variance that it "
        "reproduces on other rows."
    ),
    measure=measure,
    draw=draw,
    settings=SurrogateSettings,
    validate=_validate,
    needs=NEEDS,
    order=70,
)
