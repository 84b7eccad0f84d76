"""A classifier that tries to tell each sample from its baseline."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field

from secondline import charts
from secondline.checks.drift import features
from secondline.checks.drift._kinds import COVARIATE_DRIFT
from secondline.checks.drift._pairs import Pair, input_pairs, shown_inputs, two_samples
from secondline.checks.shared.rows import View
from secondline.checks.shared.shares import BinShares
from secondline.checks.step import Check, Context, Part
from secondline.core.arrays import Floats
from secondline.core.cores import side_by_side
from secondline.core.errors import NotApplicable
from secondline.core.estimate import Estimate
from secondline.core.result import Result, Suspicion, metric_key
from secondline.core.schema import Column
from secondline.core.settings import Settings
from secondline.core.words import listed, with_interval
from secondline.stats.bias.learner import boost_residuals, boosted_correction
from secondline.stats.metrics import Ranking
from secondline.stats.task import Task

BINARY = Task("binary")
MOST_RANKED, MOST_NAMED = 10, 4


class ClassifierSettings(Settings):
    rows: int = Field(40_000, ge=100)
    """Above this, a random sample of each sample's rows is compared."""


@dataclass(frozen=True)
class _Separation:
    auc: Estimate
    psi: float
    """Of the classifier's score, less what chance gives: a PSI of all inputs together."""
    p_value: float
    reliance: Floats
    rows: int
    notes: list[str]


def _separate(context: Context[ClassifierSettings], names: Part) -> _Separation | None:
    pair, schema = Pair.of(context, names), shown_inputs(context.case)
    if not len(schema):
        raise NotApplicable("The model has no input whose values may be shown.")
    if pair.too_few:
        return None
    X, design, is_new = pair.matrix(schema), pair.design, pair.is_new
    view = View(BINARY, is_new.astype(float), np.full(len(X), design.shares @ is_new))
    halves, score = pair.halves(context.rng(*names)), np.empty(len(X))
    if len(np.unique(2 * halves + is_new)) < 4:
        return None

    def score_half(half: int) -> tuple[Floats, float]:
        """Gives the gain of each input's splits, and the half's p-value."""
        fresh, rng = halves == half, context.rng(*names, half)
        booster = boost_residuals(view.take(~fresh).problem(design.take(~fresh)), X[~fresh], schema, rng, 0.15, 100)
        score[fresh] = boosted_correction(booster, BINARY, X[fresh])
        part = design.take(fresh)
        p_value = part.p_above(Ranking(view.y[fresh], score[fresh], part).auc(), 0.5)
        return booster.booster_.feature_importance("gain"), p_value

    gains, p_values = zip(*side_by_side(score_half, (0, 1)), strict=True)
    reliance = np.sum(gains, axis=0)
    auc = design.estimate(Ranking(view.y, score, design).auc()).within(0, 1)
    shares = BinShares.of(Column("score", "numeric"), score[~is_new], pair.old.design, score[is_new], pair.new.design)
    excess = max(shares.psi - shares.psi_by_chance, 0.0) * (auc.value > 0.5)
    # Each half's test is valid alone, but the halves are not independent.
    return _Separation(auc, excess, min(1.0, 2 * min(p_values)), reliance / (reliance.sum() or 1), len(X), pair.notes)


def measure(context: Context[ClassifierSettings]) -> Result:
    result, schema, lines, ranked, small = Result(), shown_inputs(context.case), [], [], []
    by_column = context.optional(features.CHECK)
    for old, new in input_pairs(context.case):
        if (found := context.done[old, new]) is None:
            small.append(new)
            continue
        result.metrics[metric_key(new, "classifier", "auc")] = found.auc
        result.notes += [note for note in found.notes if note not in result.notes]
        lines.append((new, old, found.rows, found.auc.value, found.auc.low, found.auc.high, found.psi, found.p_value))
        order = np.argsort(-found.reliance, kind="stable")[:MOST_RANKED]
        ranked += [
            (new, schema[j].name, found.reliance[j])
            for j in order
            if found.p_value < 0.01 and found.reliance[j] >= 0.01
        ]
        names = tuple(schema[j].name for j in order[:MOST_NAMED] if found.reliance[j] >= found.reliance.max() / 3)
        sentence = (
            f"From {old} to {new}, the inputs moved together, though none moved far alone: a classifier tells the "
            f"samples apart with an AUC of {with_interval(found.auc)}, mostly by {listed(names)}."
        )
        if by_column is None or not _is_named(by_column, new, schema.names):
            result.suspicions.append(
                Suspicion(COVARIATE_DRIFT.name, names, Estimate(found.psi), found.p_value, sentence, "separation")
            )
    columns = ["sample", "baseline", "rows", "auc", "low", "high", "joint_psi", "p_value"]
    result.tables["separation"] = pd.DataFrame(lines, columns=columns)
    if ranked:
        result.tables["reliance"] = pd.DataFrame(ranked, columns=["sample", "feature", "share"])
    result.inconclusive = f"Too few rows to test {listed(small)} for drift." if small else ""
    return result


def _is_named(by_column: Result, sample: str, inputs: list[str]) -> bool:
    """Whether a single input already shows this sample's drift, which is the smaller cause."""
    table = by_column.tables["features"]
    own = table[(table["sample"] == sample) & table["feature"].isin(inputs) & (table["p_value"] < 1e-3)]
    return bool((own["psi"] - own["psi_by_chance"] >= COVARIATE_DRIFT.thresholds[0]).any())


def draw(result: Result) -> list[charts.Chart]:
    table, drawn = result.tables["separation"], []
    if len(table):
        spec = charts.intervals(table, label="sample", value="auc", title="AUC against the baseline", rule=0.5)
        drawn.append(
            charts.Chart(
                "How well each sample can be told apart", spec, "separation", "At 0.5 the samples cannot be told apart."
            )
        )
    if "reliance" in result.tables:
        ranked = result.tables["reliance"]
        color = "sample" if ranked["sample"].nunique() > 1 else None
        spec = charts.bars(
            ranked.head(20), label="feature", value="share", title="Share of split gain", color=color, percent=True
        )
        drawn.append(charts.Chart("What the classifier relies on", spec, "reliance"))
    return drawn


CHECK = Check(
    name="drift.classifier",
    title="Domain classifier",
    about=(
        "Can boosting tell a sample's rows from the baseline's by the model's inputs? It also sees changes in how "
        "inputs go together. An input that counts time separates any two periods perfectly."
    ),
    measure=measure,
    draw=draw,
    settings=ClassifierSettings,
    requires=[two_samples],
    wants=[features.CHECK],
    parts=lambda context: input_pairs(context.case),
    work=_separate,
    kinds=[COVARIATE_DRIFT],
    order=20,
)
