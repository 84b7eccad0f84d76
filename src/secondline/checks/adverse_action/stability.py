"""How much the reasons change with the reference, and under small changes to the applicant."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field

from secondline import charts
from secondline.checks.adverse_action.declined import DECLINED, reasoner_of
from secondline.checks.shared.predictor import PREDICTOR
from secondline.checks.step import Check, Context
from secondline.core.arrays import Ints, draw_rows
from secondline.core.errors import NotApplicable
from secondline.core.estimate import Estimate
from secondline.core.finding import Kind
from secondline.core.result import Result, Suspicion
from secondline.core.settings import Settings
from secondline.core.words import counted, percent, with_interval
from secondline.reasons.principal import Reasons
from secondline.stats.design import Design
from secondline.stats.perturbation import Perturber
from secondline.stats.proportions import Proportion

ROWS_FOR_TREES, ROWS = 1_000, 250
MEASURES = {"same_first": "Same first reason", "first_kept": "First reason still given", "overlap": "Reasons in common"}
REFERENCES = {
    "all": "all applicants",
    "just_accepted": "those just accepted",
    "accepted": "a typical accepted applicant",
    "boundary": "the nearest accepted point",
}

UNSTABLE_REASONS = Kind(
    "unstable_reasons",
    size="share of declined rows whose first reason changes under a small perturbation",
    thresholds=(0.15, 0.30, 0.50),
    advice="Group correlated features (model.feature_groups), or use a smoother or monotone model.",
)
REFERENCE_DEPENDENT = Kind(
    "reference_dependent_reasons",
    size="share of declined rows whose first reason is not given at all under another reference",
    thresholds=(0.15, 0.30, 0.50),
    advice="Record why this reference was chosen, and keep to it: it decides what applicants are told.",
)


class StabilitySettings(Settings):
    budget: float = Field(0.02, gt=0)
    """The size of a perturbation, in standard deviations."""
    repeats: int = Field(4, ge=1)
    """How many perturbed copies of each row are explained."""
    rows: int | None = Field(None, ge=1)
    """The most declined rows to use: by default 1,000 for trees and 250 for other models."""


@dataclass(frozen=True)
class _Agreement:
    name: str
    title: str
    rows: int
    figures: dict[str, Estimate]


def measure(context: Context[StabilitySettings]) -> Result:
    case, declined = context.case, context.need(DECLINED)
    reasoner = reasoner_of(context, declined.most_references)
    own, design, result = declined.reasons, declined.sample.design, declined.result()
    most = context.settings.rows or (ROWS_FOR_TREES if reasoner.predictor.ensemble else ROWS)
    rows = draw_rows(len(own.X), most, context.rng("rows"))
    if len(rows) < len(own.X):
        result.rows = len(rows)
        result.notes.append(f"This check uses a random {len(rows):,} of the {len(own.X):,} explained rows.")
    found = []
    for name in (name for name in REFERENCES if name != own.reference.name):
        try:
            theirs = reasoner.reasons(own.X[rows], name)
            found.append(_agreement(name, f"Compared with {REFERENCES[name]}", own, rows, theirs, design))
        except NotApplicable as reason:
            result.notes = list(dict.fromkeys([*result.notes, str(reason)]))
    if found:
        worst = min(found, key=lambda each: each.figures["first_kept"].value)
        lost = worst.figures["first_kept"].scaled(-1, 1)
        sentence = f"{worst.title}, {with_interval(lost, percent)} of first reasons would not be given at all."
        result.suspicions.append(_observed(REFERENCE_DEPENDENT, lost, sentence))
    budget, repeats = context.settings.budget, context.settings.repeats
    perturber = Perturber(case.model.schema, reasoner.references.X, levels="fixed")
    near = perturber.draw(own.X[rows], budget, context.rng("noise"), repeats)
    still = case.decision.declines(case.model.predict(near))
    if perturber.moving and still.any():
        theirs, title = reasoner.reasons(near[still]), f"Perturbed by {budget:g} sd"
        found.append(_agreement("perturbed", title, own, np.tile(rows, repeats)[still], theirs, design))
        changed = found[-1].figures["same_first"].scaled(-1, 1)
        sentence = (
            f"Noise of {budget:g} standard deviations changes the first reason of {with_interval(changed, percent)} "
            "of declined rows."
        )
        result.suspicions.append(_observed(UNSTABLE_REASONS, changed, sentence))
        result.notes.append(
            f"Each row is perturbed {counted(repeats, 'time')}, with its categories kept. The "
            f"{percent(1 - still.mean())} of perturbed rows that would be accepted need no reasons and are left out."
        )
    if not found:
        raise NotApplicable("There is no other reference, and no numeric input to perturb.")
    result.metrics = {f"stability.{each.name}.{key}": value for each in found for key, value in each.figures.items()}
    result.tables["agreement"] = pd.DataFrame(
        {"change": each.title, "measure": MEASURES[key], "rows": each.rows, **estimate.cells("share")}
        for each in found
        for key, estimate in each.figures.items()
    )
    return result


def _agreement(name: str, title: str, own: Reasons, rows: Ints, other: Reasons, design: Design) -> _Agreement:
    """`other` has a line for each of these rows of `own`, which may recur."""
    repeated = len(set(rows)) < len(rows)
    design = Design(design.weights[rows], design.units[rows]) if repeated else design.take(rows)
    first, mine, theirs = own.ranked[rows, 0], own.cited[rows], other.cited
    either = (mine | theirs).sum(axis=1)
    overlap = np.where(either > 0, (mine & theirs).sum(axis=1) / np.maximum(either, 1), 1)
    figures = {
        "same_first": Proportion.of(first == other.ranked[:, 0], design).estimate,
        "first_kept": Proportion.of((other.ranked == first[:, None]).any(axis=1), design).estimate,
        "overlap": design.mean(overlap).within(0, 1),
    }
    return _Agreement(name, title, len(set(rows)), figures)


def _observed(kind: Kind, size: Estimate, sentence: str) -> Suspicion:
    """A sound model's reasons can be close calls too."""
    return Suspicion(kind.name, (), size, None, sentence, "agreement", claim="observation")


def draw(result: Result) -> list[charts.Chart]:
    table, title = result.tables["agreement"], "Agreement with the reasons as given"
    spec = charts.intervals(table, label="change", value="share", title=title, color="measure", percent=True)
    return [charts.Chart("How far the reasons stay the same", spec, "agreement")]


CHECK = Check(
    name="adverse_action.stability",
    title="Stability of the reasons",
    about=(
        "Would the applicant be told something else under another reference, or with almost the same file? Two nearly "
        "equal reasons swap places harmlessly; a first reason that vanishes matters more."
    ),
    measure=measure,
    draw=draw,
    settings=StabilitySettings,
    needs=[DECLINED, PREDICTOR],
    kinds=[UNSTABLE_REASONS, REFERENCE_DEPENDENT],
    order=20,
)
