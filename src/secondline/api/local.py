"""The model around one row. `row` is a position in X, or a row with X's columns. `chart` draws each result.

For multiclass without a `label`, the row's likeliest class is explained.
"""

from dataclasses import replace
from typing import Any

import pandas as pd

from secondline.api.explained import Row, Scale, one_row, require_count, tagged
from secondline.core.errors import BadInput
from secondline.explain import lime as neighbourhood
from secondline.explain import rules
from secondline.explain.network import LinearRegion, LinearRegions

MOST_SAMPLES = 1_000_000


def lime(
    model: Any,
    X: pd.DataFrame,
    row: Row,
    *,
    width: float = neighbourhood.WIDTH,
    samples: int = neighbourhood.SAMPLES,
    weights: Any = None,
    scale: Scale = "auto",
    label: object = None,
    seed: int = 0,
) -> pd.DataFrame:
    """A line fitted to the outputs of neighbours within about `width` standard deviations of the row.

    `effect` is for one standard deviation of a number or for keeping a level, `slope` is for one unit, and
    `local_r2` says how far the line can be trusted.
    """
    require_count("samples", samples, 10, MOST_SAMPLES)
    if not 0 < width <= 100:
        raise BadInput(f"`width` must be above 0 and at most 100 standard deviations, not {width}.")
    given, coded = one_row(model, X, row, weights=weights, scale=scale, label=label, seed=seed)
    return given.table(
        "lime",
        lambda each: neighbourhood.lime(each, coded, given.X, given.weights, given.rng, samples=samples, width=width),
    )


def linear_region(model: Any, X: pd.DataFrame, row: Row, *, label: object = None) -> LinearRegion:
    """The exact linear model that a ReLU network applies to the row, and the region in which it holds."""
    given, coded = one_row(model, X, row, label=label)
    region = LinearRegions(given.outputs[0], given.X).at(coded)
    return replace(region, table=given.table("linear_region", lambda _: region.table.assign(scale=region.scale)))


def constant_box(model: Any, X: pd.DataFrame, row: Row, *, weights: Any = None) -> pd.DataFrame:
    """The box around the row within which a tree ensemble's prediction does not change: one line a feature."""
    given, coded = one_row(model, X, row, weights=weights)
    return tagged(rules.constant_box(given.predictor, coded, given.X, given.weights), "constant_box")
