"""LIME (Ribeiro and others 2016): a linear model fitted to the predictions around one row."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from secondline.core.arrays import Floats, draw_by_weight
from secondline.core.estimate import CONFIDENCE
from secondline.explain.budget import shares_of
from secondline.explain.predictor import Predictor

SAMPLES, WIDTH = 5000, 0.5


def lime(
    predictor: Predictor,
    row: Floats,
    X: Floats,
    weights: Floats | None,
    rng: np.random.Generator,
    *,
    samples: int = SAMPLES,
    width: float = WIDTH,
) -> pd.DataFrame:
    """Neighbours are drawn from the kernel itself, so they need no weights.

    A number gets normal noise of `width` standard deviations, within the range of `X`, and its `effect` is its
    `slope` times one standard deviation. A level or a missing value is swapped for another row's in about `width`
    of the neighbours, at most half, and its `effect` is that of keeping it. `local_r2` says how well the line fits.
    """
    shares, samples = shares_of(weights, len(X)), max(samples, 10 * len(row))
    neighbours, design = np.tile(row[:, None], samples).T, np.zeros((samples, len(row)), order="F")
    spread = np.full(len(row), np.nan)
    for position, column in enumerate(predictor.schema):
        values, own = np.ascontiguousarray(X[:, position]), row[position : position + 1]
        measured = column.measured(values) & np.isfinite(values) & (shares > 0)
        if not column.categorical and column.measured(own)[0] and measured.any():
            values, mass = values[measured], shares[measured] / shares[measured].sum()
            if sd := np.sqrt(mass @ (values - mass @ values) ** 2) if np.ptp(values) else 0:
                moved = own + width * sd * rng.normal(size=samples)
                # Rounding at random lets a rare flag change too.
                moved = np.floor(moved + rng.random(samples)) if column.integer else moved
                moved = np.clip(moved, min(values.min(), own[0]), max(values.max(), own[0]))
                neighbours[:, position], design[:, position], spread[position] = moved, (moved - own) / sd, sd
        else:
            drawn = values[draw_by_weight(shares, samples, rng)]
            swapped = (rng.random(samples) < min(width, 0.5)) & (drawn != own) & ~(np.isnan(drawn) & np.isnan(own))
            neighbours[:, position], design[:, position] = np.where(swapped, drawn, own), -1.0 * swapped
    outputs = predictor.output(neighbours)
    design, centred = design - design.mean(axis=0), outputs - outputs.mean()
    solve = np.linalg.pinv(design.T @ design, hermitian=True) @ design.T
    effects = solve @ centred
    residuals = centred - design @ effects
    reach = ndtri((1 + CONFIDENCE) / 2) * np.sqrt(solve**2 @ residuals**2)
    cells = {
        "feature": predictor.schema.names,
        "label": [c.spell(v) for c, v in zip(predictor.schema, row, strict=True)],
    }
    fit = 1 - (residuals @ residuals) / (centred @ centred) if np.ptp(outputs) else 1.0
    figures = {"effect": effects, "low": effects - reach, "high": effects + reach, "slope": effects / spread}
    table = pd.DataFrame(cells | figures | {"local_r2": fit, "samples": samples})
    return table.sort_values("effect", key=np.abs, ascending=False, kind="stable", ignore_index=True)
