"""ArPPV when one input moves at a time, and under each kind of noise."""

from typing import Any, get_args

import numpy as np
import pandas as pd
from pydantic import Field

from secondline import charts
from secondline.checks.robustness.changes import rppv, rppv_of_rows
from secondline.checks.robustness.sweep import SETUP
from secondline.checks.shared.geometry import GEOMETRY
from secondline.checks.shared.predictor import PREDICTOR
from secondline.checks.shared.rows import sampling_note
from secondline.checks.step import Check, Context
from secondline.core.result import Result, metric_key
from secondline.core.settings import Settings
from secondline.stats.perturbation import Levels, Noise, Perturber

NOISES: dict[Noise, str] = {
    "independent": "Gaussian, independent",
    "correlated": "Gaussian, correlated",
    "model_based": "Gaussian, given the other inputs",
    "adaptive": "Gaussian, by local density",
    "uniform_range": "Uniform, by range",
    "uniform_iqr": "Uniform, by IQR",
    "quantile": "By quantile",
}
LEVELS: dict[Levels, str] = {"marginal": "Categories, one by one", "joint": "Categories, jointly"}
MOST_FEATURES = 20


class FeatureSettings(Settings):
    rows: int = Field(500, ge=10)
    """How many of the perturbed test rows are used."""


def leading_positions(context: Context[Any], perturber: Perturber, most: int) -> list[int]:
    """The inputs that can move: all, or the leading ones where they are too many."""
    geometry, moving = context.optional(GEOMETRY), perturber.moving
    ranked = [name for name in (geometry.leading.names if geometry else []) if name in moving]
    return [perturber.schema.index(name) for name in dict.fromkeys([*ranked, *moving])][:most]


def measure(context: Context[FeatureSettings]) -> Result:
    case, setup, predictor = context.case, context.need(SETUP), context.need(PREDICTOR)
    budget, repeats, perturber = setup.settings.budget, setup.settings.repeats, setup.perturber(case)
    X, design = setup.X[: context.settings.rows], setup.sample.design.take(slice(context.settings.rows))
    original, held = predictor.predict(X), predictor.hold(X)
    result = Result(rows=len(X), notes=[f"The budget is {budget:g}."])
    if len(X) < len(case.test):
        result.notes.append(sampling_note(len(X), len(case.test), "test"))
    positions, lines = leading_positions(context, perturber, MOST_FEATURES), []
    for j in positions:
        name = case.model.schema[j].name
        values = perturber.draw_column(j, X[:, j], budget, context.rng(name), repeats)
        moved = np.nan_to_num(values) != np.nan_to_num(X[:, j])
        changes = rppv(held.predict([j], values[..., None]), original) if moved.any() else np.zeros(len(X))
        arppv = result.metrics[metric_key("feature", name, "arppv")] = design.mean(changes).within(0, np.inf)
        lines.append({"feature": name, **arppv.cells("arppv"), "moved_share": moved.mean()})
    result.tables["by_feature"] = pd.DataFrame(lines).sort_values("arppv", ascending=False, kind="stable")
    if len(positions) < len(perturber.moving):
        result.notes.append(f"Only the {len(positions)} leading inputs of {len(perturber.moving):,} move on their own.")
    kinds = {NOISES[noise]: setup.perturber(case, noise, "fixed") for noise in get_args(Noise) if perturber.scales}
    for levels, title in LEVELS.items() if perturber.level_moves else ():
        kinds[title] = setup.perturber(
            case, levels=levels, only=[case.model.schema[j].name for j in perturber.level_moves]
        )
    lines = []
    for title, each in kinds.items():
        changes = rppv_of_rows(predictor, each, X, budget, repeats, context.rng("kinds"))
        lines.append({"noise": title, **design.mean(changes).within(0, np.inf).cells("arppv")})
    result.tables["by_noise"] = pd.DataFrame(lines)
    return result


def draw(result: Result) -> list[charts.Chart]:
    table = result.tables["by_feature"]
    by_feature = charts.bars(
        table[table["moved_share"] >= min(1e-9, table["moved_share"].max())],
        label="feature",
        value="arppv",
        title="ArPPV",
    )
    by_noise = charts.bars(result.tables["by_noise"], label="noise", value="arppv", title="ArPPV")
    note = "Each kind reads the budget in its own unit, so compare models within a kind, and not kinds."
    return [
        charts.Chart(
            "One input at a time", by_feature, "by_feature", "Inputs that rounding keeps in place are left out."
        ),
        charts.Chart("Each kind of noise", by_noise, "by_noise", note),
    ]


CHECK = Check(
    name="robustness.features",
    title="Perturbation by input and kind of noise",
    about=(
        "Which inputs move the predictions, and does the kind of noise matter? A category that is redrawn changes "
        "a row far more than a nudge to a number does, so categories often lead."
    ),
    measure=measure,
    draw=draw,
    settings=FeatureSettings,
    needs=[SETUP, PREDICTOR],
    wants=[GEOMETRY],
    order=20,
)
