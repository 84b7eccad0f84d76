"""Proof that the model under review can be refitted, which every stage that relies on refits needs first."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from secondline.case.case import Case
from secondline.checks import requirements
from secondline.checks.step import Context, Resource
from secondline.core.arrays import Floats, draw_rows
from secondline.core.errors import NotApplicable
from secondline.core.words import number
from secondline.data.sample import Sample
from secondline.explain.engine import REAL_ROWS, checked_forest
from secondline.models.model import Model
from secondline.models.wrappers import library_of

TOLERANCE = 0.03
"""How far a refit's loss may lie from the model's, as a share of the latter, beyond what a seed changes."""
OTHER_SEEDS = 3
COMPARED_ROWS = 100_000
MATCHED_ROWS = 2_000
"""Two fits that agree on so many rows of each sample are the same."""
ROWS_WORTH_THE_ENGINE = 10_000


def refit_or_skip(model: Model, sample: Sample, seed: int | None = None) -> Model:
    """The estimator's own code may refuse to fit, which is a reason to skip and no crash of ours."""
    try:
        return model.refit(sample, seed)
    except (NotApplicable, MemoryError):
        raise
    except Exception as error:
        # Only the type: a library's message may quote the data.
        raise NotApplicable(f"The model cannot be refitted: its `fit` raises {type(error).__name__}.") from error


def refit_scores(refitted: Model, sample: Sample) -> Floats:
    """As `score`. On many rows, LightGBM's own code takes several times as long as reading its trees does."""
    if library_of(refitted.source) == "lightgbm" and len(sample) >= ROWS_WORTH_THE_ENGINE:
        spread = sample.matrix(refitted.schema, slice(None, None, len(sample) // REAL_ROWS))
        if forest := checked_forest(refitted, spread)[0]:
            return np.concatenate([forest.response(forest.sums(b.matrix(refitted.schema))) for b in sample.blocks()])
    return refitted.score(sample)


def measure(context: Context[Any]) -> str:
    """A sentence for the notes of the checks that rely on refits."""
    case, model = context.case, refit_or_skip(context.case.model, context.case.train)
    drawn, where = _drawn(context, MATCHED_ROWS)
    if all(np.allclose(model.score(sample), own, rtol=1e-5, atol=1e-7) for sample, own in drawn.items()):
        return f"A refit on the training rows reproduces the model's predictions{where}."
    drawn, where = _drawn(context, COMPARED_ROWS)
    judged = [sample for sample in drawn if sample.has_outcomes]

    def losses(score: Callable[[Sample], Floats]) -> Floats:
        return np.array([each.design.shares @ case.task.loss(each.y, score(each)) for each in judged])

    given, refitted = losses(drawn.__getitem__), [losses(partial(refit_scores, model))]
    allowed = np.full(len(judged), TOLERANCE * max(given.max(), 0.01 * _constant_loss(case)))
    if not (np.abs(refitted[0] - given) <= allowed).all():
        # The model's own seed may be unknown, so its loss need only be one that some seed could give.
        for attempt in range(OTHER_SEEDS):
            other = refit_or_skip(case.model, case.train, context.seed(attempt))
            refitted.append(losses(partial(refit_scores, other)))
        allowed += 3 * np.std(refitted, axis=0, ddof=1)
    typical = np.mean(refitted, axis=0)
    comparison = "; ".join(
        f"{sample.name} {case.task.loss_name} {number(theirs)} against the model's {number(loss)}"
        for sample, theirs, loss in zip(judged, typical, given, strict=True)
    )
    if not (np.abs(typical - given) <= allowed).all():
        raise NotApplicable(
            f"A refit on the training rows does not perform as the model does ({comparison}). The model was "
            "probably fitted on other rows, or with arguments that it does not keep."
        )
    return f"A refit on the training rows performs as the model does{where} ({comparison})."


def _drawn(context: Context[Any], most: int) -> tuple[dict[Sample, Floats], str]:
    """Training and test rows with the model's predictions, and words that say so if they are not all."""
    case, drawn = context.case, {}
    for whole in (case.train, case.test):
        rows = draw_rows(len(whole), most, context.rng(whole.name))
        drawn[whole.take(rows)] = case.predictions[whole.name][rows]
    return drawn, f" on up to {most:,} rows a sample" * (max(len(case.train), len(case.test)) > most)


def _constant_loss(case: Case) -> float:
    train, observed = case.train, case.task.observed(case.train.y)
    constant = np.broadcast_to(train.design.shares @ observed, observed.shape)
    return float(train.design.shares @ case.task.loss(train.y, constant))


REFIT: Resource[str] = Resource(
    name="refit", requires=[requirements.refits, requirements.training_rows], measure=measure
)
