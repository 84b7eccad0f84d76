"""Friedman's H for pairs and triples, and the surfaces of the strongest pairs."""

from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from secondline.case.case import Case
from secondline.charts import Chart, explanations
from secondline.charts.explanations.slices import pair_curves
from secondline.checks.explanation.subject import NEEDS, Study, require_inputs
from secondline.checks.step import Check, Context
from secondline.core.errors import BadInput, NotApplicable
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion
from secondline.core.settings import Settings
from secondline.core.words import number, percent
from secondline.explain.budget import FEWEST_ROWS, affordable
from secondline.explain.effects import Effects
from secondline.explain.interactions import h_statistics, h_triples
from secondline.explain.predictor import Predictor

MOST_LINES, SURFACES, SURFACE_POINTS, OBSERVED = 300, 2, 10, 3
MOST_ROWS_TIMES_PAIRS = 3e8
MOST_LEAVES_FOR_EVERY_PAIR = 300_000
ROWS_FOR_THE_SPREAD = 20_000
NEGLIGIBLE = 1e-4
"""Of the output's standard deviation: rounding, not interaction."""

STRONG = Kind(
    name="strong_interaction",
    size="unscaled H, as a share of the standard deviation of the output",
    thresholds=(0.1, 0.2, 0.4),
    advice="Read the two features' joint surface, not their own curves, and check that it makes sense.",
)


class InteractionSettings(Settings):
    features: int = Field(10, ge=2, le=100)
    """Where every pair would take too long, the pairs of this many leading features are measured."""
    triples_of: int = Field(5, ge=0, le=12)
    """How many leading features form the triples."""
    surfaces: tuple[tuple[str, str], ...] = ()
    """The pairs to draw: by default the two strongest."""


def measure(context: Context[InteractionSettings]) -> Result:
    study, settings = Study(context), context.settings
    schema, width, ensemble = study.schema, len(study.schema), study.predictor.ensemble
    if ensemble is None:
        # Each pair takes the square of the rows, and twice the fewest rows are the least worth having.
        every_pair = width * (width + 1) / 2 * (2 * FEWEST_ROWS) ** 2 <= study.budget
    else:
        every_pair = ensemble.leaf_count <= MOST_LEAVES_FOR_EVERY_PAIR
    features = list(range(width)) if every_pair else study.leading(settings.features)
    pairs = list(combinations(features, 2))
    X, shares = affordable(study.X, study.weights, MOST_ROWS_TIMES_PAIRS / max(len(pairs), 1), study.rng)

    def of_pairs(predictor: Predictor) -> pd.DataFrame:
        table = h_statistics(predictor, X, shares, pairs, budget=study.budget, rng=study.rng)
        rows, mass = affordable(X, shares, ROWS_FOR_THE_SPREAD, study.rng)
        outputs = predictor.output(rows)
        spread = np.sqrt(mass @ (outputs - mass @ outputs) ** 2)
        return table.assign(share_of_spread=table["h_unscaled"] / spread if np.ptp(outputs) else 0.0)

    every = study.table(of_pairs).sort_values("share_of_spread", ascending=False, kind="stable", ignore_index=True)
    tables = {"pairs": every.head(MOST_LINES)}
    if len(leading := study.subject.leading[: settings.triples_of]) > 2:
        tables["triples"] = study.table(
            lambda each: h_triples(each, X, leading, shares, budget=study.budget, rng=study.rng)
        )
    private = context.case.private
    real = every[(every["share_of_spread"] > NEGLIGIBLE) & ~every[["feature_a", "feature_b"]].isin(private).any(axis=1)]
    strongest = real.drop_duplicates(["feature_a", "feature_b"])
    if named := settings.surfaces or strongest[["feature_a", "feature_b"]].to_numpy()[:SURFACES].tolist():
        tables |= _surfaces(study, [[schema.index(name) for name in pair] for pair in named])
    result = study.result(**tables)
    result.metrics["largest_h_unscaled"] = float(every["h_unscaled"].max()) if len(every) else 0.0
    if len(features) < width:
        result.notes.append(f"Pairs are those of the leading {len(features)} of {width:,} features.")
    if len(every) > MOST_LINES:
        result.row_tables["every_pair"] = every
        result.notes.append(f"The strongest {MOST_LINES} pairs are listed. The result folder has all {len(every):,}.")
    if not len(real):
        result.notes.append(f"No pair that may be shown interacts on the scale of the {study.predictor.scale}.")
    result.suspicions += [_suspicion(line) for line in strongest.head(OBSERVED).to_dict("records")]
    return result


def _surfaces(study: Study, pairs: list[list[int]]) -> dict[str, pd.DataFrame]:
    def joint(effects: Effects) -> pd.DataFrame:
        return pd.concat(
            [effects.joint_dependence(pair, [effects.grid(j, SURFACE_POINTS) for j in pair]) for pair in pairs]
        )

    def accumulated(effects: Effects) -> pd.DataFrame:
        return pd.concat([effects.accumulated_pair(pair, SURFACE_POINTS - 1) for pair in pairs])

    return {"joint_dependence": study.effects(joint), "accumulated_interaction": study.effects(accumulated)}


def _suspicion(line: dict[str, Any]) -> Suspicion:
    names, of_class = (line["feature_a"], line["feature_b"]), f" of {line['class']}" if "class" in line else ""
    sentence = (
        f"In the model, {names[0]} and {names[1]} interact: together they move the {line['scale']}{of_class} by "
        f"{number(line['h_unscaled'])} beyond their own effects, {percent(line['share_of_spread'])} of its "
        "standard deviation."
    )
    return Suspicion(
        STRONG.name, names, Estimate(line["share_of_spread"]), None, sentence, "pairs", claim="observation"
    )


def draw(result: Result) -> list[Chart]:
    drawers = {
        "pairs": explanations.interactions,
        "joint_dependence": explanations.pair,
        "accumulated_interaction": explanations.accumulated_pair,
        "triples": explanations.interactions,
    }
    present = {name: result.tables[name] for name in drawers if name in result.tables}
    worth_it = {name: table for name, table in present.items() if "h" not in table or table["h_unscaled"].any()}
    drawn = []
    for name, table in worth_it.items():
        drawn += explanations.by_output(table, name, drawers[name])
        if name == "joint_dependence":
            drawn += explanations.by_output(table, name, pair_curves)
    return drawn


def _two_inputs(case: Case) -> None:
    if len(case.model.schema) < 2:
        raise NotApplicable("A model with one input has no interactions.")


def _validate(case: Case, settings: InteractionSettings) -> None:
    require_inputs(case, [name for pair in settings.surfaces for name in pair])
    if any(first == second for first, second in settings.surfaces):
        raise BadInput("A surface needs two different features.")


CHECK = Check(
    name="explanation.interactions",
    title="Interactions",
    about=(
        "Which features act together? H is the part of a pair's joint effect that is no sum of their own effects. "
        "It can be large for two features that hardly matter, so pairs are ranked by unscaled H, in the units of "
        "the output. Correlated features inflate both."
    ),
    measure=measure,
    draw=draw,
    kinds=[STRONG],
    settings=InteractionSettings,
    validate=_validate,
    requires=[_two_inputs],
    needs=NEEDS,
    order=50,
)
