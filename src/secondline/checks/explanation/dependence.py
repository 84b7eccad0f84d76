"""Partial dependence of the leading features, and single rows' curves."""

from functools import partial
from typing import get_args

import numpy as np
import pandas as pd
from pydantic import Field

from secondline.charts import Chart, explanations
from secondline.checks.explanation.subject import ASSOCIATION, NEEDS, Study
from secondline.checks.step import Check, Context
from secondline.core.arrays import Floats, draw_rows
from secondline.core.result import Result
from secondline.core.settings import Settings
from secondline.explain.dependence import grid_of
from secondline.explain.effects import Effects, IceKind, recentred

ICE_FEATURES, ICE_ROWS, ICE_POINTS = 4, 20, 10


class DependenceSettings(Settings):
    features: int = Field(12, ge=1, le=60)
    """How many leading features the report shows."""
    grid: int = Field(20, ge=2, le=100)
    """The most points on a curve."""


def measure(context: Context[DependenceSettings]) -> Result:
    study, settings = Study(context), context.settings
    shown = study.leading(settings.features)

    def grids(features: list[int], count: int) -> dict[int, Floats]:
        return {j: grid_of(study.schema[j], study.X[:, j], count, study.weights) for j in features}

    # The engine gives every feature for the price of one.
    points = grids(shown if study.predictor.ensemble is None else study.subject.leading, settings.grid)
    association = context.need(ASSOCIATION)
    every = study.effects(lambda effects: effects.partial_dependence(points, association))
    rows, coarse = draw_rows(len(study.X), ICE_ROWS, study.rng), grids(shown[:ICE_FEATURES], ICE_POINTS)

    def curves(effects: Effects) -> pd.DataFrame:
        table = effects.ice(coarse, rows)
        return table.assign(row=np.searchsorted(rows, table["row"]))

    in_report = every[every["feature"].isin([study.schema[j].name for j in shown])].reset_index(drop=True)
    result = study.result(partial_dependence=in_report, ice=study.effects(curves))
    result.notes.append(f"The ICE curves are those of {len(rows)} random rows.")
    if len(in_report) < len(every):
        result.row_tables["every_partial_dependence"] = every
        result.notes.append(f"The leading {len(shown)} features are shown. The result folder has all {len(points):,}.")
    return result


def draw(result: Result) -> list[Chart]:
    drawn = explanations.by_output(
        result.tables["partial_dependence"], "partial_dependence", explanations.partial_dependence
    )
    curves = result.tables["ice"]
    for kind in ("normalised",) if "class" in curves else get_args(IceKind):
        chart = partial(explanations.ice, kind=kind, columns=2 if kind == "plain" else ICE_FEATURES)
        drawn += explanations.by_output(recentred(curves, kind), "ice", chart)
    return drawn


CHECK = Check(
    name="explanation.dependence",
    title="Partial dependence",
    about=(
        "How does the output change along each feature, on average and for single rows? The average hides "
        "interactions, which the single rows' curves show. Where a feature is correlated with others, much of its "
        "curve rests on rows that cannot occur: the next check says where."
    ),
    measure=measure,
    draw=draw,
    settings=DependenceSettings,
    needs=[*NEEDS, ASSOCIATION],
    order=40,
)
