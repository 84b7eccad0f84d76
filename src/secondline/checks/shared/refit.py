"""Proof that the model under review can be refitted, which every stage that relies on refits needs first."""

from typing import Any

import numpy as np

from secondline.case.case import Case
from secondline.checks import requirements
from secondline.checks.step import Context, Resource
from secondline.core.arrays import Floats, draw_rows
from secondline.core.errors import NotApplicable
from secondline.core.words import number
from secondline.data.sample import Sample
from secondline.models.model import Model

TOLERANCE = 0.03
"""How far a refit's loss may lie from the model's, as a share of the latter, beyond what a seed changes."""
OTHER_SEEDS = 3
COMPARED_ROWS = 100_000


def refit_or_skip(model: Model, sample: Sample, seed: int | None = None) -> Model:
    """The estimator's own code may refuse to fit, which is a reason to skip and no crash of ours."""
    try:
        return model.refit(sample, seed)
    except (NotApplicable, MemoryError):
        raise
    except Exception as error:
        # Only the type: a library's message may quote the data.
        raise NotApplicable(f"The model cannot be refitted: its `fit` raises {type(error).__name__}.") from error


def measure(context: Context[Any]) -> str:
    """A sentence for the notes of the checks that rely on refits."""
    case, samples, own = context.case, [], {}
    for whole in (case.train, case.test):
        rows = draw_rows(len(whole), COMPARED_ROWS, context.rng(whole.name))
        samples.append(whole.take(rows))
        own[whole.name] = case.predictions[whole.name][rows]
    model = refit_or_skip(case.model, case.train)
    predictions = {sample.name: model.score(sample) for sample in samples}
    where = f" on up to {COMPARED_ROWS:,} rows a sample" * (max(len(case.train), len(case.test)) > COMPARED_ROWS)
    if all(np.allclose(predictions[name], own[name], rtol=1e-5, atol=1e-7) for name in predictions):
        return f"A refit on the training rows reproduces the model's predictions{where}."
    judged = [sample for sample in samples if sample.has_outcomes]
    given = _losses(case, judged, own)
    refitted = [_losses(case, judged, predictions)]
    allowed = np.full(len(judged), TOLERANCE * max(given.max(), 0.01 * _constant_loss(case)))
    if not (np.abs(refitted[0] - given) <= allowed).all():
        # The model's own seed may be unknown, so its loss need only be one that some seed could give.
        for attempt in range(OTHER_SEEDS):
            other = refit_or_skip(case.model, case.train, context.seed(attempt))
            refitted.append(_losses(case, judged, {sample.name: other.score(sample) for sample in judged}))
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


def _losses(case: Case, samples: list[Sample], predictions: dict[str, Floats]) -> Floats:
    return np.array([each.design.shares @ case.task.loss(each.y, predictions[each.name]) for each in samples])


def _constant_loss(case: Case) -> float:
    train, observed = case.train, case.task.observed(case.train.y)
    constant = np.broadcast_to(train.design.shares @ observed, observed.shape)
    return float(train.design.shares @ case.task.loss(train.y, constant))


REFIT: Resource[str] = Resource(
    name="refit", requires=[requirements.refits, requirements.training_rows], measure=measure
)
